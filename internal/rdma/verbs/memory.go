package verbs

import (
	"math"
	"sort"

	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/nic"
)

type domain struct {
	owned
	number nic.Domain
}

func (*domain) release() {}

func (c *client) createDomain(*none) (none, error) {
	d := &domain{}
	return none{}, c.add(d, 0, usage{domains: 1}, func() (err error) {
		// A number is never used twice, so no two clients can have the same.
		if c.server.lastDomain == math.MaxUint32 {
			return refuse(unix.ENOMEM, "this host has used up its protection domains")
		}
		c.server.lastDomain++
		d.number = c.server.lastDomain
		return nil
	})
}

// region is registered memory. The program adds its pages piece by piece, and work on a missing piece fails.
type region struct {
	owned
	registered *nic.Region
	writable   bool
	pieces     []piece
	// missing counts the bytes that no piece covers yet.
	missing uint64
}

type piece struct {
	pages
	// These are offsets in the region.
	start, end uint64
}

func (c *client) createRegion(in *regionRequest) (key uint32, err error) {
	const rights = nic.LocalWrite | nic.RemoteWrite | nic.RemoteRead | nic.RemoteAtomic
	d, err := find[*domain](c, in.Domain)
	access := nic.Access(in.Access)
	switch {
	case err != nil || in.Access&^uint32(rights) != 0:
		return 0, unix.EINVAL
	case in.Length > math.MaxInt64 || in.IOVA+in.Length < in.IOVA:
		return 0, unix.EINVAL
	case access&(nic.RemoteWrite|nic.RemoteAtomic) != 0 && access&nic.LocalWrite == 0:
		return 0, refuse(unix.EINVAL, "a region that peers may change needs IBV_ACCESS_LOCAL_WRITE too")
	}
	r := &region{writable: access&nic.LocalWrite != 0, missing: in.Length}
	err = c.add(r, 0, usage{regions: 1}, func() error {
		r.use(&d.owned)
		for r.registered == nil {
			key = unguessable()
			r.registered = c.server.device.NIC.RegisterAs(key, d.number, r, in.IOVA, in.Length, access)
		}
		return nil
	})
	return key, err
}

// extend charges the client for the region's next piece, and lets open take its pages.
func (r *region) extend(length uint64, cost usage, open func() (pages, error)) error {
	if length == 0 || length > r.missing {
		return unix.EINVAL
	}
	if err := r.client.used.take(&cost); err != nil {
		return err
	}
	added, err := open()
	if err != nil {
		r.client.used.give(&cost)
		return err
	}
	start := uint64(0)
	if len(r.pieces) > 0 {
		start = r.pieces[len(r.pieces)-1].end
	}
	r.pieces, r.missing = append(r.pieces, piece{added, start, start + length}), r.missing-length
	for kind, amount := range cost {
		r.cost[kind] += amount
	}
	return nil
}

func (r *region) release() {
	r.client.server.device.NIC.Deregister(r.registered)
	for _, piece := range r.pieces {
		piece.release()
	}
}

// ReadAt and WriteAt are called by the NIC, which has checked the bounds and rights.
func (r *region) ReadAt(p []byte, offset int64) (int, error) { return r.move(p, uint64(offset), false) }

func (r *region) WriteAt(p []byte, offset int64) (int, error) { return r.move(p, uint64(offset), true) }

func (r *region) move(p []byte, offset uint64, writing bool) (done int, err error) {
	for done < len(p) {
		i := sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].end > offset })
		if i == len(r.pieces) {
			return done, unix.EFAULT
		}
		piece := &r.pieces[i]
		length := min(uint64(len(p)-done), piece.end-offset, pipeRoom)
		if err := piece.move(p[done:][:length], offset-piece.start, writing); err != nil {
			return done, err
		}
		done, offset = done+int(length), offset+length
	}
	return done, nil
}
