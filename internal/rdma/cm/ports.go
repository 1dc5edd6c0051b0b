package cm

import (
	"slices"
	"syscall"

	"github.com/rocelab/rocelab/roce"
)

// Sharing says with whom an endpoint may share its port, by the rules of cma_check_port in Linux's core/cma.c.
type Sharing struct {
	// Reuse is RDMA_OPTION_ID_REUSEADDR. Endpoints that all have it share a port, until one of them listens.
	Reuse bool
	// OneFamily is RDMA_OPTION_ID_AFONLY. Two that have it share a port if just one of them is bound as IPv6.
	OneFamily, IPv6 bool
}

// Share sets the rules for the next binding of the endpoint or of its port.
func (e *Endpoint) Share(sharing Sharing) error {
	if e.state == listening {
		return syscall.EINVAL
	}
	e.sharing = sharing
	return nil
}

// Bind takes a port, or any free one for 0.
func (e *Endpoint) Bind(port uint16) error {
	const firstFree, free = 32768, 28000
	if e.state != idle {
		return syscall.EINVAL
	}
	m := e.manager
	for tries := 0; port == 0 && tries < free; tries++ {
		if m.lastPort = (m.lastPort + 1) % free; m.ports[service{e.space, firstFree + m.lastPort}] == nil {
			port = firstFree + m.lastPort
		}
	}
	if port == 0 || e.collides(port, e.sharing) {
		return syscall.EADDRINUSE
	}
	taken := service{e.space, port}
	e.state, e.Port, m.ports[taken] = bound, port, append(m.ports[taken], e)
	return nil
}

func (e *Endpoint) collides(port uint16, ours Sharing) bool {
	return slices.ContainsFunc(e.manager.ports[service{e.space, port}], func(other *Endpoint) bool {
		theirs := other.sharing
		shared := ours.Reuse && theirs.Reuse || ours.OneFamily && theirs.OneFamily && ours.IPv6 != theirs.IPv6
		return other != e && !shared
	})
}

func (e *Endpoint) unbind() {
	ports, taken := e.manager.ports, service{e.space, e.Port}
	if ports[taken] = slices.DeleteFunc(ports[taken], func(other *Endpoint) bool { return other == e }); len(ports[taken]) == 0 {
		delete(ports, taken)
	}
}

// listenerFor returns nil if there is none. All requests are IPv4, but one from this host may stand for ::1.
func (m *Manager) listenerFor(asked service, from roce.IPv4) (found *Endpoint) {
	for _, e := range m.ports[asked] {
		switch {
		case e.state != listening:
		case !e.sharing.IPv6 || !e.sharing.OneFamily:
			return e
		case from == m.address:
			found = e
		}
	}
	return found
}
