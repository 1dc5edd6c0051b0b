package recovery

import "github.com/rocelab/rocelab/internal/base/catalog"

func init() {
	catalog.RegisterSystem(catalog.System{Name: "dlbf", Recovery: "dlbf", LB: "dlbf"})
}
