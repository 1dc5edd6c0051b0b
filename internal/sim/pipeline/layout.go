package pipeline

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// The arena's offsets have 32 bits. In the kernel they must stay below what the verifier lets a program add to a pointer.
const maxArena, maxKernelArena = 1 << 31, 1 << 28

// Layout places a plan's structures in the arena. It holds their first values until there is an arena.
type Layout struct {
	Plan  *Plan
	lab   labState
	nodes []NodeState
	ports []PortState
	racks []uint32
	end   int
}

// View gives a part of an arena its type.
func View[T any](arena []byte, offset uint32, count int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&arena[offset])), count)
}

func bytesOf(ports []int32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(ports))), 4*len(ports))
}

// Reserve makes room in the arena, and returns its offset.
func Reserve[T any](l *Layout, count int) uint32 {
	const cacheLine = 64
	var element T
	offset := l.end
	l.end += (count*int(unsafe.Sizeof(element)) + cacheLine - 1) &^ (cacheLine - 1)
	return uint32(offset)
}

// NewLayout refuses a plan that the pipeline cannot run.
func NewLayout(plan *Plan) (*Layout, error) {
	policy := slices.Index(policyNames(), plan.Policy.Name)
	if policy < 0 || len(plan.Policy.Params) > policyParams {
		return nil, fmt.Errorf("the pipeline has no path policy %q with %d parameters", plan.Policy.Name, len(plan.Policy.Params))
	}
	b := plan.Buffer
	l := &Layout{Plan: plan, nodes: make([]NodeState, len(plan.Nodes)), ports: make([]PortState, len(plan.Ports))}
	Reserve[labState](l, 1)
	l.lab = labState{
		Ports: Reserve[PortState](l, len(plan.Ports)), Nodes: Reserve[NodeState](l, len(plan.Nodes)), Racks: Reserve[uint32](l, plan.Hosts),
		FirstAddress: plan.FirstAddress, HostCount: uint32(plan.Hosts), Policy: uint32(policy),
		BufferMode: b.Mode, ControlBuffer: b.Control, EgressAlpha: int64(b.EgressAlpha * AlphaOne), IngressReserve: b.IngressReserve,
		Protection: b.Protection, ProtectExpiry: b.LossExpiry, TrimmedCharge: uint32(b.TrimmedCharge),
	}
	copy(l.lab.PolicyParams[:], plan.Policy.Params)
	portCounts := l.placePorts()
	l.placeSwitches(portCounts, l.numberRacks())
	if l.end >= maxArena {
		return nil, fmt.Errorf("the switches' tables need %d MiB, and the limit is %d MiB; %s", l.end>>20, maxArena>>20, l.remedy())
	}
	return l, nil
}

// CheckKernel says why the kernel datapaths cannot hold the layout, if they cannot.
func (l *Layout) CheckKernel() error {
	if l.end < maxKernelArena {
		return nil
	}
	return fmt.Errorf("the switches' tables need %d MiB, and the limit on xdp and tc is %d MiB; use --datapath native, or %s",
		l.end>>20, maxKernelArena>>20, l.remedy())
}

// remedy names what takes most of the arena.
func (l *Layout) remedy() string {
	var policy, losses int
	for _, n := range l.nodes {
		policy, losses = policy+int(n.PolicyBytes), losses+int(n.LossSets)*lossWays*lossEntrySize
	}
	switch {
	case policy > l.end/2:
		return "choose an lb with a smaller table, as by lb.entries"
	case losses > l.end/2:
		return "lower protection.entries"
	}
	return "make the fabric smaller, since each switch has a route to each host"
}

// placePorts returns how many ports each node has.
func (l *Layout) placePorts() []int {
	counts := make([]int, len(l.nodes))
	for i, port := range l.Plan.Ports {
		l.ports[i] = PortState{
			Node: uint32(port.Node), Index: uint32(counts[port.Node]), Faults: Reserve[Fault](l, port.Faults),
			ProtectThreshold: int32(min(port.Threshold, math.MaxInt32)), TrimmedBuffer: int32(port.TrimmedBuffer),
		}
		if !l.Plan.Nodes[l.Plan.Ports[i^1].Node].Switch {
			l.ports[i].Flags = PortFacesHost
		}
		counts[port.Node]++
	}
	return counts
}

// numberRacks numbers the switches that have hosts from 1, and returns how many there are.
func (l *Layout) numberRacks() int {
	count, rackOf := 0, make([]uint32, len(l.nodes))
	for i, port := range l.Plan.Ports {
		if l.ports[i].Flags&PortFacesHost == 0 || !l.Plan.Nodes[port.Node].Switch {
			continue
		}
		if l.nodes[port.Node].Rack == 0 {
			count++
			l.nodes[port.Node].Rack = uint32(count)
		}
		if host := l.Plan.Ports[i^1].Node; rackOf[host] == 0 {
			rackOf[host] = l.nodes[port.Node].Rack
		}
	}
	for i, node := range l.Plan.Nodes {
		if !node.Switch {
			l.racks = append(l.racks, rackOf[i])
		}
	}
	return count
}

func (l *Layout) placeSwitches(portCounts []int, racks int) {
	for i, node := range l.Plan.Nodes {
		if !node.Switch {
			continue
		}
		n := &l.nodes[i]
		n.IsSwitch, n.Buffer, n.HashSeed, n.Stream = 1, node.Buffer, node.Seed, bits.RotateLeft64(node.Seed, 32)
		n.Routes, n.NextHops = Reserve[uint32](l, l.Plan.Hosts), Reserve[int32](l, node.NextHops)
		if size := l.Plan.Policy.TableBytes; size != nil {
			// A switch without hosts keeps nothing about racks.
			bytes := size(l.Plan.Hosts, racks*min(int(n.Rack), 1), portCounts[i])
			n.PolicyTable, n.PolicyBytes = Reserve[byte](l, bytes), uint32(bytes)
		}
		sets := (l.Plan.Buffer.LossEntries + lossWays - 1) / lossWays
		n.LossTable, n.LossSets = Reserve[byte](l, sets*lossWays*lossEntrySize), uint32(sets)
	}
}

// Mask returns what keeps an offset within the arena.
func (l *Layout) Mask() uint32 { return 1<<bits.Len(uint(l.end)) - 1 }

// Size returns the length of the arena.
func (l *Layout) Size() int { return int(l.Mask()) + 1 + arenaSlack }

// Build fills a zeroed arena.
func (l *Layout) Build(arena []byte) *State {
	s := &State{
		Mask: l.Mask(), Arena: arena, Used: l.end, plan: l.Plan,
		Nodes: View[NodeState](arena, l.lab.Nodes, len(l.nodes)), Ports: View[PortState](arena, l.lab.Ports, len(l.ports)),
	}
	lab := &View[labState](arena, 0, 1)[0]
	*lab, s.Hop = l.lab, &lab.Hop
	copy(s.Nodes, l.nodes)
	copy(s.Ports, l.ports)
	copy(View[uint32](arena, l.lab.Racks, len(l.racks)), l.racks)
	return s
}
