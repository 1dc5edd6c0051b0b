package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/spec/workload"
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
		{name: "beyond the flow", want: "expects nothing", at: 4 * mtu, from: 4 * mtu, length: mtu},
		{name: "the first again", want: "twice", anyOrder: true, length: mtu},
	} {
		conn := &connection{}
		f, e := &flow{conn: conn, end: 4}, &conn.target
		if f.Bytes = 4 * mtu; c.anyOrder {
			f.Verb, e = workload.Read, &conn.poster
		}
		e.conn, e.host = conn, &host{job: &Job{mtu: mtu, pattern: pattern()}}
		e.flows.Push(f)
		payload := slices.Clone(e.payloadAt(c.from, c.length))
		payload[c.length-1] ^= byte(c.flip)
		_, _, _ = e.check(e.payloadAt(0, mtu), 0)
		if _, isNew, err := e.check(payload, c.at); isNew != (c.want == "") || !isNew && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
