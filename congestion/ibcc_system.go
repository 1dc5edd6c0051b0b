package congestion

import "github.com/rocelab/rocelab/internal/base/catalog"

func init() {
	catalog.RegisterSystem(catalog.System{Name: "infiniband", Congestion: "ibcc", FlowControl: "credit"})
}
