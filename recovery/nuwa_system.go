package recovery

import "github.com/rocelab/rocelab/internal/base/catalog"

func init() {
	catalog.RegisterSystem(catalog.System{Name: "nuwa-switch", Protection: "nuwa-switch"})
	catalog.RegisterSystem(catalog.System{Name: "nuwa-nic", Protection: "nuwa-nic"})
}
