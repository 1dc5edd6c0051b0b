package loader

import (
	"bytes"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/roce"
)

// The test lab is h0 - s0 = s1 - h1, with three links between the switches. These are its ports.
const (
	atH0, fromH0 = 0, 1
	toH1, atH1   = 8, 9
)

var uplinks = []int32{2, 4, 6}

const (
	addressH0      roce.IPv4 = 198<<24 | 18<<16 | 1
	addressH1                = addressH0 + 1
	nodeS0, nodeS1           = 2, 3
	overhead                 = 24
)

func testPlan() *pipeline.Plan {
	plan := &pipeline.Plan{
		Nodes: []pipeline.NodePlan{
			{Name: "h0"}, {Name: "h1"},
			{Name: "s0", Switch: true, Seed: 1, NextHops: 8, Buffer: 100_000}, {Name: "s1", Switch: true, Seed: 2, NextHops: 8, Buffer: 100_000},
		},
		FirstAddress: uint32(addressH0), Hosts: 2, MaxFrame: 9000 + roce.MaxOverhead,
		Policy: pipeline.StagePlan{Name: "ecmp"},
		Buffer: pipeline.BufferPlan{Control: 1000, EgressAlpha: 1, TrimmedCharge: 84},
	}
	for _, node := range []int{0, 2, 2, 3, 2, 3, 2, 3, 3, 1} {
		plan.Ports = append(plan.Ports, pipeline.PortPlan{Node: node, Faults: 4, Threshold: 10_000, TrimmedBuffer: 1000})
	}
	return plan
}

type rig struct {
	pipeline.Datapath
	t testing.TB
}

func openRig(t testing.TB, kind Kind, plan *pipeline.Plan) rig {
	t.Helper()
	if kind != Native {
		testenv.Root(t)
	}
	datapath, err := pipeline.Open(string(kind), plan)
	must(t, err)
	t.Cleanup(func() { must(t, datapath.Close()) })
	r := rig{datapath, t}
	r.route()
	return r
}

func (r rig) route() {
	must(r.t, setRoutes(r.State(), nodeS0, func(host int) []int32 { return [][]int32{{fromH0}, uplinks}[host] }))
	must(r.t, setRoutes(r.State(), nodeS1, func(host int) []int32 { return [][]int32{{3, 5, 7}, {toH1}}[host] }))
}

// setRoutes gives a switch its ports towards each of the two hosts.
func setRoutes(state *pipeline.State, node int, next func(host int) []int32) error {
	return state.SetRoutes(node, func(yield func(int, []int32) bool) { _ = yield(0, next(0)) && yield(1, next(1)) })
}

// reset gives the state its first values again, which is far quicker than a new lab.
func (r rig) reset(plan *pipeline.Plan) {
	rebuild(r.t, r.State(), plan)
	r.route()
}

func rebuild(t testing.TB, state *pipeline.State, plan *pipeline.Plan) {
	l, err := pipeline.NewLayout(plan)
	must(t, err)
	clear(state.Arena[:state.Used])
	mask, hop := state.Mask, state.Hop
	*state = *l.Build(state.Arena)
	state.Mask, state.Hop, *hop = mask, hop, pipeline.Hop{}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onEachDatapath(t *testing.T, test func(*testing.T, Kind)) {
	for _, kind := range []Kind{Native, XDP, TC} {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

// present returns the verdict on a frame and what the frame became.
func (r rig) present(port int32, frame []byte) (pipeline.Verdict, []byte) {
	r.t.Helper()
	buffer := append(make([]byte, 0, len(frame)+minBuffer), frame...)
	r.State().Hop.Charge = uint32(len(frame) + overhead)
	verdict, err := r.Hop(port, buffer)
	must(r.t, err)
	return *verdict, buffer[:verdict.Length]
}

func (r rig) addFault(port int32, fault pipeline.Fault) *pipeline.Fault {
	r.t.Helper()
	added, err := r.State().AddFault(port, fault)
	must(r.t, err)
	return added
}

// always returns a fault that hits every frame, with the given changes.
func always(action pipeline.FaultAction, changes ...func(*pipeline.Fault)) pipeline.Fault {
	fault := pipeline.Fault{Action: action, Kinds: pipeline.KindsAll, End: 1 << 62, Chance: pipeline.Certain, Count: 1 << 62, Burst: 1}
	for _, change := range changes {
		change(&fault)
	}
	return fault
}

// data returns a data frame from h0 to h1, with the given changes. Unchanged, it is charged 1106 bytes.
func data(changes ...func(*roce.Packet)) []byte {
	p := roce.Packet{
		DstMAC: addressH1.MAC(), SrcMAC: addressH0.MAC(), Src: addressH0, Dst: addressH1,
		DSCP: roce.NewDSCP(roce.DefaultClass, roce.Plain), ECN: roce.ECT0, TTL: 64, ID: 1, SrcPort: 50000,
	}
	p.Opcode, p.DestQP, p.PSN, p.Payload = roce.WriteMiddle, 10, 100, pattern(1024)
	for _, change := range changes {
		change(&p)
	}
	frame := make([]byte, len(p.Payload)+roce.MaxOverhead)
	return frame[:p.Encode(frame)]
}

func pattern(length int) []byte {
	return bytes.Repeat([]byte("0123456789abcdefg"), length/17+1)[:length]
}

func opcode(o roce.Opcode) func(*roce.Packet) {
	return func(p *roce.Packet) { p.Opcode, p.Payload = o, nil }
}

func nak(p *roce.Packet) {
	const sequenceError = 0x60
	p.Opcode, p.Payload, p.AETH.Syndrome = roce.Acknowledge, nil, sequenceError
}

func dscp(class int, tag roce.Tag) func(*roce.Packet) {
	return func(p *roce.Packet) { p.DSCP = roce.NewDSCP(class, tag) }
}

func psn(n roce.PSN) func(*roce.Packet) { return func(p *roce.Packet) { p.PSN = n } }

func vlan(p *roce.Packet) { p.Tagged, p.TCI = true, 0x6005 }

func pause() []byte {
	frame := make([]byte, 60)
	(&roce.Pause{SrcMAC: addressH0.MAC(), Classes: 8}).Encode(frame)
	return frame
}

// icmp returns an IPv4 frame from h0 to h1 that is not RoCE.
func icmp() []byte {
	const protocol = 23
	frame := data(opcode(roce.SendOnly))
	frame[protocol] = 1
	return frame
}
