package pipeline

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// The structures in this file mirror bpf/state.h field for field.

// Hop describes the frame that is about to be presented.
type Hop struct {
	Now int64 // picoseconds
	// Sequence tells a kernel datapath which verdict is this frame's.
	Sequence uint32
	// Charge is the bytes that the frame takes of a link or a buffer.
	Charge uint32
	// FaultsDone is 1 for a frame that was delayed or copied, and so has met its link's faults already.
	FaultsDone uint32
	_          uint32
}

// BufferMode is how a switch admits frames.
type BufferMode uint32

// The buffer modes.
const (
	lossy    BufferMode = iota
	PFC                 // headroom takes what passes the ingress threshold
	PFCNS3              // headroom is used only once the shared pool is full
	Credited            // the sender held credit, so only a full buffer refuses
)

// Protection is a set of rules for packets at a long queue.
type Protection uint32

// The rules.
const (
	ProtectImportant   Protection = 1 << iota // plain packets stop at the threshold
	ProtectWholeBuffer                        // important ones pass the dynamic threshold too
	ProtectRecognise                          // the switch finds important packets itself
	ProtectAckRequests                        // it counts every packet that asks for an ACK among them
	ProtectWatchPSNs                          // and the resends that the first switch sees
	ProtectTrim                               // trimmable packets lose their payload at the threshold
)

const policyParams = 8

type labState struct {
	hop                     Hop
	ports, nodes, racks     uint32
	firstAddress, hostCount uint32
	policy                  uint32
	bufferMode              BufferMode
	protection              Protection
	trimmedCharge           uint32
	_                       uint32
	controlBuffer           int64
	egressAlpha             int64
	ingressReserve          int64
	protectExpiry           int64
	policyParams            [policyParams]uint64
}

// NodeState is one node's share of the pipeline's state.
type NodeState struct {
	isSwitch, routes, nextHops, rack uint32
	hashSeed, stream                 uint64
	buffer                           int64
	// Used is what the traffic manager holds in the shared pool, and Pool is that pool's size under PFC.
	Used, Pool               int64
	policyTable, policyBytes uint32
	lossTable, lossSets      uint32
	// Collisions counts the times that two flows wanted one slot of a table.
	Collisions int64
	_          [48]byte
}

const classes, dataClasses = 8, 6

// AlphaOne is 1.0 in the fixed point of the alphas.
const AlphaOne = 1 << 16

// PortState is one port's share. The traffic manager keeps the exported fields true.
type PortState struct {
	node, flags, faults, faultCount uint32
	// Depth is the sum of Queue.
	Depth int32
	// Headroom is what each class may hold here after a pause was sent.
	Headroom                        int32
	index                           uint32
	Megabits                        uint32
	protectThreshold, trimmedBuffer int32
	// IngressAlpha is the share of the free pool, in units of 1/AlphaOne, at which PFC pauses a class that arrives here.
	IngressAlpha int64
	Queue        [classes]int32
	// Ingress and HeadroomUsed count the bytes that arrived by this port and are still in the switch.
	Ingress, HeadroomUsed [dataClasses]int32
}

const portFacesHost = 1

// FaultAction is what a fault does to a frame that it hits.
type FaultAction uint32

// The fault actions.
const (
	FaultDrop FaultAction = iota + 1
	FaultCorrupt
	FaultMark
	FaultTrim
	FaultDuplicate
	FaultDelay
	FaultDown
)

// FrameKinds is a set of kinds of frame.
type FrameKinds uint32

// The kinds of frame.
const (
	kindOther FrameKinds = 1 << iota
	KindData
	KindRequest
	KindACK
	KindNAK
	KindCNP
	KindLink

	KindsRoCE = KindData | KindRequest | KindACK | KindNAK | KindCNP
	KindsAll  = KindsRoCE | kindOther | KindLink
)

// FaultTests is the set of header fields that a fault compares.
type FaultTests uint32

