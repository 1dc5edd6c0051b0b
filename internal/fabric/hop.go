package fabric

import (
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// arrive presents a frame to the pipeline of the node that it has reached, and does as the verdict says.
func (f *Fabric) arrive(in *port, fr *frame) {
	f.digest = digestHop(f.digest, f.now, int32(in.id), fr.data)
	if f.Capture != nil {
		f.asArrived = append(f.asArrived[:0], fr.data...)
	}
	hop := f.state.Hop
	hop.Now, hop.Charge, hop.FaultsDone = int64(f.now), uint32(fr.charge), 0
	if fr.faultsDone {
		hop.FaultsDone, fr.faultsDone = 1, false
	} else {
		f.counts.Hops++
	}
	verdict, err := f.datapath.Hop(int32(in.id), fr.data)
	if err != nil {
		f.fail(err)
		return
	}
	f.obey(&f.ports[verdict.Arrived], fr, verdict)
}

// obey carries out a verdict on a frame that arrived at a port.
func (f *Fabric) obey(in *port, fr *frame, verdict *pipeline.Verdict) {
	if verdict.Port != pipeline.NoPort {
		if f.config.Switch.Jitter && (verdict.Reason == pipeline.DropBuffer || verdict.Flags&pipeline.Trimmed != 0) {
			in.jitter.noteRefusal(f.now, &f.ports[verdict.Port], fr)
		}
		if f.now < in.jitter.until {
			in.jitter.noteChoice(f.now, &f.ports[verdict.Port], fr)
		}
	}
	if verdict.Flags != 0 {
		f.noteFlags(in, fr, verdict)
	}
	switch verdict.Action {
	case pipeline.Forward:
		f.capture(in, f.asArrived, 0)
		fr.in, fr.class, fr.inHeadroom = in, verdict.Class, verdict.Flags&pipeline.Headroom != 0
		f.enqueue(&f.ports[verdict.Port], fr)
	case pipeline.Deliver:
		f.deliver(in, fr)
	case pipeline.Drop:
		f.capture(in, f.asArrived, verdict.Reason)
		f.drop(f.placeOf(in, verdict), fr, verdict.Reason)
	case pipeline.Hold:
		f.hold(in, fr, verdict)
	default:
		f.capture(in, f.asArrived, 0)
		if verdict.Action == pipeline.Link && f.flow != nil {
			f.flow.received(in, fr)
		}
		f.counts.Delivered++
		f.frames.put(fr)
	}
}

// placeOf returns the link direction to blame: the queue that the pipeline chose, or else the way in.
func (f *Fabric) placeOf(in *port, verdict *pipeline.Verdict) *port {
	if verdict.Port != pipeline.NoPort && verdict.Reason != pipeline.DropHost {
		return &f.ports[verdict.Port]
	}
	return in.peer
}

func (f *Fabric) noteFlags(in *port, fr *frame, verdict *pipeline.Verdict) {
	if verdict.Flags&pipeline.Marked != 0 {
		in.peer.marks++
	}
	if verdict.Flags&pipeline.Protected != 0 && !fr.note.Copy {
		var packet roce.Packet
		f.counts.Protection.Protected++
		if packet.Decode(fr.data) == nil && !isReply(packet.Opcode) {
			f.counts.Protection.ProtectedData++
		}
	}
	if verdict.Flags&pipeline.Trimmed != 0 {
		fr.data = fr.data[:verdict.Length]
		fr.charge = int32(f.config.Wire.Charge(len(fr.data), -1))
		if f.counts.Trims++; f.Observer != nil {
			f.Observer.Trimmed(fr.data, fr.note, f.placeOf(in, verdict).id)
		}
	}
	if verdict.Flags&pipeline.SendNAK != 0 {
		nak := roce.Transport{
			BTH:  roce.BTH{Opcode: roce.Acknowledge, DestQP: verdict.NAKQPN, PSN: roce.PSN(verdict.NAKPSN)},
			AETH: roce.AETH{Syndrome: roce.SequenceNAK},
		}
		f.counts.NAKs++
		f.answer(in, fr, &nak, int(verdict.Class))
	}
}

func isReply(op roce.Opcode) bool {
	return op == roce.Acknowledge || op == roce.AtomicAcknowledge || op == roce.CongestionNotification
}

// answer sends a packet from a switch to the sender of a frame, in the name of its receiver. It goes back
// out of the port that the frame came in by, which leads to the sender by a shortest path.
func (f *Fabric) answer(in *port, to *frame, transport *roce.Transport, class int) {
	var packet roce.Packet
	if packet.Decode(to.data) != nil {
		return
	}
	packet.Src, packet.Dst = packet.Dst, packet.Src
	packet.SrcMAC, packet.DstMAC = packet.Src.MAC(), packet.Dst.MAC()
	packet.DSCP, packet.ECN, packet.ID, packet.Trailer, packet.Transport = roce.NewDSCP(class, roce.Plain), roce.NotECT, 1, nil, *transport
	packet.MigReq, packet.PKey = true, roce.DefaultPKey
	fr := f.frames.get(roce.MaxOverhead + len(packet.Payload))
	fr.data = fr.data[:packet.Encode(fr.data)]
	// In the control class it needs neither room in the shared buffer nor credit.
	fr.class, fr.charge = roce.ControlClass, int32(f.config.Wire.Charge(len(fr.data), -1))
	f.counts.Sent++
	in.state.Queue[fr.class] += fr.charge
	in.state.Depth += fr.charge
	in.queues[fr.class].push(fr)
	in.waiting |= controlBit
	f.wake(in, max(f.now, in.busyUntil))
}

func (f *Fabric) hold(in *port, fr *frame, verdict *pipeline.Verdict) {
	at := f.now + units.Time(verdict.Delay)
	fr.faultsDone = true
	f.addArrival(at, in, fr)
	if verdict.Flags&pipeline.Copy != 0 {
		twin := f.frames.get(len(fr.data))
		copy(twin.data, fr.data)
		twin.charge, twin.faultsDone, twin.note = fr.charge, true, Note{Role: fr.note.Role, Copy: true}
		f.counts.Sent++
		f.addArrival(at, in, twin)
	}
}

func (f *Fabric) capture(in *port, frame []byte, reason pipeline.DropReason) {
	if f.Capture != nil {
		f.captureFrame(in, frame, reason)
	}
}

func (f *Fabric) captureFrame(in *port, frame []byte, reason pipeline.DropReason) {
	dropped := ""
	if reason != 0 {
		dropped = reason.String()
	}
	f.Capture(f.now, in.peer.id, frame, dropped)
}

func (f *Fabric) drop(place *port, fr *frame, reason pipeline.DropReason) {
	place.drops[reason]++
	var packet roce.Packet
	if f.config.NIC.Protection.Threshold > 0 && packet.Decode(fr.data) == nil && packet.DSCP.Tag()&roce.Important != 0 {
		if reason == pipeline.DropBuffer {
			f.counts.Protection.DroppedByBuffer++
		} else {
			f.counts.Protection.DroppedByFault++
		}
	}
	if f.Observer != nil {
		f.Observer.Lost(fr.data, fr.note, place.id, reason)
	}
	f.frames.put(fr)
}

func (f *Fabric) deliver(in *port, fr *frame) {
	h, fate := in.host, nic.Foreign
	if h.nic != nil {
		receipt := h.nic.Receive(f.now, fr.data)
		if fate = receipt.Fate; fate == nic.BadICRC {
			f.capture(in, fr.data, pipeline.DropICRC)
			f.drop(in.peer, fr, pipeline.DropICRC)
			return
		}
		if p := receipt.Packet; p != nil && (p.ECN == roce.CE || p.FECN && p.Opcode.IsData()) {
			f.counts.MarksReceived++
		}
		if f.Observer != nil {
			f.Observer.Received(receipt, fr.note)
		}
	}
	if fate == nic.Foreign && f.forAnotherHost(h, fr.data) {
		f.capture(in, fr.data, pipeline.DropNoRoute)
		f.drop(in.peer, fr, pipeline.DropNoRoute)
		return
	}
	f.capture(in, fr.data, 0)
	if fate == nic.Foreign && f.Foreign != nil {
		f.Foreign(in.id, fr.data)
	}
	f.counts.Delivered++
	f.frames.put(fr)
	if fate != nic.Foreign {
		f.settle(h)
	}
}
