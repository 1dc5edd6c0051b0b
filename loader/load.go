package loader

import (
	"errors"
	"fmt"
	"math/bits"
	"os"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/bpf"
	"github.com/rocelab/rocelab/internal/doctor"
	"github.com/rocelab/rocelab/internal/exit"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// The names in bpf/entry.c.
const (
	xdpProgram    = "rocelab_xdp"
	tcProgram     = "rocelab_tc"
	egressProgram = "rocelab_egress"
	arenaMap      = ".data.arena"
	ringMap       = "ring"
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

func openKernel(kind Kind, l *layout) (*Kernel, error) {
	if l.plan.MaxFrame > longestFrame {
		return nil, fmt.Errorf("frames of %d bytes are too long for the %s datapath, whose limit is %d", l.plan.MaxFrame, kind, longestFrame)
	}
	if err := doctor.Require(len(l.plan.Nodes)); err != nil {
		return nil, cannotRun(kind, err)
	}
	spec, err := bpf.Programs()
	if err != nil {
		return nil, err
	}
	k := &Kernel{patience: virtualPatience, address: unix.RawSockaddrLinklayer{Family: unix.AF_PACKET}}
	if l.plan.Live {
		k.patience = livePatience
	}
	if err = k.load(kind, spec, l); err == nil {
		err = k.connect(kind, l.plan)
	}
	if err != nil {
		return nil, errors.Join(cannotRun(kind, doctor.Explain(err)), k.Close())
	}
	return k, nil
}

// frameRoom returns the longest frame that the veths and the ring take. Whole headers are copied, so it is at least their window.
func frameRoom(plan *Plan) int { return max(plan.MaxFrame, minBuffer) }

// ringBytes keeps the ring in the CPU's cache, unless hosts may send bursts into it.
func ringBytes(plan *Plan) int {
	records := 16
	if plan.Live {
		records = 4096
	}
	return max(1<<bits.Len(uint(records*frameRoom(plan))), os.Getpagesize())
}

func (k *Kernel) load(kind Kind, spec *ebpf.CollectionSpec, l *layout) error {
	crossingOffset, wiresOffset := reserve[crossing](l, 1), reserve[Wire](l, len(l.plan.Ports))
	if err := configure(spec, kind, l, crossingOffset, wiresOffset); err != nil {
		return err
	}
	var err error
	if k.objects, err = ebpf.NewCollection(spec); err != nil {
		return loadError(err)
	}
	if k.arena, err = unix.Mmap(k.objects.Maps[arenaMap].FD(), 0, l.size(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return fmt.Errorf("map the switches' state: %w", err)
	}
	if k.ring, err = mapRing(k.objects.Maps[ringMap].FD(), ringBytes(l.plan)); err != nil {
		return fmt.Errorf("map the ring buffer: %w", err)
	}
	k.state = l.build(k.arena)
	k.crossing, k.wires = &view[crossing](k.arena, crossingOffset, 1)[0], view[Wire](k.arena, wiresOffset, len(l.plan.Ports))
	k.crossing.port = NoPort
	for i, port := range l.plan.Ports {
		if port.Unshaped {
			k.wires[i].flags |= wireUnshaped
		}
		if port.Outside {
			k.wires[i].flags |= wireOutside
		}
	}
	return nil
}

// loadError shows the end of the verifier's log, where the refused instruction and its line of C are.
func loadError(err error) error {
	if refusal, ok := errors.AsType[*ebpf.VerifierError](err); ok && len(refusal.Log) > 0 {
		return fmt.Errorf("the kernel's verifier refuses the pipeline: %-30v", refusal) //nolint:errorlint // only this verb prints the log's last lines
	}
	return fmt.Errorf("load the pipeline: %w", err)
}

// configure sizes the maps, sets the programs' constants and leaves out the programs that are not needed.
func configure(spec *ebpf.CollectionSpec, kind Kind, l *layout, crossingOffset, wiresOffset uint32) error {
	arena := spec.Maps[arenaMap]
	arena.ValueSize, arena.Flags, arena.Contents, arena.Key, arena.Value = uint32(l.size()), unix.BPF_F_MMAPABLE, nil, nil, nil
	delete(spec.Variables, "arena")
	spec.Maps[ringMap].MaxEntries = uint32(ringBytes(l.plan))

	delete(spec.Programs, map[Kind]string{XDP: tcProgram, TC: xdpProgram}[kind])
	live := uint32(1)
	if !l.plan.Live {
		live = 0
		delete(spec.Programs, egressProgram)
	}
	errs := []error{spec.Variables["arena_mask"].Set(uint64(l.mask()))}
	for name, value := range map[string]uint32{
		"first_ifindex": netnslab.FirstIfindex, "port_count": uint32(len(l.plan.Ports)), "max_frame": uint32(frameRoom(l.plan)),
		"crossing_offset": crossingOffset, "wires_offset": wiresOffset, "live": live, "ring_bytes": uint32(ringBytes(l.plan)),
	} {
		errs = append(errs, spec.Variables[name].Set(value))
	}
	return errors.Join(errs...)
}
