package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// These tests let congestion drop one chosen frame of a flow from h0 to h1, which crosses s0, s1 and s2.
// The flow's own links are so slow that its frames pass far apart. Just as the chosen one does, a burst from
// another host overflows the queue that it needs.
const (
	// The buffer's half, which one queue may hold, leaves less than an ACK beside the burst's packets.
	chainSettings = `
		congestion: none
		switch: {buffer: 31040, ecn: {kmin: 15KB, kmax: 15KB}}
		series: {interval: 1ms}
		stop: 100ms
		`
	chainLinks = `topology:
		  delay: 1us
		  links:
		    - {a: h0, b: s0, rate: 100Mbps, delay: 500us}
		    - {a: h1, b: s2, rate: 100Mbps}
		    - {a: s0, b: s1, rate: 10Gbps}
		    - {a: s1, b: s2, rate: 10Gbps}
		`
	// A burst reaches its switch a link's delay after it starts, and has filled the queue well before this.
	burstLead = 2200 * units.Nanosecond
	// The window holds a whole burst.
	windowed = "recovery.window=100KiB"
)

var nuwaModes = []string{"nuwa-switch", "nuwa-nic"}

// victim is a frame that meets a burst.
type victim struct {
	is func(*roce.Packet) bool
	// hop is 0 for the first link between switches on the frame's way, and 1 for the second.
	hop int
	// plain says that no mode protects it: it is the ordinary loss that starts a recovery.
	plain bool
}

func dataCopy(psn roce.PSN, attempt uint16) victim {
	return victim{is: func(p *roce.Packet) bool { return p.Opcode.IsData() && p.PSN == psn && p.ID == attempt }}
}

func ordinaryLoss(psn roce.PSN) victim {
	v := dataCopy(psn, 1)
	v.plain = true
	return v
}

func requestCopy(psn roce.PSN) victim {
	return victim{is: func(p *roce.Packet) bool { return p.Opcode == roce.ReadRequest && p.PSN == psn }}
}

func replyWith(is func(roce.Syndrome) bool) victim {
	return victim{is: func(p *roce.Packet) bool { return p.Opcode == roce.Acknowledge && is(p.AETH.Syndrome) }}
}

func (v victim) atNextSwitch() victim {
	v.hop++
	return v
}

// burst overflows the queue from one switch to the next at a time.
type burst struct {
	from, to string
	at       units.Time
}

type chain struct {
	verb, size string
	set        []string
}

func (c chain) yaml(bursts []burst) string {
	links, flows, faults := chainLinks, fmt.Sprintf("workload:\n  - flow: {src: h0, dst: h1, size: %s, verb: %s}\n", c.size, c.verb), "faults:\n"
	for i, b := range bursts {
		src, dst := 2+2*i, 3+2*i
		links += fmt.Sprintf("    - {a: h%d, b: %s, rate: 400Gbps}\n    - {a: h%d, b: %s, rate: 10Gbps}\n", src, b.from, dst, b.to)
		flows += fmt.Sprintf("  - flow: {src: h%d, dst: h%d, size: 100KiB, start: %dps}\n", src, dst, b.at-burstLead)
		// Its resends would be further bursts, at times of their own.
		faults += fmt.Sprintf("  - {from: h%d, action: drop, start: %dps}\n", src, b.at+units.Microsecond)
	}
	return chainSettings + links + flows + faults
}

// passage is a frame of the flow at the switch where it may meet a burst.
type passage struct {
	burst
	dropped   string
	important bool
}

// run returns the outcome, and what became of each victim's first appearance.
func (c chain) run(t *testing.T, victims []victim, bursts []burst) (*outcome.Outcome, []passage) {
	t.Helper()
	s, flow, passages := load(t, c.yaml(bursts), c.set...), 0, make([]passage, len(victims))
	ways := map[roce.IPv4][]string{
		s.Graph.Address(s.Graph.Hosts[0]): {"h0", "s0", "s1", "s2"},
		s.Graph.Address(s.Graph.Hosts[1]): {"h1", "s2", "s1", "s0"},
	}
	o := runWith(t, s, engine.Options{TraceFlow: &flow, Capture: func(at units.Time, port topology.Port, frame []byte, dropped string) {
		var p roce.Packet
		if p.Decode(frame) != nil || ways[p.Src] == nil {
			return
		}
		for i, v := range victims {
			way, seen := ways[p.Src][v.hop:], &passages[i]
			switch link := s.Graph.PortName(port); {
			case !v.is(&p):
			case seen.at == 0 && link == way[0]+">"+way[1]:
				seen.burst, seen.dropped = burst{way[1], way[2], at}, dropped
			case at < seen.at+40*units.Microsecond && link == way[1]+">"+way[2]:
				seen.important = p.DSCP.Tag()&roce.Important != 0
			}
		}
	}})
	return o, passages
}

// congest aims a burst at each victim in turn, since each loss moves the frames after it. It returns the causes
// of the flow's timeouts, and what became of the victims.
func (c chain) congest(t *testing.T, victims []victim) (causes string, passages []passage) {
	t.Helper()
	var bursts []burst
	o, passages := c.run(t, victims, nil)
	for i := range victims {
		if passages[i].at == 0 {
			t.Fatalf("victim %d is never sent", i)
		}
		bursts = append(bursts, passages[i].burst)
		o, passages = c.run(t, victims, bursts)
	}
	expect(t, "the flow", o.Results[0].Status, outcome.Finished)
	for _, event := range o.Trace {
		if event.Kind == outcome.TimedOut {
			causes = strings.TrimSpace(causes + " " + event.Detail)
		}
		if event.Kind == outcome.Dropped && event.Detail != "buffer" {
			t.Errorf("the flow lost a frame to %q, not to congestion", event.Detail)
		}
	}
	return causes, passages
}

