package loader

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/roce"
)

// fromS0 is the port of s1 at which most cases present their frame. It has one way on, toH1.
const fromS0 = 3

// frameCase is a frame in, and the verdict and frame out.
type frameCase struct {
	claim string
	plan  func(*pipeline.BufferPlan)
	state func(*pipeline.State)
	fault []pipeline.Fault
	port  int32 // fromS0 if zero
	in    []byte
	want  pipeline.Verdict
	out   []byte // in if nil
}

func forward(class uint8, flags pipeline.VerdictFlags) pipeline.Verdict {
	return pipeline.Verdict{Action: pipeline.Forward, Port: toH1, Class: class, Flags: flags}
}

func lost(reason pipeline.DropReason) pipeline.Verdict {
	return pipeline.Verdict{Action: pipeline.Drop, Reason: reason, Port: pipeline.NoPort}
}

func refused(reason pipeline.DropReason, class uint8, flags pipeline.VerdictFlags) pipeline.Verdict {
	return pipeline.Verdict{Action: pipeline.Drop, Reason: reason, Port: toH1, Class: class, Flags: flags}
}

func queued(class int, bytes int32) func(*pipeline.State) {
	return func(s *pipeline.State) { s.Ports[toH1].Queue[class], s.Nodes[nodeS1].Used = bytes, int64(bytes) }
}

func runCases(t *testing.T, cases []frameCase) {
	onEachDatapath(t, func(t *testing.T, kind Kind) {
		r := openRig(t, kind, testPlan())
		for _, c := range cases {
			plan := testPlan()
			if c.plan != nil {
				c.plan(&plan.Buffer)
			}
			r.reset(plan)
			if c.state != nil {
				c.state(r.State())
			}
			if c.port == 0 {
				c.port = fromS0
			}
			if c.out == nil {
				c.out = c.in
			}
			for _, fault := range c.fault {
				r.addFault(c.port, fault)
			}
			c.want.Arrived, c.want.Length = c.port, uint32(len(c.out))
			verdict, frame := r.present(c.port, c.in)
			if verdict != c.want {
				t.Errorf("%s:\n got %+v\nwant %+v", c.claim, verdict, c.want)
			}
			if !bytes.Equal(frame, c.out) {
				t.Errorf("%s:\n got %.96x\nwant %.96x", c.claim, frame, c.out)
			}
		}
	})
}

func TestFramesAreRoutedAndClassified(t *testing.T) {
	cases := []frameCase{
		{claim: "data joins its class", in: data(), want: forward(3, 0)},
		{claim: "a VLAN tag is kept", in: data(vlan), want: forward(3, 0)},
		{claim: "the DSCP chooses the class", in: data(dscp(1, roce.Plain)), want: forward(1, 0)},
		{claim: "other IPv4 is routed too", in: icmp(), want: forward(3, 0)},
		{claim: "a host takes its frame", port: atH1, in: data(), want: pipeline.Verdict{Action: pipeline.Deliver, Port: pipeline.NoPort}},
		{claim: "a pause stays at its port", in: pause(), want: pipeline.Verdict{Action: pipeline.Link, Port: pipeline.NoPort}},
		{claim: "an address beyond the hosts", in: data(func(p *roce.Packet) { p.Dst = addressH1 + 1 }), want: lost(pipeline.DropNoRoute)},
		{claim: "an address below the hosts", in: data(func(p *roce.Packet) { p.Dst = addressH0 - 1 }), want: lost(pipeline.DropNoRoute)},
		{claim: "a bare Ethernet header", in: data()[:14], want: lost(pipeline.DropNoRoute)},
	}
	for _, mtu := range []int{1, 2048, 4096, 9000} {
		cases = append(cases, frameCase{
			claim: fmt.Sprintf("a payload of %d bytes crosses whole", mtu),
			in:    data(func(p *roce.Packet) { p.Payload = pattern(mtu) }), want: forward(3, 0),
		})
	}
	runCases(t, cases)
}

