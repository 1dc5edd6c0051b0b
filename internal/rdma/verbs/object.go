package verbs

import (
	"crypto/rand"
	"encoding/binary"
	"math"

	"golang.org/x/sys/unix"
)

// object is something that a client made, and names by a handle.
type object interface {
	base() *owned
	release()
}

// owned is what all objects have.
type owned struct {
	client *client
	handle uint32
	cookie uint64
	cost   usage
	// users counts the objects that need this one, and uses lists those that it needs.
	users int
	uses  []*owned
	// delivered counts the events that the program has taken.
	delivered eventCounts
}

func (o *owned) base() *owned { return o }

func (o *owned) use(other *owned) {
	other.users++
	o.uses = append(o.uses, other)
}

func (o *owned) stopUsing() {
	for _, other := range o.uses {
		other.users--
	}
	o.uses = nil
}

// find looks a handle up among the client's own objects.
func find[T object](c *client, handle uint32) (T, error) {
	target, found := c.objects[handle].(T)
	if !found {
		return target, unix.EINVAL
	}
	return target, nil
}

// add charges the client for an object, lets open take what the object needs, and gives it a handle.
func (c *client) add(o object, cookie uint64, cost usage, open func() error) error {
	if c.lastHandle == math.MaxUint32 {
		return refuse(unix.ENOMEM, "this device context has used up its handles")
	}
	if err := c.used.take(&cost); err != nil {
		return err
	}
	*o.base() = owned{client: c, handle: c.lastHandle + 1, cookie: cookie, cost: cost}
	if err := open(); err != nil {
		c.used.give(&cost)
		return err
	}
	c.lastHandle++
	c.objects[c.lastHandle], c.created = o, c.lastHandle
	return nil
}

func (c *client) remove(o object) {
	b := o.base()
	delete(c.objects, b.handle)
	o.release()
	b.stopUsing()
	c.async.purge(b)
	c.used.give(&b.cost)
}

func destroy(o object, _ *none) (eventCounts, error) {
	b := o.base()
	if b.users > 0 {
		return eventCounts{}, unix.EBUSY
	}
	b.client.remove(o)
	return b.delivered, nil
}

// unguessable returns a key or a queue pair's number. RoCE has nothing else to keep a stranger out.
func unguessable() uint32 {
	var number [4]byte
	_, _ = rand.Read(number[:]) // it never fails
	return binary.NativeEndian.Uint32(number[:])
}

// raise reports an asynchronous event about the object.
func (o *owned) raise(kind uint32) { o.client.async.post(notice{about: o, kind: kind}) }
