package tests

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/base/testenv"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// bareLoop is the least that a hop through XDP can cost: a send, a program that copies the frame
// to a ring buffer, and a read of the ring. It shares no code with the datapath.
type bareLoop struct {
	sockets            []int // by port
	consumer, producer *uint64
	data               []byte
}

const (
	bareRing              = 32 << 10
	dataLength, ackLength = 1082, 62
)

func bareProgram(ring *ebpf.Map) (*ebpf.Program, error) {
	const xdpDrop = 1
	return ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.XDP, License: "Dual MIT/GPL", Instructions: asm.Instructions{
		asm.Mov.Reg(asm.R6, asm.R1),
		asm.FnXdpGetBuffLen.Call(),
		asm.JLT.Imm(asm.R0, ackLength, "done"),
		asm.JGT.Imm(asm.R0, dataLength, "done"),
		asm.Mov.Reg(asm.R7, asm.R0),
		asm.LoadMapPtr(asm.R1, ring.FD()), asm.Mov.Imm(asm.R2, dataLength), asm.Mov.Imm(asm.R3, 0),
		asm.FnRingbufReserve.Call(),
		asm.JEq.Imm(asm.R0, 0, "done"),
		asm.Mov.Reg(asm.R8, asm.R0),
		asm.Mov.Reg(asm.R1, asm.R6), asm.Mov.Imm(asm.R2, 0), asm.Mov.Reg(asm.R3, asm.R8), asm.Mov.Reg(asm.R4, asm.R7),
		asm.FnXdpLoadBytes.Call(),
		asm.Mov.Reg(asm.R1, asm.R8), asm.Mov.Imm(asm.R2, unix.BPF_RB_NO_WAKEUP),
		asm.FnRingbufSubmit.Call(),
		asm.Mov.Imm(asm.R0, xdpDrop).WithSymbol("done"),
		asm.Return(),
	}})
}

// newBareLoop builds a leaf-spine of 128 hosts, 8 leaves and 8 spines.
func newBareLoop(b *testing.B) *bareLoop {
	var links []netnslab.Link
	for host := range 128 {
		links = append(links, netnslab.Link{A: host, B: 128 + host/16})
	}
	for i := range 64 {
		links = append(links, netnslab.Link{A: 128 + i/8, B: 136 + i%8})
	}
	lab, err := netnslab.Build(make([]string, 144), links, 1500)
	noError(b, err)
	ring, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.RingBuf, MaxEntries: bareRing})
	noError(b, err)
	program, err := bareProgram(ring)
	noError(b, err)
	page := os.Getpagesize()
	consumer, err := unix.Mmap(ring.FD(), 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	noError(b, err)
	producer, err := unix.Mmap(ring.FD(), int64(page), page+2*bareRing, unix.PROT_READ, unix.MAP_SHARED)
	noError(b, err)

	loop := &bareLoop{consumer: (*uint64)(unsafe.Pointer(&consumer[0])), producer: (*uint64)(unsafe.Pointer(&producer[0])), data: producer[page:]}
	socketOf := map[int]int{}
	b.Cleanup(func() {
		var closing errgroup.Group
		for _, socket := range socketOf {
			closing.Go(func() error { return unix.Close(socket) })
		}
		noError(b, errors.Join(closing.Wait(), lab.Close(), unix.Munmap(consumer), unix.Munmap(producer), program.Close(), ring.Close()))
	})
	for port := range 2 * len(links) {
		node := []int{links[port/2].A, links[port/2].B}[port%2]
		noError(b, lab.Enter(node, func() (err error) {
			if _, open := socketOf[node]; !open {
				if socketOf[node], err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0); err == nil {
					err = unix.SetsockoptInt(socketOf[node], unix.SOL_PACKET, unix.PACKET_QDISC_BYPASS, 1)
				}
			}
			device := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: netnslab.FirstIfindex + port}}
			return errors.Join(err, netlink.LinkSetXdpFdWithFlags(device, program.FD(), unix.XDP_FLAGS_DRV_MODE))
		}))
		loop.sockets = append(loop.sockets, socketOf[node])
	}
	return loop
}

// nanosPerHop sends data packets and ACKs in turn, over all ports.
func (l *bareLoop) nanosPerHop(b *testing.B, hops int) float64 {
	const stride, recordLength = 37, (unix.BPF_RINGBUF_HDR_SZ + dataLength + 7) &^ 7
	frame, address, start := make([]byte, dataLength), unix.RawSockaddrLinklayer{Family: unix.AF_PACKET}, time.Now()
	for hop := range hops {
		port, length := hop*stride%len(l.sockets), []int{dataLength, ackLength}[hop/len(l.sockets)%2^hop%2]
		address.Ifindex = int32(netnslab.FirstIfindex + port)
		_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(l.sockets[port]), uintptr(unsafe.Pointer(&frame[0])), uintptr(length),
			0, uintptr(unsafe.Pointer(&address)), unix.SizeofSockaddrLinklayer)
		for at := *l.consumer; errno != 0 || atomic.LoadUint64(l.producer) == at; {
			if errno != 0 || time.Since(start) > 10*time.Minute {
				b.Fatalf("the bare loop lost a frame (%v)", errno)
			}
		}
		copy(frame[:length], l.data[*l.consumer%bareRing+unix.BPF_RINGBUF_HDR_SZ:])
		atomic.AddUint64(l.consumer, recordLength)
	}
	return float64(time.Since(start)) / float64(hops)
}

// BenchmarkRunBesideBareLoop times the whole process of ConWeave's 128-host run on each kernel datapath,
// with the bare loop before and after it.
func BenchmarkRunBesideBareLoop(b *testing.B) {
	testenv.Root(b)
	config := testenv.Shared(b, "ns3/storage-50-irn/config.txt")
	for _, datapath := range []string{"xdp", "tc"} {
		b.Run(datapath, func(b *testing.B) {
			const bareHops = 1_000_000
			bare := newBareLoop(b)
			binDir(b)
			for b.Loop() {
				before, start := bare.nanosPerHop(b, bareHops), time.Now()
				run := rocelab(b, "run", config, "--datapath", datapath, "--json", "--out", filepath.Join(b.TempDir(), "out"))
				var summary struct{ Frames struct{ Hops float64 } }
				noError(b, json.Unmarshal([]byte(succeed(b, run)), &summary))
				ours := float64(time.Since(start)) / summary.Frames.Hops
				floor := (before + bare.nanosPerHop(b, bareHops)) / 2
				b.ReportMetric(ours, "ns/hop")
				b.ReportMetric(floor, "bare-ns/hop")
				b.ReportMetric(ours/floor, "x-bare")
				b.ReportMetric(float64(run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1000, "peak-MB")
			}
		})
	}
}

// BenchmarkStartAndExit times the whole process of a run with one packet.
func BenchmarkStartAndExit(b *testing.B) {
	testenv.Root(b)
	for _, c := range []struct{ name, topology string }{
		{"128-hosts", "leaf_spine: {leaves: 8, spines: 8, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}"},
		{"1024-hosts", "fat_tree: {k: 16, rate: 100Gbps, delay: 1us}"},
	} {
		for _, datapath := range []string{"xdp", "tc"} {
			b.Run(c.name+"/"+datapath, func(b *testing.B) {
				file := scenarioFile(b, "topology: {"+c.topology+"}\nworkload: [{flow: {src: h0, dst: h127, size: 1KB}}]\n")
				binDir(b)
				for b.Loop() {
					succeed(b, rocelab(b, "run", file, "--datapath", datapath, "--out", filepath.Join(b.TempDir(), "out")))
				}
			})
		}
	}
}