// The fields.
const (
	TestOpcode FaultTests = 1 << iota
	TestQPN
	TestPSN
	TestAttempt
	TestFlow
	TestRound
)

// Certain is the Chance of a fault that hits every frame it matches.
const Certain = 1 << 53

// Fault is one fault on one link direction.
type Fault struct {
	Action                    FaultAction
	Kinds                     FrameKinds
	Tests                     FaultTests
	Opcode, QPN, PSN, Attempt uint32
	// A flow is a range of PSNs on two queue pairs whose numbers differ in the lowest bit.
	FlowQPN, FlowPSN, FlowPackets uint32
	// Round is the one to match. The pipeline counts the present one from the flow's first PSN and the PSN that is due.
	Round, presentRound, firstPSN, nextPSN uint32
	Start, End, Delay                      int64 // picoseconds
	Chance                                 uint64
	Skip, Count, Burst                     int64
	Stream                                 uint64
	_, hits, _                             int64
}

// BeginRounds starts the count of rounds for a flow with that first PSN.
func (f *Fault) BeginRounds(firstPSN uint32) {
	f.presentRound, f.firstPSN, f.nextPSN = 1, firstPSN, firstPSN
}

// Hits returns how many frames the fault has hit.
func (f *Fault) Hits() int64 { return min(f.hits, f.Count) }

// State is the memory that the pipeline and the traffic manager share.
type State struct {
	Hop   *Hop
	Nodes []NodeState
	Ports []PortState

	// Arena holds all of the above in its first Used bytes, and starts with Hop. Mask is that of its layout.
	Arena []byte
	Used  int
	Mask  uint32

	plan *Plan
}

// AddFault adds a fault for the frames that arrive at a port, and returns its place in the state.
func (s *State) AddFault(port int32, fault Fault) (*Fault, error) {
	p := &s.Ports[port]
	slots := View[Fault](s.Arena, p.faults, s.plan.Ports[port].Faults)
	// Faults act in the order of their slots, so a free one in the middle is the last resort.
	free := int(p.faultCount)
	for free > 0 && slots[free-1].End == 0 {
		free--
	}
	if free == len(slots) {
		if free = slices.IndexFunc(slots, func(f Fault) bool { return f.End == 0 }); free < 0 {
			return nil, fmt.Errorf("a link direction has room for %d faults", len(slots))
		}
	}
	// In a live lab other CPUs may be reading the slot, and a fault with no end yet matches nothing.
	slot, end := &slots[free], fault.End
	fault.End = 0
	*slot = fault
	atomic.StoreInt64(&slot.End, end)
	p.faultCount = max(p.faultCount, uint32(free+1))
	return slot, nil
}

// Remove ends the fault, and frees its place for another.
func (f *Fault) Remove() { atomic.StoreInt64(&f.End, 0) }

// SetRoutes replaces a switch's routes. next returns its ports towards each host, counted from 0.
func (s *State) SetRoutes(node int, next func(host int) []int32) error {
	n, plan := &s.Nodes[node], s.plan
	routes := View[uint32](s.Arena, n.routes, plan.Hosts)
	hops := View[int32](s.Arena, n.nextHops, plan.Nodes[node].NextHops)[:0]
	known := map[string]uint32{}
	for host := range routes {
		group := next(host)
		route, found := known[string(bytesOf(group))]
		if !found {
			if len(hops)+len(group) > cap(hops) || len(group) >= 1<<routeCountBits {
				return fmt.Errorf("the routes of %s do not fit its table", plan.Nodes[node].Name)
			}
			route = uint32(len(hops)<<routeCountBits | len(group))
			known[string(bytesOf(group))], hops = route, append(hops, group...)
		}
		routes[host] = route
	}
	return nil
}

// RouteEntry returns where a switch looks up a host's address. For another address it is any place in the arena.
func (s *State) RouteEntry(n *NodeState, address uint32) *byte {
	return &s.Arena[(n.routes+4*(address-s.plan.FirstAddress))&s.Mask]
}
