// Package exit ties errors to the statuses that rocelab exits with.
package exit

import (
	"context"
	"errors"
	"syscall"
)

// The statuses.
const (
	StatusDone        = 0
	StatusFailed      = 1   // a flow failed, the run stalled or an expect line was false
	StatusBadInput    = 2   // also the status of an error that has no other
	StatusLacking     = 3   // the machine lacks something
	StatusInterrupted = 130 // what a shell reports after Ctrl-C
)

// Error is an error with the status that it ends the process with.
type Error struct {
	Status int
	// Err is nil if there is nothing to print, as when passing on the status of a child process.
	Err error
}

func (e *Error) Error() string {
	if e.Err == nil {
		return ""
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Failed marks err as a run that went wrong. Like BadInput and Lacking, it returns nil for nil.
func Failed(err error) error { return with(StatusFailed, err) }

// BadInput marks err as the fault of a file or an argument.
func BadInput(err error) error { return with(StatusBadInput, err) }

// Lacking marks err as something that the machine lacks: a privilege, a program, a kernel feature or space.
func Lacking(err error) error { return with(StatusLacking, err) }

func with(status int, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Status: status, Err: err}
}

// Status returns the exit status for err. The outermost mark counts.
func Status(err error) int {
	if err == nil {
		return StatusDone
	}
	if marked, found := errors.AsType[*Error](err); found {
		return marked.Status
	}
	if errors.Is(err, context.Canceled) {
		return StatusInterrupted
	}
	for _, shortage := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM} {
		if errors.Is(err, shortage) {
			return StatusLacking
		}
	}
	return StatusBadInput
}
