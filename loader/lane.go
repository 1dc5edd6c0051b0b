package loader

import (
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// lane is one thread's way into the kernel. The kernel runs the pipeline within that thread's system call,
// so lanes work side by side.
type lane struct {
	lab      *kernel
	state    pipeline.State
	crossing *pipeline.Crossing
	ring     *ring
	verdict  pipeline.Verdict
	address  unix.RawSockaddrLinklayer
	_        [64]byte // the next lane is another thread's
}

// sender is how frames are sent to one port. Only the lane of that port's node uses it.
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
func (l *lane) State() *pipeline.State { return &l.state }

// Hop sends the frame from the link's other end, and waits for the verdict that has its number.
func (l *lane) Hop(port int32, frame []byte) (*pipeline.Verdict, error) {
	l.state.Hop.Sequence++
	l.crossing.Port, l.crossing.Length, l.crossing.VerdictFlags = port, uint32(len(frame)), 0
	switch errno := l.send(port, frame); errno {
	case 0:
		if l.takeVerdict(frame) || l.awaitVerdict(port, frame) {
			// Other lanes' senders share the cache line, so it is written only when it changes.
			if sender := &l.lab.senders[port]; sender.broken {
				sender.broken = false
			}
			return &l.verdict, nil
		}
	case unix.ENOBUFS, unix.EAGAIN, unix.ENOMEM, unix.ENETDOWN, unix.ENXIO, unix.EMSGSIZE:
		// The machine is short of memory, or someone took the interface down or away, or lowered its MTU.
	default:
		return nil, fmt.Errorf("send a frame of %d bytes to %s: %w", len(frame), l.nodeName(port), errno)
	}
	l.lab.senders[port].broken = true
	l.verdict = pipeline.Verdict{Action: pipeline.Drop, Reason: pipeline.DropHost, Port: pipeline.NoPort, Length: uint32(len(frame)), Arrived: port}
	if lostAt := atomic.SwapInt32(&l.crossing.Port, pipeline.NoPort); lostAt != pipeline.NoPort {
		l.verdict.Arrived = lostAt
	}
	return &l.verdict, nil
}

func (l *lane) nodeName(port int32) string { return l.lab.plan.Nodes[l.lab.plan.Ports[port].Node].Name }

// send never blocks, so it need not tell Go's scheduler.
func (l *lane) send(port int32, frame []byte) unix.Errno {
	l.address.Ifindex = netnslab.FirstIfindex + (port ^ 1)
	_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(l.lab.senders[port].socket),
		uintptr(unsafe.Pointer(unsafe.SliceData(frame))), uintptr(len(frame)), unix.MSG_DONTWAIT,
		uintptr(unsafe.Pointer(&l.address)), unix.SizeofSockaddrLinklayer)
	return errno
}

// takeVerdict reads the ring up to the verdict on the frame in hand, and replaces the frame by what crossed.
func (l *lane) takeVerdict(frame []byte) bool {
	for {
		record, crossed := l.ring.peek()
		if record == nil {
			return false
		}
		found := record.Kind == pipeline.Decided && record.Sequence == l.state.Hop.Sequence
		if found {
			l.verdict = record.Verdict
			copy(frame[:cap(frame)], crossed)
		} else {
			l.lab.report(record, crossed)
		}
		l.ring.release()
		if found {
			return true
		}
	}
}

func (l *lane) awaitVerdict(port int32, frame []byte) bool {
	const spin, nap = 100 * time.Microsecond, 50 * time.Microsecond
	patience := l.lab.patience
	if l.lab.senders[port].broken {
		patience = brokenPatience
	}
	for start := time.Now(); ; {
		// The ring is read after the clock, so that a pause of this process cannot pass for a loss.
		waited := time.Since(start)
		if l.takeVerdict(frame) {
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

// Close leaves all to the datapath.
func (l *lane) Close() error { return nil }
