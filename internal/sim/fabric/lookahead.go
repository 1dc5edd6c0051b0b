package fabric

import (
	"encoding/binary"
	"unsafe"
)

// manyPorts is about how many fit the processor's cache with their tables. With fewer, looking ahead only costs.
const manyPorts = 1024

// lookAhead starts to fetch what the next events will need. An event's port leads to its node and its route,
// so those are asked for two events later.
func (s *shard) lookAhead() {
	if e := s.peek(3); e != nil {
		p := &s.ports[e.port()]
		prefetchLines(unsafe.Pointer(p), unsafe.Pointer(&p.lotSeed), unsafe.Pointer(&s.state.Ports[e.port()]))
	}
	e := s.peek(1)
	if e == nil || e.rank.kind() != arrival {
		return
	}
	const destination = 30
	if p := &s.ports[e.port()]; p.atHost {
		prefetchLines(unsafe.Pointer(p.node), unsafe.Pointer(p.shared), unsafe.Pointer(p.state))
	} else if data := e.frame.data; len(data) >= destination+4 {
		prefetchLines(unsafe.Pointer(p.node), unsafe.Pointer(s.state.RouteEntry(p.shared, binary.BigEndian.Uint32(data[destination:]))), unsafe.Pointer(p.shared))
	}
}