// trimmed returns what trimming must leave of a frame, built without the pipeline's arithmetic.
func trimmed(frame []byte, ip int) []byte {
	const ipLength = 44
	out := slices.Concat(frame[:ip+ipLength], make([]byte, max(60-ip-ipLength, 0)))
	header := out[ip:]
	header[1] = byte(roce.NewDSCP(roce.TrimmedClass, roce.Trimmed))<<2 | header[1]&3
	header[2], header[3], header[10], header[11], header[24], header[25] = 0, ipLength, 0, 0, 0, ipLength-20
	sum := 0
	for i := 0; i < 20; i += 2 {
		sum += int(header[i])<<8 | int(header[i+1])
	}
	sum = ^(sum % 0xffff)
	header[10], header[11] = byte(sum>>8), byte(sum)
	return out
}

var trimmable = dscp(3, roce.Trimmable)

func TestFaultActions(t *testing.T) {
	one := func(action pipeline.FaultAction) []pipeline.Fault { return []pipeline.Fault{always(action)} }
	by := func(f *pipeline.Fault) { f.Delay = 700 }
	ecn := func(e roce.ECN) func(*roce.Packet) { return func(p *roce.Packet) { p.ECN = e } }
	corrupted := data()
	corrupted[minBuffer-1]++
	corruptedACK := data(opcode(roce.Acknowledge))
	corruptedACK[len(corruptedACK)-1]++
	if roce.CheckICRC(corrupted) || roce.CheckICRC(corruptedACK) {
		t.Error("corruption leaves the ICRC valid")
	}
	runCases(t, []frameCase{
		{claim: "drop", fault: one(pipeline.FaultDrop), in: data(), want: lost(pipeline.DropFault)},
		{claim: "drop on the last link", port: atH1, fault: one(pipeline.FaultDrop), in: data(), want: lost(pipeline.DropFault)},
		{claim: "down", fault: one(pipeline.FaultDown), in: pause(), want: lost(pipeline.DropLinkDown)},
		{claim: "corrupt", fault: one(pipeline.FaultCorrupt), in: data(), want: forward(3, pipeline.Rewritten), out: corrupted},
		{claim: "corrupt a short frame", fault: one(pipeline.FaultCorrupt), in: data(opcode(roce.Acknowledge)), want: forward(3, pipeline.Rewritten), out: corruptedACK},
		{claim: "corrupt a frame with no ICRC", fault: one(pipeline.FaultCorrupt), in: icmp(), want: lost(pipeline.DropFault)},
		{claim: "mark", fault: one(pipeline.FaultMark), in: data(), want: forward(3, pipeline.Rewritten|pipeline.Marked), out: data(ecn(roce.CE))},
		{claim: "mark behind a VLAN tag", fault: one(pipeline.FaultMark), in: data(vlan), want: forward(3, pipeline.Rewritten|pipeline.Marked), out: data(vlan, ecn(roce.CE))},
		{claim: "mark needs ECN", fault: one(pipeline.FaultMark), in: data(ecn(roce.NotECT)), want: forward(3, 0)},
		{claim: "a mark is counted once", fault: one(pipeline.FaultMark), in: data(ecn(roce.CE)), want: forward(3, 0)},
		{claim: "trim", fault: one(pipeline.FaultTrim), in: data(trimmable), want: forward(7, pipeline.Rewritten|pipeline.Trimmed), out: trimmed(data(trimmable), 14)},
		{claim: "trim behind a VLAN tag", fault: one(pipeline.FaultTrim), in: data(trimmable, vlan), want: forward(7, pipeline.Rewritten|pipeline.Trimmed), out: trimmed(data(trimmable, vlan), 18)},
		{claim: "trim spares a plain packet", fault: one(pipeline.FaultTrim), in: data(), want: forward(3, 0)},
		{claim: "duplicate", fault: one(pipeline.FaultDuplicate), in: data(), want: pipeline.Verdict{Action: pipeline.Hold, Flags: pipeline.Copy, Port: pipeline.NoPort}},
		{claim: "delays add up", fault: []pipeline.Fault{always(pipeline.FaultDelay, by), always(pipeline.FaultDelay, by)}, in: data(), want: pipeline.Verdict{Action: pipeline.Hold, Delay: 1400, Port: pipeline.NoPort}},
		{claim: "a held frame meets no fault again", fault: one(pipeline.FaultDrop), state: func(s *pipeline.State) { s.Hop.FaultsDone = 1 }, in: data(), want: forward(3, 0)},
	})
}

