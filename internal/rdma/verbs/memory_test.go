package verbs

import (
	"bytes"
	"errors"
	"math"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/nic"
)

func (p *program) newRegion(length uint64) (handle, key uint32) {
	handle = p.ask(verbCreateRegion, 0, regionRequest{Length: length, Domain: p.domain, Access: uint32(allRights)}, &key)
	return handle, key
}

// reserve asks for a slot as the library does.
func (p *program) reserve(region uint32, memory []byte) (slot pinSlot) {
	if len(p.served.tables) == 0 {
		ring, _, err := newUring()
		if err != nil {
			testenv.Lacks(p.t, "needs io_uring")
		}
		p.t.Cleanup(func() { closeFD(ring) })
		p.ask(verbAddTable, 0, int32(ring), nil)
	}
	p.ask(verbPinPages, region, pagesRequest{uint64(uintptr(unsafe.Pointer(&memory[0]))), uint64(len(memory))}, &slot)
	return slot
}

func (p *program) pin(region uint32, memory []byte) {
	slot := p.reserve(region, memory)
	table := pinTable{ring: int(slot.Ring)}
	must(p.t, table.set(uint16(slot.Index), &unix.Iovec{Base: &memory[0], Len: uint64(len(memory))}))
}

func TestWorkCrossesThePiecesOfARegionWithoutAllocating(t *testing.T) {
	n := newNetwork(t)
	own, peer := connect(n.start(firstHost), n.start(secondHost))
	file, err := os.Create(t.TempDir() + "/file")
	must(t, err)
	defer file.Close()
	must(t, file.Truncate(8000))
	handle, key := peer.newRegion(100)
	peer.pin(handle, peer.memory[1000:1030])
	_, err = peer.call(encode(verbShareFile, handle, pagesRequest{Start: 5000, Length: 30}), nil, int(file.Fd()))
	must(t, err)
	peer.pin(handle, peer.memory[500:540])
	for i := range 100 {
		own.memory[i] = byte(1 + i)
	}
	sent := bytes.Clone(own.memory[:100])
	own.post(nic.Write, own.key, key)
	own.wantCompletion(nic.Success)

	wantMemory, wantFile := make([]byte, memoryLen), make([]byte, 8000)
	copy(wantMemory[1000:], sent[:30])
	copy(wantFile[5000:], sent[30:60])
	copy(wantMemory[500:], sent[60:])
	if written, _ := os.ReadFile(file.Name()); !bytes.Equal(written, wantFile) || !bytes.Equal(peer.memory, wantMemory) {
		t.Error("the WRITE is not in the three pieces alone")
	}
	clear(own.memory)
	own.post(nic.Read, own.key, key)
	if own.wantCompletion(nic.Success); !bytes.Equal(own.memory[:100], sent) {
		t.Errorf("the READ gave %v", own.memory[:100])
	}
	r := peer.served.objects[handle].(*region)
	if count := testing.AllocsPerRun(10, func() { _, _ = r.WriteAt(sent, 0); _, _ = r.ReadAt(sent, 0) }); count != 0 {
		t.Errorf("%v allocations", count)
	}

	must(t, file.Truncate(0))
	own.post(nic.Write, own.key, key)
	own.wantCompletion(nic.RemoteAccessError)
}

func TestASlotKeepsNothingOfItsLastRegionOrOfAFailedCopy(t *testing.T) {
	n := newNetwork(t)
	own, peer := connect(n.start(firstHost), n.start(secondHost))
	old, _ := peer.newRegion(memoryLen)
	peer.pin(old, peer.memory)
	peer.ask(verbDestroy, old, none{}, nil)
	unfilled, key := peer.newRegion(memoryLen)
	peer.reserve(unfilled, peer.memory)
	own.memory[0] = 1
	own.post(nic.Write, own.key, key)
	if own.wantCompletion(nic.RemoteAccessError); peer.memory[0] != 0 {
		t.Error("the old region's page was written")
	}

	own, peer = connect(own.program, peer.program)
	sound, key := peer.newRegion(memoryLen)
	peer.pin(sound, peer.memory)
	own.memory[0] = 2
	own.post(nic.Write, own.key, key)
	if own.wantCompletion(nic.Success); peer.memory[0] != 2 {
		t.Errorf("the next WRITE left %d", peer.memory[0])
	}
}

func TestAProgramCanOnlyFillTheSlotsOfItsTable(t *testing.T) {
	const unregisterFiles, nothing = 3, 0
	withBystanders(t, func(n *network, _ *program) {
		own, peer := connect(n.start(firstHost), n.start(secondHost))
		handle, key := peer.newRegion(memoryLen)
		peer.pin(handle, peer.memory)
		table := peer.served.tables[0]
		for _, unfit := range []int32{table.theirs, int32(peer.socket), -1} {
			if _, err := peer.call(encode(verbAddTable, 0, unfit), nil); err == nil || len(peer.served.tables) != 1 {
				t.Errorf("descriptor %d became a table", unfit)
			}
		}
		if err := table.register(unregisterFiles, nil, 0); !errors.Is(err, unix.EACCES) {
			t.Errorf("changing the ring's files: %v", err)
		}
		if table.run(&uringSubmission{operation: nothing, flags: fixedFile}) == nil {
			t.Error("the ring ran something that is no copy")
		}
		// The server is now out of step with the ring, as if the program had used it.
		table.submitted--
		if own.post(nic.Write, own.key, key); peer.isServed() {
			t.Error("the program is still served")
		}
	})
}

func TestBadPiecesAreRefusedAndChangeNothing(t *testing.T) {
	p := newNetwork(t).start(firstHost)
	small, _ := p.newRegion(100)
	huge, _ := p.newRegion(math.MaxInt64)
	readOnly, err := os.Open("memory_test.go")
	must(t, err)
	defer readOnly.Close()
	file, before := []int{int(readOnly.Fd())}, p.served.used
	for name, c := range map[string]struct {
		request []byte
		fds     []int
		want    unix.Errno
	}{
		"an empty piece":       {encode(verbPinPages, small, pagesRequest{}), nil, unix.EINVAL},
		"more than the region": {encode(verbPinPages, small, pagesRequest{Length: 101}), nil, unix.EINVAL},
		"more than a slot":     {encode(verbPinPages, huge, pagesRequest{Length: mostPinned + 1}), nil, unix.EINVAL},
		"no table":             {encode(verbPinPages, small, pagesRequest{Length: 1}), nil, unix.ENOSPC},
		"no file":              {encode(verbShareFile, small, pagesRequest{Length: 1}), nil, unix.EBADF},
		"a socket":             {encode(verbShareFile, small, pagesRequest{Length: 1}), []int{p.socket}, unix.EBADF},
		"a read-only file":     {encode(verbShareFile, small, pagesRequest{Length: 1}), file, unix.EACCES},
		"a length that wraps":  {encode(verbShareFile, huge, pagesRequest{Start: 1, Length: math.MaxInt64}), file, unix.EINVAL},
	} {
		if _, err := p.call(c.request, nil, c.fds...); !errors.Is(err, c.want) || p.served.used != before {
			t.Errorf("%s: %v, want %v; charged %v, and before %v", name, err, c.want, p.served.used, before)
		}
	}
}
