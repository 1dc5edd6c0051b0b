package live

import (
	"encoding/binary"

	"github.com/rocelab/rocelab/internal/base/random"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// incomingFrame is a frame from a host's kernel.
type incomingFrame struct {
	at   units.Time
	kind pipeline.ReportKind
	// port is where it arrived.
	port topology.Port
	data []byte
}

const maxIncoming = 4096

// onReport may be called in the midst of a hop, so it leaves the fabric alone.
func (l *Lab) onReport(r pipeline.Report) {
	// The kernel knows nothing of the time scale.
	at, port := units.Time(float64(r.At)/l.clock.scale), topology.Port(r.Verdict.Arrived)
	switch {
	case r.Kind == pipeline.Captured:
		dropped := ""
		if r.Verdict.Action == pipeline.Drop {
			dropped = r.Verdict.Reason.String()
		}
		l.capture(at, port.Peer(), r.Frame, dropped)
	case l.incoming.Len() == maxIncoming:
		l.overflows[port.Peer()]++
	default:
		slot := l.incoming.Extend()
		*slot = incomingFrame{at, r.Kind, port, append(slot.data[:0], r.Frame...)}
	}
}

// admitIncoming gives the fabric the oldest incoming frame.
func (l *Lab) admitIncoming() {
	frame := l.incoming.At(0)
	// The fabric may have passed the frame's time before it heard of the frame.
	if l.programWaited(frame.at, l.fabric.Now()); frame.kind == pipeline.Departed {
		l.sendFromHost(l.graph.Neighbour(frame.port), frame.data)
	} else {
		l.fabric.Adopt(frame.port, frame.data)
	}
	l.incoming.Skip()
}

// sendFromHost queues a frame that is not from the host's NIC. Of several ports it takes one that has a route.
func (l *Lab) sendFromHost(node int, frame []byte) {
	port := l.graph.Nodes[node].Ports[0]
	if len(frame) >= leastIPv4Frame {
		port = l.fabric.PortTowards(node, addressAt(frame, destinationIP), connectionHash(frame))
	}
	l.fabric.Inject(port, frame)
}

// connectionHash is the same for all frames of a TCP or UDP connection.
func connectionHash(frame []byte) uint64 {
	const fragmentField, protocolField, tcp, udp = ethernetHeader + 6, ethernetHeader + 9, 6, 17
	hash := random.Mix(binary.BigEndian.Uint64(frame[sourceIP:]))
	whole := binary.BigEndian.Uint16(frame[fragmentField:])&0x3fff == 0
	if protocol := frame[protocolField]; whole && (protocol == tcp || protocol == udp) && len(frame) >= leastIPv4Frame+4 {
		hash = random.Mix(hash + uint64(binary.BigEndian.Uint32(frame[leastIPv4Frame:])))
	}
	return hash
}

// leaveForOutside takes the frames that reach a host and are not for its NIC. A host's own kernel has them already.
func (l *Lab) leaveForOutside(port topology.Port, frame []byte) {
	l.meetProgram()
	if device := l.outside[l.graph.Owner(port)]; device != nil {
		device.transmit(frame)
	}
}