func TestFaultMatches(t *testing.T) {
	kinds := func(k pipeline.FrameKinds) pipeline.Fault {
		return always(pipeline.FaultDrop, func(f *pipeline.Fault) { f.Kinds = k })
	}
	field := func(test pipeline.FaultTests) pipeline.Fault {
		return always(pipeline.FaultDrop, func(f *pipeline.Fault) {
			f.Tests, f.Opcode, f.QPN, f.PSN, f.Attempt = test, uint32(roce.WriteMiddle), 10, 100, 1
			f.FlowQPN, f.FlowPSN, f.FlowPackets = 10, 0xfffffe, 4
		})
	}
	qpn := func(n uint32) func(*roce.Packet) { return func(p *roce.Packet) { p.DestQP = n } }
	ack, cnp := data(opcode(roce.Acknowledge)), data(opcode(roce.CongestionNotification))
	var cases []frameCase
	for _, m := range []struct {
		name        string
		fault       pipeline.Fault
		hit, spared []byte
	}{
		{"data", kinds(pipeline.KindData), data(), ack},
		{"request", kinds(pipeline.KindRequest), data(opcode(roce.ReadRequest)), data()},
		{"atomic request", kinds(pipeline.KindRequest), data(opcode(roce.FetchAdd)), data(opcode(roce.AtomicAcknowledge))},
		{"ack", kinds(pipeline.KindACK), ack, data(nak)},
		{"nak", kinds(pipeline.KindNAK), data(nak), ack},
		{"cnp", kinds(pipeline.KindCNP), cnp, ack},
		{"pause", kinds(pipeline.KindLink), pause(), data()},
		{"any RoCE", kinds(pipeline.KindsRoCE), data(), icmp()},
		{"opcode", field(pipeline.TestOpcode), data(), data(opcode(roce.WriteLast))},
		{"qpn", field(pipeline.TestQPN), data(), data(qpn(11))},
		{"psn", field(pipeline.TestPSN), data(), data(psn(101))},
		{"attempt", field(pipeline.TestAttempt), data(), data(func(p *roce.Packet) { p.ID = 2 })},
		{"a flow's PSNs wrap", field(pipeline.TestFlow), data(psn(1)), data(psn(2))},
		{"a flow has two queue pairs", field(pipeline.TestFlow), data(psn(0), qpn(11)), data(psn(0), qpn(12))},
	} {
		cases = append(cases,
			frameCase{claim: m.name + " hits", fault: []pipeline.Fault{m.fault}, in: m.hit, want: lost(pipeline.DropFault)},
			frameCase{claim: m.name + " spares", fault: []pipeline.Fault{m.fault}, in: m.spared, want: forward(3, 0)})
	}
	window := []pipeline.Fault{always(pipeline.FaultDrop, func(f *pipeline.Fault) { f.Start, f.End = 10, 20 })}
	for now, want := range map[int64]pipeline.Verdict{9: forward(3, 0), 10: lost(pipeline.DropFault), 19: lost(pipeline.DropFault), 20: forward(3, 0)} {
		cases = append(cases, frameCase{claim: fmt.Sprint("time ", now), fault: window, state: func(s *pipeline.State) { s.Hop.Now = now }, in: data(), want: want})
	}
	runCases(t, cases)
}

