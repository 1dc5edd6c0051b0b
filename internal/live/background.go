package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/base/exit"
)

// parentVariable marks the background process, which finds a socket to its parent at parentDescriptor.
const (
	parentVariable   = "ROCELAB_BACKGROUND"
	parentDescriptor = 3
)

// Respawn runs this process's command line again in the background, and waits until that process calls
// Detach or ends. Until then it shares this one's terminal, and reports its own errors.
func Respawn(ctx context.Context) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "child"), os.NewFile(uintptr(pair[1]), "parent")
	defer func() { _ = ours.Close() }()
	program, err := os.Executable()
	if err != nil {
		return errors.Join(err, theirs.Close())
	}
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), parentVariable+"=1"),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(child.Start(), theirs.Close()); err != nil {
		return fmt.Errorf("start the lab's process: %w", err)
	}
	// The child gives up when its socket closes.
	defer context.AfterFunc(ctx, func() { _ = ours.Close() })()
	if _, err := ours.Read(make([]byte, 1)); err == nil {
		return child.Process.Release()
	}
	_ = child.Wait() // its state says how it ended
	switch status := child.ProcessState.ExitCode(); {
	case ctx.Err() != nil && status != exit.StatusInterrupted:
		// It was past the point where it has this terminal to say so.
		return ctx.Err()
	case status > 0:
		return &exit.Error{Status: status}
	}
	return exit.Failed(fmt.Errorf("the lab's process ended before the lab was up (%s)", child.ProcessState))
}

// Parent is the process that waits in Respawn.
type Parent struct {
	socket *os.File
}

// FindParent returns nil unless Respawn started this process. If the parent ends before Detach, it calls gone.
func FindParent(gone func()) *Parent {
	if os.Getenv(parentVariable) == "" || unix.SetNonblock(parentDescriptor, true) != nil {
		return nil
	}
	unix.CloseOnExec(parentDescriptor)
	p := &Parent{os.NewFile(parentDescriptor, "parent")}
	go func() {
		if _, err := p.socket.Read(make([]byte, 1)); !errors.Is(err, os.ErrClosed) {
			gone()
		}
	}()
	return p
}

// Detach lets go of the terminal and all else that was inherited, sends further output to the lab's log,
// and lets the parent return.
func (p *Parent) Detach(f Folder) error {
	log, err := os.OpenFile(f.Path(logFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	for standard := range 3 {
		err = errors.Join(err, unix.Dup3(int(log.Fd()), standard, 0))
	}
	closeInherited()
	// Where each session is a scheduling group, as on most desktops, a thread's priority counts only within it.
	_ = os.WriteFile("/proc/self/autogroup", []byte(strconv.Itoa(loopNice)), 0) // the lab works without
	// Closing the socket is the last step, so that the parent's end is never taken for a failure.
	ready, dupErr := unix.FcntlInt(parentDescriptor, unix.F_DUPFD_CLOEXEC, 0)
	if err := errors.Join(err, dupErr, log.Close(), os.Chdir("/"), p.socket.Close()); err != nil {
		return err
	}
	_, err = unix.Write(ready, []byte{0})
	return errors.Join(err, unix.Close(ready))
}

// closeInherited closes what the caller's shell left open, such as a pipe whose reader waits for its end.
// Whatever this process opened itself is marked close-on-exec.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > parentDescriptor && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
