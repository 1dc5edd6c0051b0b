package fabric

import (
	"encoding/binary"
	"unsafe"
)

// manyPorts is about how many fit the processor's cache with their tables. With fewer, looking ahead only costs.
const manyPorts = 1024

// lookAhead starts to fetch what the next events will need. An event's port leads to its node and its route,
// so those are asked for two events later.
func (f *Fabric) lookAhead() {
	if e := f.peek(3); e != nil && e.kind != callback {
		p := &f.ports[e.port]
		prefetchLines(unsafe.Pointer(p), unsafe.Pointer(&p.link), unsafe.Pointer(&f.state.Ports[e.port]))
	}
	e := f.peek(1)
	if e == nil || e.kind != arrival {
		return
	}
	const destination = 30
	if p := &f.ports[e.port]; p.host != nil {
		prefetchLines(unsafe.Pointer(p.node), unsafe.Pointer(p.host), unsafe.Pointer(p.state))
	} else if data := e.frame.data; len(data) >= destination+4 {
		prefetchLines(unsafe.Pointer(p.node), unsafe.Pointer(f.state.RouteEntry(p.node, binary.BigEndian.Uint32(data[destination:]))), unsafe.Pointer(p.state))
	}
}
