package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/fabric"
)

// No sound scheme gives these checks anything to find, so only this test shows that they can fail.
func TestAWrongDeliveryFailsTheRun(t *testing.T) {
	const mtu = 1024
	for _, c := range []struct {
		name, want   string
		anyOrder     bool
		at, from     int64
		length, flip int
	}{
		{name: "the next packet", at: mtu, from: mtu, length: mtu},
		{name: "a later one where any order is allowed", anyOrder: true, at: 2 * mtu, from: 2 * mtu, length: mtu},
		{name: "a later one", want: "out of order", at: 2 * mtu, from: 2 * mtu, length: mtu},
		{name: "a flipped bit", want: "wrong bytes", at: mtu, from: mtu, length: mtu, flip: 1},
		{name: "another packet's bytes", want: "wrong bytes", at: mtu, from: 2 * mtu, length: mtu},
		{name: "a short packet", want: "wrong bytes", at: mtu, from: mtu, length: mtu - 1},
		{name: "the first again", want: "twice", anyOrder: true, length: mtu},
	} {
		j := &Job{fabric: &fabric.Fabric{}, mtu: mtu, pattern: pattern()}
		f := &openFlow{job: j, anyOrder: c.anyOrder}
		f.Bytes = 4 * mtu
		payload := slices.Clone(f.payloadAt(c.from, c.length))
		payload[c.length-1] ^= byte(c.flip)
		_, _ = f.WriteAt(f.payloadAt(0, mtu), 0)
		_, _ = f.WriteAt(payload, c.at)
		if c.want == "" && j.err != nil || c.want != "" && (!errors.Is(j.err, ErrTransport) || !strings.Contains(j.err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", c.name, j.err, c.want)
		}
	}
}
