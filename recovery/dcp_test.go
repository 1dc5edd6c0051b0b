package recovery

import (
	"cmp"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/units"
)

func TestDCPSender(t *testing.T) {
	playSenders(t, []timeline{
		{"a header draws its packet and no other", "dcp", `
			0    post 4   > 0 1 2 3
			10   header 2 > s2
			11   header 0 > s0
			20   header 2 > s2
			30   ack 4    >
			9000 wait     >`},
		{"a timeout resends the oldest message whole, with a new retry number", "dcp", `
			0    post 2 2 > 0 1 2 3
			4000 wait     > timeout R0/1 r1/1`},
		{"each message has its own retry number", "dcp", `
			0    post 2 2   > 0 1 2 3
			4000 wait       > timeout R0/1 r1/1
			4010 header 1/1 > s1/1
			4011 header 3   > s3`},
		{"a header of an earlier attempt is ignored", "dcp", `
			0    post 2   > 0 1
			4000 wait     > timeout R0/1 r1/1
			4001 header 1 >`},
		{"so is one of a finished message", "dcp", `
			0  post 1 1 > 0 1
			10 ack 1    >
			11 header 0 >`},
		{"the timer runs from the oldest message's last resend", "dcp", `
			0    post 2 2 > 0 1 2 3
			3000 header 1 > s1
			3500 header 3 > s3
			7000 wait     > timeout R0/1 r1/1`},
		{"an ACK starts the timer for the next message", "dcp", `
			0    post 1 1 > 0 1
			3000 ack 1    >
			7000 wait     > timeout R1/1`},
		{"timeouts spend the retries", "dcp retries=1", `
			0    post 1 > 0
			9000 wait   > @4000 timeout R0/1 @8000 fail`},
		{"after an RNR NAK every open message goes again", "dcp", `
			0  post 2 1 > 0 1 2
			50 rewind   > R0/1 r1/1 R2/1`},
	})
}

func TestATimeoutPurgesTheResendsThatWait(t *testing.T) {
	sender, flight := resolve[Scheme](t, catalog.Recovery, "dcp").NewSender(), Flight{Sent: 1}
	sender.OnSent(0, flight, Sent{End: 1, MessageEnd: 1})
	sender.OnAck(1, flight, Ack{Reply: Reply{Kind: Header}})
	sender.OnDeadline(2, flight)
	if turn := sender.Next(flight); turn != (Turn{Role: RoundStart, Retry: 1}) {
		t.Errorf("got %+v, want the start of a round", turn)
	}
}

// In go packets of messages of three, with their retry numbers. Out comes what the tracker makes of each.
func TestDCPTrackers(t *testing.T) {
	for _, line := range []timeline{
		{"a count completes a message in any order", "counter", "0 2 4 0 1 > take take take whole"},
		{"a higher retry number starts the count again", "counter", "0 0 1 2/1 0/1 1/1 > take take take take whole"},
		{"a lower one is not counted", "counter", "0 0/1 1/1 2 2/1 > take take skip whole"},
		{"the retry number wraps", "counter", "0 0/63 1/63 2/0 0/63 0/0 1/0 > take take take skip take whole"},
		{"one message's retry leaves another's count", "counter", "0 3 4 0/1 5 > take take take whole"},
		{"a whole message takes nothing more", "counter", "0 3 4 5 3/1 > take take whole skip"},
		{"a duplicate fools a counter, so that fault is refused", "counter", "0 0 0 1 > take take whole"},
		{"it does not fool a bitmap", "bitmap", "0 0 0 1 2 > take skip take whole"},
		{"a bitmap keeps what an earlier attempt brought", "bitmap", "0 0 2 0/1 1/1 > take take skip whole"},
	} {
		t.Run(line.claim, func(t *testing.T) {
			tracker := resolve[Scheme](t, catalog.Recovery, "dcp tracking="+line.settings).NewTracker()
			play(t, line.steps, func(_ units.Time, in []string) (out []string) {
				for _, word := range in {
					text, retry, _ := strings.Cut(word, "/")
					seq := number(t, text)
					switch take, received := tracker.Count(int64(seq/3), seq, uint8(number(t, cmp.Or(retry, "0"))), 3); {
					case !take:
						out = append(out, "skip")
					case received == 3:
						out = append(out, "whole")
					default:
						out = append(out, "take")
					}
				}
				return out
			})
		})
	}
}