type causeCase struct {
	name, cause    string
	schemes, verbs string
	victims        []victim
	set            []string
}

func causeCases() []causeCase {
	ack, rnr := replyWith(roce.Syndrome.IsACK), replyWith(roce.Syndrome.IsRNR)
	nak := replyWith(func(s roce.Syndrome) bool { return s == roce.SequenceNAK })
	const both, writes = "gbn sr", "write send"
	return []causeCase{
		{"1 the last packet", "tail", both, writes, []victim{dataCopy(5, 1)}, nil},
		{"1 the last packet of a round", "tail", "gbn", writes, []victim{ordinaryLoss(2), dataCopy(5, 2)}, nil},
		{"2 its ACK", "ack", both, writes, []victim{ack}, nil},
		{"3 a NAK", "nak", both, writes, []victim{ordinaryLoss(2), nak}, nil},
		{"4 the start of a round", "first_resend", "gbn", writes, []victim{ordinaryLoss(2), dataCopy(2, 2)}, nil},
		{"4 at a later switch", "first_resend", "gbn", writes, []victim{ordinaryLoss(2), dataCopy(2, 2).atNextSwitch()}, nil},
		{"4 at an earlier switch", "first_resend", "gbn", writes, []victim{ordinaryLoss(2).atNextSwitch(), dataCopy(2, 2)}, nil},
		{"5 a selective resend", "resend", "sr", writes, []victim{ordinaryLoss(2), dataCopy(2, 2)}, nil},
		{"5 at a later switch", "resend", "sr", writes, []victim{ordinaryLoss(2), dataCopy(2, 2).atNextSwitch()}, nil},
		{"5 at an earlier switch", "resend", "sr", writes, []victim{ordinaryLoss(2).atNextSwitch(), dataCopy(2, 2)}, nil},
		{"5 of a second hole", "resend", "sr", writes, []victim{ordinaryLoss(1), ordinaryLoss(3), dataCopy(3, 2)}, nil},
		{"6 a probe", "probe", "sr", writes, []victim{ordinaryLoss(1), ordinaryLoss(3), dataCopy(5, 2)}, nil},
		{"7 the end of a window", "window", both, writes, []victim{dataCopy(99, 1)}, []string{windowed}},
		{"8 a READ request", "read_tail", both, "read", []victim{requestCopy(0)}, nil},
		{"8 the last response", "read_tail", both, "read", []victim{dataCopy(5, 1)}, nil},
		{"9 a repeated request", "read_retry", both, "read", []victim{ordinaryLoss(2), requestCopy(2)}, nil},
		{"9 its first response", "read_retry", both, "read", []victim{ordinaryLoss(2), dataCopy(2, 2)}, nil},
		{"9 at a later switch", "read_retry", both, "read", []victim{ordinaryLoss(2), dataCopy(2, 2).atNextSwitch()}, nil},
		{"9 at an earlier switch", "read_retry", both, "read", []victim{ordinaryLoss(2).atNextSwitch(), dataCopy(2, 2)}, nil},
		{"10 an RNR NAK", "rnr_nak", both, "send", []victim{rnr}, []string{"nic.receive_delay=1ms"}},
	}
}

func chainWith(verb, scheme, protection string, set ...string) chain {
	size := "6KiB"
	if slices.Contains(set, windowed) {
		size = "110KiB"
	}
	return chain{verb, size, append([]string{"recovery={name: " + scheme + ", timeout: 60ms, ack_every: 1000}", "protection=" + protection}, set...)}
}

func TestNuwaCoversEachCauseOfATimeout(t *testing.T) {
	for _, c := range causeCases() {
		for scheme := range strings.FieldsSeq(c.schemes) {
			for verb := range strings.FieldsSeq(c.verbs) {
				t.Run(c.name+"/"+scheme+"/"+verb, func(t *testing.T) {
					causes, passages := chainWith(verb, scheme, "none", c.set...).congest(t, c.victims)
					expect(t, "timeouts without protection", causes, c.cause)
					expect(t, "every victim dropped", slices.ContainsFunc(passages, func(p passage) bool { return p.dropped != "buffer" }), false)
					for _, mode := range nuwaModes {
						causes, passages = chainWith(verb, scheme, mode, c.set...).congest(t, c.victims)
						expect(t, "timeouts with "+mode, causes, "")
						for i, v := range c.victims {
							expect(t, fmt.Sprintf("%s drops victim %d", mode, i), passages[i].dropped == "buffer", v.plain)
							expect(t, fmt.Sprintf("%s marks victim %d", mode, i), passages[i].important, !v.plain)
						}
					}
				})
			}
		}
	}
}

func TestALossTableAloneMissesAResendAtAnotherSwitch(t *testing.T) {
	c := chainWith("write", "gbn", "{name: nuwa-switch, watch_psns: false}")
	causes, _ := c.congest(t, []victim{ordinaryLoss(2), dataCopy(2, 2)})
	expect(t, "timeouts at the same switch", causes, "")
	causes, _ = c.congest(t, []victim{ordinaryLoss(2).atNextSwitch(), dataCopy(2, 2)})
	expect(t, "timeouts at an earlier switch", causes, "first_resend")
}
