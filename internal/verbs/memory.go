package verbs

import (
	"math"
	"os"
	"path"
	"strconv"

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

// region is a range of a program's memory. It is reached through the descriptor that the program opened
// itself, which needs no right to trace it and cannot come to mean another process.
type region struct {
	owned
	registered *nic.Region
	start      int64
}

func (c *client) createRegion(in *regionRequest) (key uint32, err error) {
	const rights = nic.LocalWrite | nic.RemoteWrite | nic.RemoteRead | nic.RemoteAtomic
	d, err := find[*domain](c, in.Domain)
	access := nic.Access(in.Access)
	switch {
	case err != nil || in.Access&^uint32(rights) != 0:
		return 0, unix.EINVAL
	case in.Address > math.MaxInt64 || in.Length > math.MaxInt64-in.Address || in.IOVA+in.Length < in.IOVA:
		return 0, unix.EINVAL
	case access&(nic.RemoteWrite|nic.RemoteAtomic) != 0 && access&nic.LocalWrite == 0:
		return 0, refuse(unix.EINVAL, "a region that peers may change needs IBV_ACCESS_LOCAL_WRITE too")
	}
	r := &region{start: int64(in.Address)}
	err = c.add(r, 0, usage{regions: 1}, func() error {
		r.use(&d.owned)
		r.registered = c.server.device.NIC.Register(d.number, r, in.IOVA, in.Length, access)
		key = r.registered.Key()
		return nil
	})
	return key, err
}

func (r *region) release() { r.client.server.device.NIC.Deregister(r.registered) }

// ReadAt and WriteAt are called by the NIC, which has checked the bounds and rights.
func (r *region) ReadAt(p []byte, offset int64) (int, error) {
	return r.transfer(unix.Pread, p, offset)
}

func (r *region) WriteAt(p []byte, offset int64) (int, error) {
	return r.transfer(unix.Pwrite, p, offset)
}

func (r *region) transfer(call func(int, []byte, int64) (int, error), p []byte, offset int64) (int, error) {
	if n, err := call(r.client.memory, p, r.start+offset); err != nil || n != len(p) {
		return 0, unix.EFAULT
	}
	return len(p), nil
}

// isProcessMemory keeps out other files, on which a read could wait for ever.
func isProcessMemory(fd int) bool {
	var system unix.Statfs_t
	name, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	return err == nil && path.Base(name) == "mem" && unix.Fstatfs(fd, &system) == nil && system.Type == unix.PROC_SUPER_MAGIC
}
