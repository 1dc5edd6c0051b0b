package engine_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/loader"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/traffic"
	"github.com/rocelab/rocelab/units"
)

// The modules here are not registered, since the random tests would then draw them.

const (
	onePacket  = star4 + "workload: [{flow: {src: h0, dst: h1, size: 1KB}}]\n"
	tenPackets = star4 + "congestion: none\nworkload: [{flow: {src: h0, dst: h1, size: 10KiB}}]\n"
)

var testCounter = traffic.Counter{Name: "seen"}

func atSwitches(newModule func(traffic.Node) traffic.Module) *traffic.Scheme {
	return &traffic.Scheme{Counters: []traffic.Counter{testCounter}, New: func(node traffic.Node) traffic.Module {
		if !node.Plan().Nodes[node.Index()].Switch {
			return traffic.Module{}
		}
		return newModule(node)
	}}
}

func withModule(t *testing.T, module *traffic.Scheme, yaml string, set ...string) *scenario.Scenario {
	t.Helper()
	s := load(t, yaml, set...)
	s.LB.Scheme.Module = module
	return s
}

// delaying holds every frame for a time.
func delaying(by units.Time) *traffic.Scheme {
	return atSwitches(func(node traffic.Node) traffic.Module {
		type waiting struct {
			until units.Time
			frame traffic.Frame
		}
		ports, held, seen := node.Ports(), make([][]waiting, len(node.Ports())), node.Counter(testCounter)
		return traffic.Module{
			OnEnqueue: func(out int, frame traffic.Frame) {
				*seen++
				node.Hold(frame)
				held[out] = append(held[out], waiting{node.Now() + by, frame})
				ports[out].SetTimer(node.Now() + by)
			},
			OnTimer: func(out int) {
				for ; len(held[out]) > 0 && held[out][0].until <= node.Now(); held[out] = held[out][1:] {
					ports[out].Release(held[out][0].frame)
				}
				if len(held[out]) > 0 {
					ports[out].SetTimer(held[out][0].until)
				}
			},
		}
	})
}

var hoarding = atSwitches(func(node traffic.Node) traffic.Module {
	return traffic.Module{OnEnqueue: func(_ int, frame traffic.Frame) { node.Hold(frame) }}
})

func TestHeldFramesLeaveWhenEachModuleHasReleasedThem(t *testing.T) {
	for _, flowControl := range []string{"none", "pfc", "credit", "flowstar"} {
		set := "flow_control=" + flowControl
		s := withModule(t, delaying(3*units.Microsecond), onePacket, set)
		s.Congestion.Scheme.Module = delaying(2 * units.Microsecond)
		plain, o := finish(t, onePacket, set), runWith(t, s, engine.Options{})
		requireFinished(t, o)
		expect(t, flowControl+": the wait of the packet and its ACK", o.Elapsed-plain.Elapsed, 10*units.Microsecond)
		expect(t, flowControl+": what both modules counted", o.Counters["seen"], 4)
	}
}

func TestHeldFramesKeepTheirRoomAndAppearInAStall(t *testing.T) {
	const flood = star4 + "congestion: none\nswitch: {buffer: 300KB}\nworkload: [{flow: {src: h0, dst: h1, size: 1MB}}]\n"
	lossy := runWith(t, withModule(t, hoarding, flood+"stop: 200us", "system=roce-lossy"), engine.Options{})
	// A queue takes a frame while that is no more than what is free, and a frame is charged about 1.1 KB.
	if held := lossy.Frames.InFlight; held < 265 || held > 272 || lossy.Drops["buffer"] == 0 {
		t.Errorf("%d frames are in flight and %d were dropped, want a full buffer", held, lossy.Drops["buffer"])
	}

	paused := runWith(t, withModule(t, hoarding, flood, "system=roce-pfc", "recovery.retries=unlimited"), engine.Options{})
	expect(t, "drops under PFC", paused.Drops["buffer"], 0)
	for _, want := range []string{"h0>s0 is stopped by s0", "the switch module of lb holds", "of the frames that came over h0>s0"} {
		if !slices.ContainsFunc(paused.Stall, func(line string) bool { return strings.Contains(line, want) }) {
			t.Errorf("the report lacks %q: %q", want, paused.Stall)
		}
	}
}

// The last leaf answers each packet, and the first takes the answer off the path, as ConWeave's do.
func TestAModuleSendsToTheModuleOfAnotherSwitch(t *testing.T) {
	const probeQP = 0xfffffe
	var sentAt, roundTrip units.Time
	probing := atSwitches(func(node traffic.Node) traffic.Module {
		ports, name, packet := node.Ports(), node.Plan().Nodes[node.Index()].Name, new(roce.Packet)
		return traffic.Module{
			OnEnqueue: func(_ int, frame traffic.Frame) {
				switch isData := frame.Decode(packet) == nil && packet.Opcode.IsData(); {
				case isData && name == "leaf0":
					sentAt = node.Now()
				case isData && name == "leaf1":
					packet.TurnAround(&roce.Transport{BTH: roce.BTH{Opcode: 0xff, DestQP: probeQP}}, roce.ControlClass)
					ports[frame.In].Send(packet)
				}
			},
			OnControl: func(_ int, frame traffic.Frame) bool {
				mine := name == "leaf0" && frame.Decode(packet) == nil && packet.DestQP == probeQP
				if mine {
					roundTrip = node.Now() - sentAt
				}
				return mine
			},
		}
	})
	const yaml = leafSpine16 + "workload: [{flow: {src: h0, dst: h4, size: 1KiB}}]"
	plain, o := finish(t, yaml), runWith(t, withModule(t, probing, yaml), engine.Options{Workers: 1})
	expectNear(t, "four links, two with a full frame", float64(roundTrip), float64(4*units.Microsecond+2*(90+7)*units.Nanosecond), 0.002)
	expect(t, "further frames delivered", o.Frames.Delivered-plain.Frames.Delivered, 1)
	expect(t, "further hops", o.Frames.Hops-plain.Frames.Hops, 2)
	expect(t, "ACKs and CNPs", o.ACKs+o.CNPs, plain.ACKs+plain.CNPs)
}