func TestAdmission(t *testing.T) {
	const charge = 1106
	important := dscp(3, roce.Important)
	protect := func(p pipeline.Protection) func(*pipeline.BufferPlan) {
		return func(b *pipeline.BufferPlan) { b.Protection = p }
	}
	mode := func(m pipeline.BufferMode) func(*pipeline.BufferPlan) {
		return func(b *pipeline.BufferPlan) { b.Mode = m }
	}
	paused := func(used int64, ingress, headroomUsed int32) func(*pipeline.State) {
		return func(s *pipeline.State) {
			s.Nodes[nodeS1].Pool, s.Nodes[nodeS1].Used = 50_000, used
			in := &s.Ports[fromS0]
			in.Ingress[3], in.Headroom, in.HeadroomUsed[3], in.IngressAlpha = ingress, 5000, headroomUsed, pipeline.AlphaOne
		}
	}
	cnp := data(opcode(roce.CongestionNotification), dscp(roce.ControlClass, roce.Plain))
	runCases(t, []frameCase{
		// With alpha 1, a queue q takes a frame while q + charge <= 100,000 - q.
		{claim: "at the dynamic threshold", state: queued(3, 49_447), in: data(), want: forward(3, 0)},
		{claim: "past the dynamic threshold", state: queued(3, 49_448), in: data(), want: refused(pipeline.DropBuffer, 3, 0)},
		{claim: "another class has its own share", state: queued(2, 49_448), in: data(), want: forward(3, 0)},
		{claim: "control frames pass a full buffer", state: queued(3, 100_000), in: cnp, want: forward(6, 0)},
		{claim: "but have a bound", state: queued(6, 1000), in: cnp, want: refused(pipeline.DropBuffer, 6, 0)},

		{claim: "plain at the threshold", plan: protect(pipeline.ProtectImportant), state: queued(3, 10_000-charge), in: data(), want: forward(3, 0)},
		{claim: "plain past it", plan: protect(pipeline.ProtectImportant), state: queued(3, 10_001-charge), in: data(), want: refused(pipeline.DropBuffer, 3, 0)},
		{claim: "important past it", plan: protect(pipeline.ProtectImportant), state: queued(3, 20_000), in: data(important), want: forward(3, 0)},
		{claim: "important past its share", plan: protect(pipeline.ProtectImportant), state: queued(3, 60_000), in: data(important), want: refused(pipeline.DropBuffer, 3, 0)},
		{claim: "unless it may use all", plan: protect(pipeline.ProtectImportant | pipeline.ProtectWholeBuffer), state: queued(3, 60_000), in: data(important), want: forward(3, 0)},

		{claim: "trimming at the threshold", plan: protect(pipeline.ProtectTrim), state: queued(3, 10_000), in: data(trimmable), want: forward(7, pipeline.Rewritten|pipeline.Trimmed), out: trimmed(data(trimmable), 14)},
		{claim: "no trimming below it", plan: protect(pipeline.ProtectTrim), in: data(trimmable), want: forward(3, 0)},
		{
			claim: "a full header queue", plan: protect(pipeline.ProtectTrim), state: func(s *pipeline.State) { queued(3, 10_000)(s); s.Ports[toH1].Queue[7] = 917 },
			in: data(trimmable), want: refused(pipeline.DropHeaderQueue, 7, pipeline.Rewritten|pipeline.Trimmed), out: trimmed(data(trimmable), 14),
		},

		{claim: "PFC within the ingress share", plan: mode(pipeline.ByIngress), state: paused(20_000, 30_000-charge, 0), in: data(), want: forward(3, 0)},
		{claim: "PFC past it uses headroom", plan: mode(pipeline.ByIngress), state: paused(20_000, 30_001-charge, 5000-charge), in: data(), want: forward(3, pipeline.Headroom)},
		{claim: "PFC with no headroom left", plan: mode(pipeline.ByIngress), state: paused(20_000, 30_000, 5001-charge), in: data(), want: refused(pipeline.DropBuffer, 3, pipeline.Headroom)},
		{claim: "ns-3's PFC fills the pool first", plan: mode(pipeline.PoolFirst), state: paused(50_000-charge, 40_000, 0), in: data(), want: forward(3, 0)},
		{claim: "and then headroom", plan: mode(pipeline.PoolFirst), state: paused(50_001-charge, 40_000, 0), in: data(), want: forward(3, pipeline.Headroom)},
		{claim: "credit needs no share", plan: mode(pipeline.Whole), state: queued(3, 100_000-charge), in: data(), want: forward(3, 0)},
		{claim: "but needs room", plan: mode(pipeline.Whole), state: queued(3, 100_001-charge), in: data(), want: refused(pipeline.DropBuffer, 3, 0)},
	})
}

