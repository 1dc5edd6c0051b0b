package verbs

import (
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/nic"
)

// nextReceive takes the oldest receive of a ring. The NIC asks for one only when a message needs it, as
// hardware does, so a receive counts from the moment that it is posted and needs no doorbell.
func (c *client) nextReceive(r *sharedRing) (id uint64, segments []nic.Segment, found bool) {
	waiting := r.waiting()
	if waiting == 0 || c.broken {
		return 0, nil, false
	}
	shared, list := slotAt[receiveSlot](r, r.count)
	slot := *shared
	if segments, found = c.server.copySegments(list, slot.Count); !found || waiting > r.Slots {
		c.expel()
		return 0, nil, false
	}
	r.consume(1)
	return slot.ID, segments, true
}

func receiveShape(depth, segments uint32) (ringShape, error) {
	if depth > maxWork || segments > maxSegments {
		return ringShape{}, refuse(unix.EINVAL, "a receive queue has at most %d entries of %d segments", maxWork, maxSegments)
	}
	return shapeOf[receiveSlot](depth, max(segments, 1)*segmentLen), nil
}

// sharedQueue is a receive queue that several queue pairs use.
type sharedQueue struct {
	owned
	memory []byte
	ring   sharedRing
	queue  *nic.ReceiveQueue
	// limit is 0, or the number of receives below which the program wants an event.
	limit uint32
}

func (c *client) createSRQ(in *srqRequest) (ringShape, error) {
	shape, err := receiveShape(in.Depth, in.Segments)
	if err != nil {
		return shape, err
	}
	d, err := find[*domain](c, in.Domain)
	if err != nil {
		return shape, err
	}
	q := &sharedQueue{}
	return shape, c.add(q, in.Cookie, sharing(sharedQueues, shape.size()), func() (err error) {
		if q.memory, err = c.share(shape.size()); err != nil {
			return err
		}
		q.use(&d.owned)
		q.ring, q.queue = newRing(shape, q.memory), c.server.device.NIC.NewReceiveQueue(d.number)
		q.queue.OnEmpty = q.refill
		return nil
	})
}

func (q *sharedQueue) refill() {
	id, segments, found := q.client.nextReceive(&q.ring)
	if !found {
		return
	}
	if q.queue.Post(id, segments); q.ring.waiting() < q.limit {
		q.limit = 0
		q.raise(eventSRQLimitReached)
	}
}

func (q *sharedQueue) setLimit(in *srqLimit) (uint32, error) {
	if in.Change != 0 {
		if in.Limit > q.ring.Slots {
			return 0, unix.EINVAL
		}
		q.limit = in.Limit
	}
	return q.limit, nil
}

func (q *sharedQueue) release() {
	q.queue.OnEmpty = nil
	unshare(q.memory)
}
