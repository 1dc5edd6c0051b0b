package explain_test

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/analysis/explain"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/study/runner"
	"github.com/rocelab/rocelab/loader"
)

const tenPackets = `
topology: {star: {hosts: 3, rate: 100Gbps, delay: 1us}}
recovery: {name: gbn, timeout: 1ms}
congestion: none
workload: [{flow: {src: h0, dst: h1, size: 10KiB}}]
`

func runWith(t *testing.T, set ...string) *results.Run {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(tenPackets), scenario.Options{Set: set})
	must(t, err)
	folder, err := results.Create(t.TempDir(), false)
	must(t, err)
	defer folder.Close()
	_, err = runner.Run(t.Context(), s, folder, runner.Options{Datapath: loader.Native})
	must(t, err)
	must(t, folder.Commit())
	run, err := results.Open(folder.Path)
	must(t, err)
	return run
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func follow(t *testing.T, run *results.Run, id int) (*explain.Story, error) {
	t.Helper()
	flows, err := run.Flows()
	must(t, err)
	return runner.Follow(t.Context(), run, flows[id], nil)
}

func TestStoriesOfKnownFaults(t *testing.T) {
	const lose3 = "{from: h0, action: drop, match: {flow: 0, packet: 3}, count: 1}"
	for name, test := range map[string]struct {
		set []string
		// want is in order, and each is a line of the outline or the end of a step's line.
		want, never []string
	}{
		"no fault": {
			want:  []string{"None of its frames was lost.", "sent packets 0-9", "accepted packets 0-9", "finished"},
			never: []string{"DROPPED", "resent", "TIMEOUT"},
		},
		"go-back-N repairs a gap": {
			set: []string{"faults=[" + lose3 + "]"},
			want: []string{
				"1 drop: 1 at h0>s0 (fault).", "7 resends: 7 needed.", "DROPPED packet 3 at h0>s0; fault: a fault of the scenario",
				"accepted packets 0-2", "discarded packets 4-9: it came past a hole", "heard NAK for packet 3",
				"resent packets 3-9, going back: needed", "accepted packets 3-9", "finished",
			},
			never: []string{"TIMEOUT", "spurious"},
		},
		"IRN resends the one packet": {
			set:   []string{"recovery={name: irn}", "faults=[" + lose3 + "]"},
			want:  []string{"1 resend: 1 needed.", "resent packet 3, to fill a hole: needed", "accepted packet 3"},
			never: []string{"discarded", "TIMEOUT"},
		},
		"the NAK is lost too": {
			set: []string{"faults=[" + lose3 + ", {from: s0, to: h0, action: drop, match: {type: nak}, count: 1}]"},
			want: []string{
				"10 resends: 7 needed, 3 spurious.", "1 timeout: 1 nak.", "DROPPED NAK for packet 3 at s0>h0; fault: a fault of the scenario",
				"cause nak: the NAK for a gap was lost", "resent packets 0-2, going back: spurious", "resent packets 3-9, going back: needed",
			},
		},
		"the resend is lost too": {
			set: []string{"faults=[" + strings.Replace(lose3, "count: 1", "count: 2", 1) + "]"},
			want: []string{
				"DROPPED packet 3 (attempt 2) at h0>s0; fault: a fault of the scenario",
				"TIMEOUT waiting for packet 3; cause first_resend: the sender went back, and the first packet that it resent was lost",
			},
		},
		"the last ACK is lost": {
			set:   []string{"faults=[{from: h1, action: drop, match: {type: ack}, count: 1}]"},
			want:  []string{"1 timeout: 1 ack.", "DROPPED ACK for packet 9 at h1>s0; fault: a fault of the scenario", "going back: spurious"},
			never: []string{"needed"},
		},
		"a late packet is taken for a lost one": {
			set:   []string{"recovery={name: irn}", "faults=[{from: h0, action: delay, by: 2us, match: {flow: 0, packet: 3}, count: 1}]"},
			want:  []string{"1 resend: 1 spurious.", "None of its frames was lost.", "resent packet 3, to fill a hole: spurious"},
			never: []string{"DROPPED"},
		},
		"the last packet is corrupted": {
			set:  []string{"faults=[{from: s0, to: h1, action: corrupt, match: {flow: 0, packet: 9}, count: 1}]"},
			want: []string{"1 timeout: 1 tail.", "DROPPED packet 9 at s0>h1; icrc: it arrived corrupted"},
		},
		"a READ loses a response": {
			set:  []string{"workload.0.flow.verb=read", "faults=[{from: s0, action: drop, match: {flow: 0, packet: 3}, count: 1}]"},
			want: []string{"sent READ request for packet 0", "fault: a fault of the scenario", "finished"},
		},
		"the link never comes back": {
			set:  []string{"recovery.retries=2", "faults=[{from: h0, action: drop}]"},
			want: []string{"with 0 B delivered.", "30 drops: 30 at h0>s0 (fault).", "3 timeouts: 2 first_resend, 1 tail.", "FAILED retry count exceeded"},
		},
		"the run stops first": {
			set:  []string{"stop=500us", "faults=[{from: h0, action: drop, match: {flow: 0, packet: 9}, count: 1}]"},
			want: []string{"was unfinished 500 us later, when the run ended, with 9.22 KB delivered."},
		},
		"it never starts": {
			set:  []string{"stop=500us", "workload.0.flow.start=1ms"},
			want: []string{"never started: the run stopped first, or what it waited for did not finish."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			story, err := follow(t, runWith(t, test.set...), 0)
			must(t, err)
			text := regexp.MustCompile(` +`).ReplaceAllString(story.Text(false), " ")
			rest := text
			for _, line := range test.want {
				var found bool
				if _, rest, found = strings.Cut(rest, line+"\n"); !found {
					t.Fatalf("no %q in its place in:\n%s", line, text)
				}
			}
			for _, word := range test.never {
				if strings.Contains(text, word) {
					t.Errorf("%q in:\n%s", word, text)
				}
			}
		})
	}
}

