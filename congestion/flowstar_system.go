package congestion

import "github.com/rocelab/rocelab/internal/base/catalog"

func init() {
	catalog.RegisterSystem(catalog.System{Name: "flowstar", Congestion: "flowstar", FlowControl: "flowstar"})
}
