package loader

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/bpf"
	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

func TestCompiledProgramsAreCurrent(t *testing.T) {
	_, err := bpf.Programs()
	must(t, err)
}

// The verifier gives up after a million instructions. Failing at half of that warns in good time.
func TestVerifierHasRoomToSpare(t *testing.T) {
	testenv.Root(t)
	for _, kind := range []Kind{XDP, TC} {
		plan := testPlan()
		plan.Live = true
		l, err := pipeline.NewLayout(plan)
		must(t, err)
		spec, err := bpf.Programs()
		must(t, err)
		must(t, configure(spec, kind, l, 0, 0))
		objects, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{Programs: ebpf.ProgramOptions{LogLevel: ebpf.LogLevelStats}})
		if err != nil {
			t.Fatal(loadError(err))
		}
		log := objects.Programs["rocelab_"+string(kind)].VerifierLog
		objects.Close()
		match := regexp.MustCompile(`processed (\d+) insns`).FindStringSubmatch(log)
		if match == nil {
			t.Fatalf("no count in the verifier's log:\n%s", log)
		}
		t.Logf("%s: the verifier walked %s instructions", kind, match[1])
		if walked, _ := strconv.Atoi(match[1]); walked > 500_000 {
			t.Errorf("%s: make more of the pipeline's functions a STAGE", kind)
		}
	}
}

func TestAHopAllocatesNothing(t *testing.T) {
	onEachDatapath(t, func(t *testing.T, kind Kind) {
		r, frame := openRig(t, kind, testPlan()), data()
		if allocations := testing.AllocsPerRun(200, func() { _, _ = r.Hop(fromH0, frame) }); allocations != 0 {
			t.Errorf("%v allocations a hop", allocations)
		}
	})
}

func TestFramesThatTheMachineLosesAreHostDrops(t *testing.T) {
	r := openRig(t, XDP, testPlan())
	k := r.Datapath.(*kernel)
	k.patience = 10 * time.Millisecond
	port := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: netnslab.FirstIfindex + fromH0}}
	attach := func(fd int) func() error {
		return func() error { return netlink.LinkSetXdpFdWithFlags(port, fd, unix.XDP_FLAGS_DRV_MODE) }
	}
	for _, step := range []struct {
		name   string
		change func() error
		want   pipeline.DropReason
	}{
		{"detached", attach(-1), pipeline.DropHost},
		{"attached again", func() error {
			k.senders[fromH0].broken, k.patience = false, virtualPatience
			return attach(k.objects.Programs[xdpProgram].FD())()
		}, 0},
		{"down", func() error { k.patience = 10 * time.Millisecond; return netlink.LinkSetDown(port) }, pipeline.DropHost},
	} {
		must(t, k.namespaces.Enter(nodeS0, step.change))
		if verdict, _ := r.present(fromH0, data()); verdict.Reason != step.want || verdict.Arrived != fromH0 {
			t.Errorf("%s: %+v", step.name, verdict)
		}
	}
}

func TestOverlongFramesAreRefusedWithTheLimit(t *testing.T) {
	plan := testPlan()
	plan.MaxFrame = longestFrame + 1
	if _, err := pipeline.Open(string(XDP), plan); err == nil || !strings.Contains(err.Error(), "limit is 16384") {
		t.Errorf("got %v", err)
	}
}

func TestProbePassesEachDatapathAndRefusesAnUnknownOne(t *testing.T) {
	onEachDatapath(t, func(t *testing.T, kind Kind) {
		if kind != Native {
			testenv.Root(t)
		}
		must(t, Probe(kind))
	})
	if err := Probe("dpdk"); err == nil || !strings.Contains(err.Error(), `unknown datapath "dpdk"`) {
		t.Errorf("got %v", err)
	}
}