func TestFaultsCountMatchingFrames(t *testing.T) {
	onEachDatapath(t, func(t *testing.T, kind Kind) {
		r := openRig(t, kind, testPlan())
		story := func(fault pipeline.Fault, frames int) (text []byte, hits int64) {
			r.reset(testPlan())
			added := r.addFault(fromS0, fault)
			for range frames {
				verdict, _ := r.present(fromS0, data())
				text = append(text, map[pipeline.Action]byte{pipeline.Forward: '.', pipeline.Drop: 'x'}[verdict.Action])
			}
			return text, added.Hits()
		}
		if text, hits := story(always(pipeline.FaultDrop, func(f *pipeline.Fault) { f.Skip, f.Count = 2, 3 }), 7); string(text) != "..xxx.." || hits != 3 {
			t.Errorf("skip 2, count 3: %s with %d hits", text, hits)
		}
		// The bounds are four standard deviations wide.
		if _, hits := story(always(pipeline.FaultDrop, func(f *pipeline.Fault) { f.Chance = pipeline.Certain / 10 }), 2000); hits < 146 || hits > 254 {
			t.Errorf("10%% of 2000 frames: %d hits", hits)
		}
		text, hits := story(always(pipeline.FaultDrop, func(f *pipeline.Fault) { f.Chance, f.Burst, f.Count = pipeline.Certain/10, 3, 30 }), 500)
		if rest := bytes.ReplaceAll(text, []byte("xxx"), nil); hits != 30 || bytes.Contains(rest, []byte("x")) {
			t.Errorf("ten bursts of 3: %s", text)
		}
	})
}

func TestPathPolicies(t *testing.T) {
	onEachDatapath(t, func(t *testing.T, kind Kind) {
		r := openRig(t, kind, testPlan())
		const frames = 300
		sameFlow := func(int) []byte { return data() }
		for _, c := range []struct {
			claim, policy string
			depths        [3]int32
			frame         func(i int) []byte
			used          int
		}{
			{"ecmp keeps a flow on one path", "ecmp", [3]int32{}, func(i int) []byte { return data(psn(roce.PSN(i))) }, 1},
			{"ecmp spreads flows", "ecmp", [3]int32{}, func(i int) []byte { return data(func(p *roce.Packet) { p.SrcPort += uint16(i) }) }, 3},
			{"spray spreads one flow, whatever the queues", "spray", [3]int32{0, 900, 900}, sameFlow, 3},
			{"spray keeps ACKs on one path", "spray", [3]int32{}, func(int) []byte { return data(opcode(roce.Acknowledge)) }, 1},
			{"adaptive takes the shortest queue", "adaptive", [3]int32{900, 899, 900}, sameFlow, 1},
			{"adaptive shares ties", "adaptive", [3]int32{5, 900, 5}, sameFlow, 2},
		} {
			plan := testPlan()
			plan.Policy.Name = c.policy
			r.reset(plan)
			for i, port := range uplinks {
				r.State().Ports[port].Depth = c.depths[i]
			}
			counts := map[int32]int{}
			for i := range frames {
				verdict, _ := r.present(fromH0, c.frame(i))
				counts[verdict.Port]++
			}
			for port, count := range counts {
				tooDeep := c.policy == "adaptive" && r.State().Ports[port].Depth == 900
				if len(counts) != c.used || !slices.Contains(uplinks, port) || count < frames/c.used*2/3 || tooDeep {
					t.Errorf("%s: frames by port are %v", c.claim, counts)
				}
			}
		}
	})
}
