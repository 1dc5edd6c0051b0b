package loader

import (
	"errors"
	"fmt"
	"math/bits"
	"os"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/bpf"
	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/base/machine"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// The names in bpf/entry.c.
const (
	xdpProgram    = "rocelab_xdp"
	tcProgram     = "rocelab_tc"
	egressProgram = "rocelab_egress"
	arenaMap      = ".data.arena"
	ringsMap      = "rings"
)

const (
	ethernetHeader = 14
	// longestFrame leaves room for a payload of 9000 bytes with every header and trailer.
	longestFrame = 16 << 10
)

// machineError is an ErrMachine that says only its own cause.
type machineError struct{ error }

func (e machineError) Unwrap() []error { return []error{ErrMachine, e.error} }

func cannotRun(kind Kind, cause error) error {
	return exit.Lacking(machineError{fmt.Errorf("the %s datapath cannot run: %w", kind, cause)})
}

func openKernel(kind Kind, l *pipeline.Layout) (pipeline.Datapath, error) {
	if l.Plan.MaxFrame > longestFrame {
		return nil, fmt.Errorf("frames of %d bytes are too long for the %s datapath, whose limit is %d", l.Plan.MaxFrame, kind, longestFrame)
	}
	if err := machine.Require(len(l.Plan.Nodes)); err != nil {
		return nil, cannotRun(kind, err)
	}
	spec, err := bpf.Programs()
	if err != nil {
		return nil, err
	}
	k := &kernel{plan: l.Plan, patience: virtualPatience}
	if l.Plan.Live {
		k.patience = livePatience
	}
	if err = k.load(kind, spec, l); err == nil {
		err = k.connect(kind, l.Plan)
	}
	if err != nil {
		return nil, errors.Join(cannotRun(kind, machine.Explain(err)), k.Close())
	}
	return k, nil
}

// frameRoom returns the longest frame that the veths and the ring take. Whole headers are copied, so it is at least their window.
func frameRoom(plan *pipeline.Plan) int { return max(plan.MaxFrame, minBuffer) }

// ringBytes keeps the ring in the CPU's cache, unless hosts may send bursts into it.
func ringBytes(plan *pipeline.Plan) int {
	records := 16
	if plan.Live {
		records = 4096
	}
	return max(1<<bits.Len(uint(records*frameRoom(plan))), os.Getpagesize())
}

func (k *kernel) load(kind Kind, spec *ebpf.CollectionSpec, l *pipeline.Layout) error {
	crossingOffset, wiresOffset := l.ReserveKernel()
	if err := configure(spec, kind, l, crossingOffset, wiresOffset); err != nil {
		return err
	}
	var err error
	if k.objects, err = ebpf.NewCollection(spec); err != nil {
		return loadError(err)
	}
	if k.arena, err = unix.Mmap(k.objects.Maps[arenaMap].FD(), 0, l.Size(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return fmt.Errorf("map the switches' state: %w", err)
	}
	crossings := pipeline.View[pipeline.Crossing](k.arena, crossingOffset, l.Plan.Lanes())
	if err := k.openLanes(l.Build(k.arena), crossings, spec.Maps[ringsMap].InnerMap); err != nil {
		return fmt.Errorf("make the ring buffers: %w", err)
	}
	k.wires = pipeline.View[pipeline.WireState](k.arena, wiresOffset, len(l.Plan.Ports))
	for i, port := range l.Plan.Ports {
		if port.Unshaped {
			k.wires[i].Flags |= pipeline.WireUnshaped
		}
		if port.Outside {
			k.wires[i].Flags |= pipeline.WireOutside
		}
	}
	return nil
}

func (k *kernel) openLanes(state *pipeline.State, crossings []pipeline.Crossing, ringSpec *ebpf.MapSpec) error {
	var numbers, rings []uint32
	for i := range crossings {
		ring, err := openRing(ringSpec)
		if err != nil {
			return err
		}
		l := &lane{lab: k, state: *state, crossing: &crossings[i], ring: ring, address: unix.RawSockaddrLinklayer{Family: unix.AF_PACKET}}
		l.state.Hop, l.crossing.Port = &l.crossing.Hop, pipeline.NoPort
		k.lanes, numbers, rings = append(k.lanes, l), append(numbers, uint32(i)), append(rings, uint32(ring.object.FD()))
	}
	k.lane = k.lanes[0]
	_, err := k.objects.Maps[ringsMap].BatchUpdate(numbers, rings, nil)
	return err
}

// loadError shows the end of the verifier's log, where the refused instruction and its line of C are.
func loadError(err error) error {
	if refusal, ok := errors.AsType[*ebpf.VerifierError](err); ok && len(refusal.Log) > 0 {
		return fmt.Errorf("the kernel's verifier refuses the pipeline: %-30v", refusal) //nolint:errorlint // only this verb prints the log's last lines
	}
	return fmt.Errorf("load the pipeline: %w", err)
}

// configure sizes the maps, sets the programs' constants and leaves out the programs that are not needed.
func configure(spec *ebpf.CollectionSpec, kind Kind, l *pipeline.Layout, crossingOffset, wiresOffset uint32) error {
	arena := spec.Maps[arenaMap]
	arena.ValueSize, arena.Flags, arena.Contents, arena.Key, arena.Value = uint32(l.Size()), unix.BPF_F_MMAPABLE, nil, nil, nil
	delete(spec.Variables, "arena")
	rings := spec.Maps[ringsMap]
	rings.MaxEntries, rings.InnerMap.MaxEntries = uint32(l.Plan.Lanes()), uint32(ringBytes(l.Plan))

	delete(spec.Programs, map[Kind]string{XDP: tcProgram, TC: xdpProgram}[kind])
	live := uint32(1)
	if !l.Plan.Live {
		live = 0
		delete(spec.Programs, egressProgram)
	}
	errs := []error{spec.Variables["arena_mask"].Set(uint64(l.Mask()))}
	for name, value := range map[string]uint32{
		"first_ifindex": netnslab.FirstIfindex, "port_count": uint32(len(l.Plan.Ports)), "max_frame": uint32(frameRoom(l.Plan)),
		"crossing_offset": crossingOffset, "wires_offset": wiresOffset, "live": live, "ring_bytes": uint32(ringBytes(l.Plan)),
	} {
		errs = append(errs, spec.Variables[name].Set(value))
	}
	return errors.Join(errs...)
}
