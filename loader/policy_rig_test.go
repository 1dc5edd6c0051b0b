package loader

import (
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/lb"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// The policies' lab has h0 on leaf0, h1 on leaf1, and three spines. Every link runs at 100 Gb/s.
const (
	spineCount                = 3
	nodeLeaf0, nodeFirstSpine = 2, 4
)

var policyScale = units.Scale{Rate: 100 * units.Gbps, RTT: 8 * units.Microsecond, BDP: 100 * units.KB, Switches: 3, MTU: 1024}

// portUp is a leaf's port towards a spine, and portDown that spine's towards the leaf.
func portUp(leaf, spine int) int32   { return int32(4 + 4*spine + 2*leaf) }
func portDown(spine, leaf int) int32 { return portUp(leaf, spine) ^ 1 }

func spinePlan(policy pipeline.StagePlan) *pipeline.Plan {
	plan := testPlan()
	plan.Policy, plan.Nodes, plan.Ports = policy, plan.Nodes[:2], nil
	for i, name := range []string{"leaf0", "leaf1", "spine0", "spine1", "spine2"} {
		plan.Nodes = append(plan.Nodes, pipeline.NodePlan{Name: name, Switch: true, Seed: uint64(i + 1), NextHops: 8, Buffer: 100_000})
	}
	for _, node := range []int{0, 2, 1, 3, 2, 4, 3, 4, 2, 5, 3, 5, 2, 6, 3, 6} {
		plan.Ports = append(plan.Ports, pipeline.PortPlan{Node: node})
	}
	return plan
}

// spineRig carries frames from host to host, with queues as deep as the test sets them.
type spineRig struct {
	rig
	nextPSN roce.PSN
	// broken is the spine that loses every frame, or -1.
	broken int
}

// policyCase is a story of frames under one policy, written like "drill samples=1".
type policyCase struct {
	claim, policy string
	play          func(*spineRig)
}

// All cases share one load of the programs, which takes seconds in an emulated guest.
func TestBalancers(t *testing.T) {
	cases := slices.Concat(drillCases(), flowletCases(), congaCases(), themisCases(), dlbfCases())
	onEachDatapath(t, func(t *testing.T, kind Kind) {
		if kind != Native {
			testenv.Root(t)
		}
		const roomForAnyTable = 1 << 14
		datapath, err := pipeline.Open(string(kind), spinePlan(pipeline.StagePlan{Name: "ecmp", TableBytes: func(_, _, _ int) int { return roomForAnyTable }}))
		must(t, err)
		defer func() { must(t, datapath.Close()) }()
		for _, c := range cases {
			t.Run(c.policy+": "+c.claim, func(t *testing.T) {
				r := &spineRig{rig: rig{datapath, t}, broken: -1}
				r.install(c.policy)
				c.play(r)
			})
		}
	})
}

func (r *spineRig) install(written string) {
	words := strings.Fields(written)
	var settings []catalog.Setting
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		settings = append(settings, catalog.Setting{Key: key, Value: value})
	}
	choice, err := catalog.Resolve[lb.Policy](catalog.LB, words[0], settings, policyScale)
	must(r.t, err)
	state := r.State()
	rebuild(r.t, state, spinePlan(pipeline.StagePlan{Name: choice.Scheme.Switch, Params: choice.Scheme.Params, TableBytes: choice.Scheme.TableBytes}))
	for i := range state.Ports {
		state.Ports[i].Megabits = 100_000
	}
	for spine := range spineCount {
		must(r.t, setRoutes(state, nodeFirstSpine+spine, func(host int) []int32 { return []int32{portDown(spine, host)} }))
	}
	r.routeOver(0, 1, 2)
	r.wait(units.Millisecond)
}

func (r *spineRig) routeOver(spines ...int) {
	for leaf := range 2 {
		must(r.t, setRoutes(r.State(), nodeLeaf0+leaf, func(host int) (ports []int32) {
			if host == leaf {
				return []int32{int32(2*leaf + 1)}
			}
			for _, spine := range spines {
				ports = append(ports, portUp(leaf, spine))
			}
			return ports
		}))
	}
}

func (r *spineRig) wait(d units.Time) { r.State().Hop.Now += int64(d) }

func (r *spineRig) port(number int32) *pipeline.PortState { return &r.State().Ports[number] }

// journey is how far a frame has got.
type journey struct {
	pipeline.Verdict
	frame []byte
	spine int
}

// leave takes a frame through its first leaf.
func (r *spineRig) leave(host int, frame []byte) journey {
	r.wait(90 * units.Nanosecond)
	j := journey{spine: -1}
	if j.Verdict, j.frame = r.present(int32(2*host+1), frame); j.Action == pipeline.Forward {
		j.spine = int(j.Port-portUp(0, 0)) / 4
	}
	return j
}

// arrive takes it on through its spine and its last leaf.
func (r *spineRig) arrive(j journey) journey {
	for hop := 0; hop < 2 && j.Action == pipeline.Forward && j.spine != r.broken; hop++ {
		j.Verdict, j.frame = r.present(j.Port^1, j.frame)
	}
	return j
}

func (r *spineRig) send(changes ...func(*roce.Packet)) journey {
	return r.arrive(r.leave(0, data(changes...)))
}

func (r *spineRig) answer(changes ...func(*roce.Packet)) journey {
	return r.arrive(r.leave(1, data(append([]func(*roce.Packet){opcode(roce.Acknowledge), fromH1}, changes...)...)))
}

func fromH1(p *roce.Packet) {
	p.Src, p.Dst, p.SrcMAC, p.DstMAC, p.DestQP = p.Dst, p.Src, p.DstMAC, p.SrcMAC, p.DestQP^1
}

func onQueuePair(n uint32) func(*roce.Packet) { return func(p *roce.Packet) { p.DestQP = n } }

// stream sends a queue pair's next packets, each answered if acked, and returns how many each spine took.
func (r *spineRig) stream(packets int, acked bool) (taken [spineCount]int) {
	for range packets {
		taken[r.send(psn(r.nextPSN)).spine]++
		if r.nextPSN++; acked {
			r.answer()
		}
	}
	return taken
}

// flowlets sends one packet from each of many new queue pairs, at a rate that loads no link.
func (r *spineRig) flowlets(count int) (taken [spineCount]int) {
	for i := range count {
		taken[r.send(onQueuePair(uint32(100+i)), opcode(roce.SendOnly)).spine]++
	}
	return taken
}

func (r *spineRig) expect(holds bool, format string, args ...any) {
	r.t.Helper()
	if !holds {
		r.t.Errorf(format, args...)
	}
}

func (r *spineRig) expectShares(got, want [spineCount]int, slack int) {
	r.t.Helper()
	for spine := range got {
		if got[spine] < want[spine]-slack || got[spine] > want[spine]+slack {
			r.t.Errorf("the spines took %v packets, want %v within %d", got, want, slack)
			return
		}
	}
}

func (r *spineRig) decode(j journey) *roce.Packet {
	r.t.Helper()
	var p roce.Packet
	must(r.t, p.Decode(j.frame))
	return &p
}