func TestLongStoryIsShortenedAndLosesNoCount(t *testing.T) {
	run := runWith(t, "workload.0.flow.size=2MB", "faults=[{from: h0, action: drop, probability: 2%}]")
	story, err := follow(t, run, 0)
	must(t, err)
	counts := explain.CountInSteps(story.Events)
	s := run.Summary
	if counts[outcome.Dropped] != s.Frames.Dropped || counts[outcome.Resent] != s.Retransmissions.Total || counts[outcome.TimedOut] != s.Timeouts.Total {
		t.Errorf("the steps count %v, and the summary %d drops, %d resends and %d timeouts", counts, s.Frames.Dropped, s.Retransmissions.Total, s.Timeouts.Total)
	}
	short, whole := strings.Count(story.Text(false), "\n"), strings.Count(story.Text(true), "\n")
	if short > 90 || whole < 200 || !strings.Contains(story.Text(false), "--all shows") || strings.Contains(story.Text(true), "--all shows") {
		t.Errorf("%d lines, and %d in all:\n%s", short, whole, story.Text(false))
	}
}

func TestAnotherRunsStoryIsRefused(t *testing.T) {
	run := runWith(t)
	text, err := os.ReadFile(run.ScenarioPath())
	must(t, err)
	must(t, os.WriteFile(run.ScenarioPath(), []byte(strings.Replace(string(text), "10KiB", "9KiB", 1)), 0o644))
	if _, err := follow(t, run, 0); err == nil || !strings.Contains(err.Error(), run.Summary.Digest) {
		t.Errorf("an edited scenario gave %v", err)
	}
	run.Summary.Clock = "wall"
	if _, err := follow(t, run, 0); err == nil || !strings.Contains(err.Error(), "wall clock") {
		t.Errorf("a live run gave %v", err)
	}
}

func TestWorstOrder(t *testing.T) {
	inf := results.Number(math.Inf(1))
	flows := []results.FlowRow{
		{ID: 0, Status: outcome.Finished, FCTNs: 50, IdealNs: 10, Slowdown: 5},
		{ID: 1, Status: outcome.Unfinished, StartNs: 980, FCTNs: inf, IdealNs: 10}, // only just begun
		{ID: 2, Status: outcome.Unfinished, StartNs: results.Number(math.NaN()), FCTNs: inf, IdealNs: 10},
		{ID: 3, Status: outcome.Finished, FCTNs: 900, IdealNs: 300, Slowdown: 3},
		{ID: 4, Status: outcome.Unfinished, FCTNs: inf, IdealNs: 10},
		{ID: 5, Status: outcome.Failed, FCTNs: inf, IdealNs: 10},
	}
	want := []int{5, 4, 0, 3, 1}
	for count := 1; count <= len(flows); count++ {
		var got []int
		for _, flow := range explain.Worst(flows, &results.Summary{ElapsedNs: 1000}, count) {
			got = append(got, flow.ID)
		}
		if !slices.Equal(got, want[:min(count, len(want))]) {
			t.Errorf("the worst %d are %v", count, got)
		}
	}
}
