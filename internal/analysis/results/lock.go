package results

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// A lock is a file in locksDir, because flock fails on some network file systems, and on others holds for one
// machine only. A process adds its file and then looks for others, so of two that come at once, one at least sees the other.
const locksDir = ownPrefix + "locks"

// A holder touches its file at every beat, which shows other machines that it lives.
const (
	beat  = 2 * time.Second
	lease = 30 * time.Second
)

var (
	errBusy     = errors.New("another rocelab is writing there")
	errLockLost = errors.New("its lock was removed")
)

// Lock keeps other rocelab processes from writing in a folder, until it is released or this process dies.
type Lock struct {
	dir, file string
	made      []string // folders that did not exist, outermost first
	released  chan struct{}
}

// LockFolder makes a folder if need be, and locks it. If subfolder is not empty, the lock covers all below that too.
func LockFolder(dir, subfolder string) (*Lock, error) {
	lock, err := takeLock(dir, subfolder)
	if err != nil {
		return nil, cannotWrite(dir, err)
	}
	if err := requireUncovered(dir); err != nil {
		lock.Release()
		return nil, cannotWrite(dir, err)
	}
	return lock, nil
}

// takeLock does not heed the locks of the folders above.
func takeLock(dir, subfolder string) (lock *Lock, err error) {
	// Two that come at once may both step back, and one that leaves takes the empty locksDir with it.
	const attempts, longestPause = 5, 20 * time.Millisecond
	began := time.Now()
	for range attempts {
		lock = &Lock{dir: dir, released: make(chan struct{})}
		if err = lock.announce(subfolder); err == nil {
			err = requireNoHolder(dir, func(name string) bool { return name != filepath.Base(lock.file) })
		}
		if err == nil {
			return lock, nil
		}
		lock.Release()
		if !errors.Is(err, errBusy) && !errors.Is(err, fs.ErrNotExist) || time.Since(began) > beat/2 {
			break
		}
		time.Sleep(rand.N(longestPause))
	}
	return nil, err
}

func (l *Lock) announce(subfolder string) (err error) {
	if l.made, err = makeFolders(filepath.Join(l.dir, locksDir)); err != nil {
		return err
	}
	name := fmt.Sprintf("%s.%d.%s.%x.%s", thisMachine(), os.Getpid(), startOf(os.Getpid()), rand.Uint64(), subfolder)
	l.file = filepath.Join(l.dir, locksDir, name)
	if err := os.WriteFile(l.file, nil, 0o644); err != nil {
		return err
	}
	go func() {
		for beats := time.Tick(beat); ; {
			select {
			case <-l.released:
				return
			case <-beats:
				_ = unix.UtimesNano(l.file, nil) // held tells if the file has gone
			}
		}
	}()
	return nil
}

// held fails if this process stood still for so long that another machine took it for dead.
func (l *Lock) held() error {
	if _, err := lastBeat(l.file); err != nil {
		return errLockLost
	}
	return nil
}

// Release ends the lock, and removes the folders that it made if they stayed empty. It may be called twice.
func (l *Lock) Release() {
	select {
	case <-l.released:
		return
	default:
		close(l.released)
	}
	_ = os.Remove(l.file) // a file that stays is that of a dead process soon
	_ = syscall.Rmdir(filepath.Join(l.dir, locksDir))
	for _, dir := range slices.Backward(l.made) {
		_ = syscall.Rmdir(dir)
	}
}

// requireUncovered fails if the lock of a folder above reaches dir.
func requireUncovered(dir string) error {
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	for ; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		covers := func(name string) bool { return strings.HasSuffix(name, "."+filepath.Base(path)) }
		if err := requireNoHolder(filepath.Dir(path), covers); errors.Is(err, errBusy) {
			return err
		}
	}
	return err
}

// requireUnlocked fails if one of the folders in dir is locked. It looks at many at once, since a job that was
// killed leaves a lock for each task, and each must be watched.
func requireUnlocked(dir string, folders ...string) error {
	const atOnce = 256
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, folder := range folders {
		group.Go(func() error { return requireNoHolder(filepath.Join(dir, folder), func(string) bool { return true }) })
	}
	return group.Wait()
}

// requireNoHolder fails if one of the folder's locks that counts has a living holder. It removes those of dead ones.
func requireNoHolder(dir string, counts func(name string) bool) error {
	entries, err := os.ReadDir(filepath.Join(dir, locksDir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	for _, entry := range entries {
		if !counts(entry.Name()) {
			continue
		}
		file := filepath.Join(dir, locksDir, entry.Name())
		if holderLives(file) {
			return errBusy
		}
		_ = os.Remove(file) // it keeps nobody out if it stays
	}
	return err
}

func holderLives(file string) bool {
	fields := strings.Split(filepath.Base(file), ".")
	if len(fields) < 3 || fields[0] != thisMachine() {
		return stillBeats(file)
	}
	pid, _ := strconv.Atoi(fields[1])
	if start := startOf(pid); start != "" {
		return start == fields[2]
	}
	// /proc may hide the processes of other users.
	return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

// stillBeats watches a lock of another machine until it is touched, or its lease is over.
func stillBeats(file string) bool {
	first, err := lastBeat(file)
	// The clocks of the machines may differ, so even an old lock gets the time for two beats.
	patience := min(max(lease-time.Since(first), 2*beat), lease)
	for last, began := first, time.Now(); err == nil; last, err = lastBeat(file) {
		if touched := !last.Equal(first); touched || time.Since(began) > patience {
			return touched
		}
		time.Sleep(beat / 20)
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// lastBeat opens the file, since only that makes NFS ask the server (nfs(5), close-to-open cache consistency).
func lastBeat(path string) (time.Time, error) {
	file, err := os.Open(path)
	if err != nil {
		return time.Time{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// thisMachine is the same for the processes that see the same process ids and start times.
var thisMachine = sync.OnceValue(func() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // what is missing is so for all of this machine
	host, _ := os.Hostname()
	pids, _ := os.Readlink("/proc/self/ns/pid")
	clock, _ := os.Readlink("/proc/self/ns/time")
	sum := sha256.Sum256(fmt.Append(boot, host, pids, clock))
	return fmt.Sprintf("%x", sum[:8])
})

// startOf returns when a process started, which tells it from a later one with its id. It is empty if /proc does not say.
func startOf(pid int) string {
	// These count from the end of the command's name, which may hold spaces (proc_pid_stat(5)).
	const state, threads, startTime = 0, 17, 19
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	switch {
	case len(fields) <= startTime:
		return ""
	case fields[state] == "Z" && fields[threads] == "1":
		return "ended"
	}
	return fields[startTime]
}
