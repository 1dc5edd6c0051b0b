package loader

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
)

// ring reads a BPF ring buffer in place. The reader in cilium/ebpf would copy each record, and sleeps
// until it is woken, which costs more than the rest of a hop.
type ring struct {
	object                      *ebpf.Map
	consumerPage, producerPages []byte
	consumer, producer          *uint64
	// data is mapped twice in a row, so that no record wraps.
	data []byte
	mask uint64
	// next is where the record after the one in hand starts.
	next uint64
	_    [64]byte // the next ring is another thread's
}

func openRing(spec *ebpf.MapSpec) (*ring, error) {
	object, err := ebpf.NewMap(spec)
	if err != nil {
		return nil, err
	}
	page, size := os.Getpagesize(), int(spec.MaxEntries)
	r := &ring{object: object, mask: uint64(size - 1)}
	if r.consumerPage, err = unix.Mmap(object.FD(), 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return nil, errors.Join(err, object.Close())
	}
	if r.producerPages, err = unix.Mmap(object.FD(), int64(page), page+2*size, unix.PROT_READ, unix.MAP_SHARED); err != nil {
		return nil, errors.Join(err, unix.Munmap(r.consumerPage), object.Close())
	}
	r.consumer, r.producer = &pipeline.View[uint64](r.consumerPage, 0, 1)[0], &pipeline.View[uint64](r.producerPages, 0, 1)[0]
	r.data = r.producerPages[page:]
	return r, nil
}

// peek returns the next record and its frame, which are valid until release, or nil if none is complete.
func (r *ring) peek() (*pipeline.Record, []byte) {
	for !r.empty() {
		at := r.next & r.mask
		header := atomic.LoadUint32((*uint32)(unsafe.Pointer(&r.data[at])))
		if header&unix.BPF_RINGBUF_BUSY_BIT != 0 {
			break
		}
		r.next += (uint64(header&^unix.BPF_RINGBUF_DISCARD_BIT) + unix.BPF_RINGBUF_HDR_SZ + 7) &^ 7
		if header&unix.BPF_RINGBUF_DISCARD_BIT != 0 {
			r.release()
			continue
		}
		body := r.data[at+unix.BPF_RINGBUF_HDR_SZ:]
		found := (*pipeline.Record)(unsafe.Pointer(&body[0]))
		return found, body[unsafe.Sizeof(*found):][:found.Verdict.Length]
	}
	return nil, nil
}

func (r *ring) release() { atomic.StoreUint64(r.consumer, r.next) }

func (r *ring) empty() bool { return r.next == atomic.LoadUint64(r.producer) }

func (r *ring) close() error {
	return errors.Join(unix.Munmap(r.consumerPage), unix.Munmap(r.producerPages), r.object.Close())
}
