package recovery

import "github.com/rocelab/rocelab/internal/base/catalog"

func init() {
	catalog.RegisterDefaultSystem(catalog.System{Name: "roce-lossy", Recovery: "gbn", Congestion: "dcqcn", LB: "ecmp", FlowControl: "none", Protection: "none"})
	catalog.RegisterSystem(catalog.System{Name: "roce-pfc", FlowControl: "pfc"})
}
