package runner

import (
	"context"
	"errors"
	"testing"
)

func TestCtrlCDoesNotWaitForSlowInput(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	value, err := Await(ctx, func() (int, error) {
		interrupt()
		<-t.Context().Done()
		return 1, nil
	})
	if value != 0 || !errors.Is(err, ErrInterrupted) {
		t.Errorf("got %d, %v", value, err)
	}
}
