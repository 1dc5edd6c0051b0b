package main

import (
	"encoding/binary"
	"fmt"

	"github.com/rocelab/rocelab/lb"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/traffic"
	"github.com/rocelab/rocelab/units"
)

type resequenceParams struct {
	Wait units.Time `key:"wait" min:"1ns" doc:"How long a frame waits for those that were sent before it."`
}

var (
	heldFrames = traffic.NewCounter("held", "Frames that came early, and waited at their last switch.")
	givenUp    = traffic.NewCounter("given_up", "Frames that a switch stopped waiting for.")
)

func init() {
	lb.Register("resequence", "Switches spray packets, and the last one puts them back in order.",
		func(scale units.Scale) resequenceParams { return resequenceParams{Wait: scale.LoadedRTT} },
		func(p resequenceParams, _ units.Scale) (lb.Policy, error) {
			return lb.Policy{
				Switch: "spray",
				Module: &traffic.Scheme{New: p.newModule, Check: needsOneLinkPerHost, Counters: []traffic.Counter{heldFrames, givenUp}},
			}, nil
		})
}

func needsOneLinkPerHost(plan *traffic.Plan) (warnings []string, err error) {
	for _, node := range plan.Nodes {
		if !node.Switch && len(node.Ports) > 1 {
			return nil, fmt.Errorf("resequence needs all of a host's frames to pass one switch, and %s has %d links", node.Name, len(node.Ports))
		}
	}
	return nil, nil
}

// resequencer numbers the frames that enter the fabric at its switch, and restores the order of those that leave there.
type resequencer struct {
	node          traffic.Node
	wait          units.Time
	ports         []resequencerPort
	streams       map[streamKey]*stream
	held, givenUp *int64
	packet        roce.Packet
}

type resequencerPort struct {
	traffic.Port
	facesHost bool
	// deadlines are in order of time, since every wait is as long.
	deadlines []deadline
}

type streamKey struct {
	src, dst roce.IPv4
	class    uint8
}

type stream struct {
	// next is the number that the first switch gives next, or that the last one waits for.
	next  uint32
	early map[uint32]traffic.Frame
}

type deadline struct {
	at     units.Time
	stream *stream
	number uint32
}

func (p resequenceParams) newModule(node traffic.Node) traffic.Module {
	plan := node.Plan()
	r := &resequencer{node: node, wait: p.Wait, streams: map[streamKey]*stream{}, held: node.Counter(heldFrames), givenUp: node.Counter(givenUp)}
	for _, port := range node.Ports() {
		r.ports = append(r.ports, resequencerPort{Port: port, facesHost: !plan.Owner(plan.Peer(port.ID())).Switch})
	}
	return traffic.Module{OnEnqueue: r.onEnqueue, OnTimer: r.onTimer}
}

func (r *resequencer) onEnqueue(out int, frame traffic.Frame) {
	enters, leaves := r.ports[frame.In].facesHost, r.ports[out].facesHost
	if enters == leaves || frame.Decode(&r.packet) != nil {
		return
	}
	key := streamKey{r.packet.Src, r.packet.Dst, frame.Class}
	s := r.streams[key]
	if s == nil {
		s = &stream{early: map[uint32]traffic.Frame{}}
		r.streams[key] = s
	}
	// The number travels in the end of the source MAC address, which nothing else reads.
	if field := frame.Ethernet()[8:12]; enters {
		binary.BigEndian.PutUint32(field, s.next)
		s.next++
	} else {
		r.restore(&r.ports[out], s, binary.BigEndian.Uint32(field), frame)
	}
}

func (r *resequencer) restore(out *resequencerPort, s *stream, number uint32, frame traffic.Frame) {
	if _, isCopy := s.early[number]; isCopy || s.hasPassed(number) {
		return
	}
	// Even the frame that is due is held for an instant, so that it goes ahead of those that waited for it.
	r.node.Hold(frame)
	if s.early[number] = frame; number != s.next {
		*r.held++
		out.deadlines = append(out.deadlines, deadline{r.node.Now() + r.wait, s, number})
		out.SetTimer(out.deadlines[0].at)
	}
	s.release(out)
}

func (r *resequencer) onTimer(port int) {
	out := &r.ports[port]
	for ; len(out.deadlines) > 0; out.deadlines = out.deadlines[1:] {
		d := out.deadlines[0]
		if d.at > r.node.Now() {
			out.SetTimer(d.at)
			return
		}
		for !d.stream.hasPassed(d.number) {
			*r.givenUp++
			d.stream.next++
			d.stream.release(out)
		}
	}
}

func (s *stream) hasPassed(number uint32) bool { return int32(number-s.next) < 0 }

// release lets go of the frames up to the next gap.
func (s *stream) release(out traffic.Port) {
	for frame, found := s.early[s.next]; found; frame, found = s.early[s.next] {
		delete(s.early, s.next)
		s.next++
		out.Release(frame)
	}
}
