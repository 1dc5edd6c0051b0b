package loader

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// kernel is the xdp or the tc datapath: a frame crosses a real veth, and the kernel runs the pipeline.
type kernel struct {
	state    *pipeline.State
	crossing *pipeline.Crossing
	wires    []pipeline.WireState
	ring     *ring
	verdict  pipeline.Verdict

	plan       *pipeline.Plan
	namespaces *netnslab.Lab
	objects    *ebpf.Collection
	arena      []byte
	// sockets has a packet socket for each node, and senders says which one reaches each port.
	sockets []int
	senders []sender
	address unix.RawSockaddrLinklayer

	patience time.Duration
	onReport func(pipeline.Report)
}

type sender struct {
	socket int32
	// broken says that the last frame to this port was lost.
	broken bool
}

// How long a frame may take before it counts as lost. The kernel nearly always decides within the system
// call, so this matters only on a starved machine, or when someone has detached a program.
const (
	virtualPatience = 5 * time.Second
	livePatience    = 200 * time.Millisecond
	brokenPatience  = 200 * time.Microsecond
)

// State returns the state, which is mapped from the kernel's memory and must not be used after Close.
func (k *kernel) State() *pipeline.State { return k.state }

// Hop sends the frame from the link's other end, and waits for the verdict that has its number.
func (k *kernel) Hop(port int32, frame []byte) (*pipeline.Verdict, error) {
	k.state.Hop.Sequence++
	k.crossing.Port, k.crossing.Length, k.crossing.VerdictFlags = port, uint32(len(frame)), 0
	switch errno := k.send(port, frame); errno {
	case 0:
		if k.takeVerdict(frame) || k.awaitVerdict(port, frame) {
			k.senders[port].broken = false
			return &k.verdict, nil
		}
	case unix.ENOBUFS, unix.EAGAIN, unix.ENOMEM, unix.ENETDOWN, unix.ENXIO, unix.EMSGSIZE:
		// The machine is short of memory, or someone took the interface down or away, or lowered its MTU.
	default:
		return nil, fmt.Errorf("send a frame of %d bytes to %s: %w", len(frame), k.nodeName(port), errno)
	}
	k.senders[port].broken = true
	k.verdict = pipeline.Verdict{Action: pipeline.Drop, Reason: pipeline.DropHost, Port: pipeline.NoPort, Length: uint32(len(frame)), Arrived: port}
	if lostAt := atomic.SwapInt32(&k.crossing.Port, pipeline.NoPort); lostAt != pipeline.NoPort {
		k.verdict.Arrived = lostAt
	}
	return &k.verdict, nil
}

func (k *kernel) nodeName(port int32) string { return k.plan.Nodes[k.plan.Ports[port].Node].Name }

// send never blocks, so it need not tell Go's scheduler.
func (k *kernel) send(port int32, frame []byte) unix.Errno {
	k.address.Ifindex = netnslab.FirstIfindex + (port ^ 1)
	_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(k.senders[port].socket),
		uintptr(unsafe.Pointer(unsafe.SliceData(frame))), uintptr(len(frame)), unix.MSG_DONTWAIT,
		uintptr(unsafe.Pointer(&k.address)), unix.SizeofSockaddrLinklayer)
	return errno
}

// takeVerdict reads the ring up to the verdict on the frame in hand, and replaces the frame by what crossed.
func (k *kernel) takeVerdict(frame []byte) bool {
	for {
		record, crossed := k.ring.peek()
		if record == nil {
			return false
		}
		found := record.Kind == pipeline.Decided && record.Sequence == k.state.Hop.Sequence
		if found {
			k.verdict = record.Verdict
			copy(frame[:cap(frame)], crossed)
		} else {
			k.report(record, crossed)
		}
		k.ring.release()
		if found {
			return true
		}
	}
}

func (k *kernel) awaitVerdict(port int32, frame []byte) bool {
	const spin, nap = 100 * time.Microsecond, 50 * time.Microsecond
	patience := k.patience
	if k.senders[port].broken {
		patience = brokenPatience
	}
	for start := time.Now(); ; {
		// The ring is read after the clock, so that a pause of this process cannot pass for a loss.
		waited := time.Since(start)
		if k.takeVerdict(frame) {
			return true
		}
		if waited > patience {
			return false
		}
		if waited > spin {
			_ = unix.Nanosleep(&unix.Timespec{Nsec: int64(nap)}, nil) // a signal only shortens the nap
		}
	}
}

// Close releases everything. The kernel removes the namespaces and programs shortly afterwards.
func (k *kernel) Close() error {
	// Closing a packet socket waits for an RCU grace period, and many can wait for the same one.
	var closing errgroup.Group
	closing.SetLimit(256)
	for _, socket := range k.sockets {
		closing.Go(func() error { return unix.Close(socket) })
	}
	errs := []error{closing.Wait()}
	if k.namespaces != nil {
		errs = append(errs, k.namespaces.Close())
	}
	if k.ring != nil {
		errs = append(errs, k.ring.close())
	}
	if k.arena != nil {
		errs = append(errs, unix.Munmap(k.arena))
	}
	if k.objects != nil {
		k.objects.Close()
	}
	*k = kernel{}
	return errors.Join(errs...)
}