func TestAModuleMarks(t *testing.T) {
	marking := atSwitches(func(node traffic.Node) traffic.Module {
		ports := node.Ports()
		return traffic.Module{OnDequeue: func(out int, frame traffic.Frame) { ports[out].MarkCE(frame) }}
	})
	o := runWith(t, withModule(t, marking, tenPackets), engine.Options{})
	requireFinished(t, o)
	expect(t, "marks", o.Marks, 10)
	expect(t, "marks received", o.MarksReceived, 10)
}

// PFC ends its own pause of the port, by a timer of its own, long before the other module does.
func TestAPortStaysPausedWhileAnyModulePausesIt(t *testing.T) {
	const until = 30 * units.Microsecond
	stopping := atSwitches(func(node traffic.Node) traffic.Module {
		ports := node.Ports()
		ports[1].Pause(1 << roce.DefaultClass)
		ports[1].SetTimer(until)
		return traffic.Module{OnTimer: func(port int) { ports[port].Pause(0) }}
	})
	s := withModule(t, stopping, onePacket, "flow_control=pfc")
	s.Congestion.Scheme.Module = &traffic.Scheme{New: func(node traffic.Node) traffic.Module {
		port := node.Ports()[0]
		if node.Plan().Nodes[node.Index()].Name == "h1" {
			port.SetTimer(0)
		}
		return traffic.Module{OnTimer: func(int) {
			var frame traffic.LinkFrame
			pause := roce.Pause{Classes: 1 << roce.DefaultClass}
			pause.Quanta[roce.DefaultClass] = 1000
			pause.Encode(frame[:])
			port.SendLinkFrame(&frame)
		}}
	}}
	o := runWith(t, s, engine.Options{})
	requireFinished(t, o)
	port := o.Ports[s.Graph.Nodes[s.Graph.Hosts[1]].Ports[0].Peer()]
	expect(t, "pause frames sent and obeyed", [2]int64{o.Pauses, port.Pauses}, [2]int64{1, 1})
	expect(t, "paused", port.Paused, until)
}

func TestAModuleThatMisusesItsNodeEndsTheRun(t *testing.T) {
	for want, newModule := range map[string]func(traffic.Node) traffic.Module{
		"released a frame that it does not hold": func(node traffic.Node) traffic.Module {
			return traffic.Module{OnEnqueue: func(out int, frame traffic.Frame) { node.Ports()[out].Release(frame) }}
		},
		"held a frame that OnEnqueue was not being told of": func(node traffic.Node) traffic.Module {
			return traffic.Module{OnDequeue: func(_ int, frame traffic.Frame) { node.Hold(frame) }}
		},
		"sent a packet that is longer than the MTU allows": func(node traffic.Node) traffic.Module {
			node.Ports()[0].Send(&roce.Packet{Trailer: make([]byte, 2000)})
			return traffic.Module{}
		},
		`asked for the counter "other"`: func(node traffic.Node) traffic.Module {
			node.Counter(traffic.Counter{Name: "other"})
			return traffic.Module{}
		},
		"asked for a pause threshold": func(node traffic.Node) traffic.Module {
			node.Ports()[0].PauseThreshold(0)
			return traffic.Module{}
		},
		"gave Queues, but not one for each port": func(traffic.Node) traffic.Module {
			return traffic.Module{Queues: make([]traffic.Queue, 1)}
		},
	} {
		_, err := engine.Run(t.Context(), &withModule(t, atSwitches(newModule), onePacket).Setup, engine.Options{Datapath: loader.Native})
		if err == nil || !strings.Contains(err.Error(), "the switch module of lb at s0 "+want) {
			t.Errorf("got %v, want that it %s", err, want)
		}
	}
}

func TestAModuleThatHoldsFramesGivesOneResultOnAnyWorkers(t *testing.T) {
	for seed := range uint64(12) {
		s, yaml := dependentScenario(t, seed)
		s.LB.Scheme.Module = delaying(300 * units.Nanosecond)
		want, _, _ := everything(t, s, engine.Options{Workers: 1})
		for _, options := range []engine.Options{{Workers: 3}, {Shuffle: rand.New(rand.NewPCG(seed, 2))}} {
			if got, _, _ := everything(t, s, options); got.Digest != want.Digest || !cmp.Equal(got.Counters, want.Counters) {
				t.Fatalf("the digest or the counters differ in\n%s", yaml)
			}
		}
	}
}
