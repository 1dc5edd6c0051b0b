package recovery

import "testing"

func TestGoBackNSender(t *testing.T) {
	playSenders(t, []timeline{
		{"only a message's last packet asks for an ACK", "gbn", `
			0    post 3 2 > 0 1 2? 3 4?
			10   ack 5    >
			9000 wait     >`},
		{"a long message asks at intervals", "gbn ack_every=3", `
			0 post 8 > 0 1 2? 3 4 5? 6 7?`},
		{"a NAK starts a round at its packet", "gbn", `
			0  post 5 > 0 1 2 3 4?
			10 nak 2  > R2 r3 r4?`},
		{"a second NAK starts no round without progress", "gbn", `
			0  post 5 > 0 1 2 3 4?
			10 nak 2  > R2 r3 r4?
			11 nak 2  >
			20 nak 3  > R3 r4?`},
		{"the ns3 style goes back on every NAK", "gbn style=ns3", `
			0  post 4 > 0 1 2 3?
			10 nak 2  > R2 r3?
			14 nak 2  > R2 r3?`},
		{"silence ends in a timeout, with no back-off", "gbn", `
			0    post 2 > 0 1?
			9000 wait   > @4000 timeout R0 r1? @8000 timeout R0 r1?`},
		{"progress restarts the timer, and new packets do not", "gbn", `
			0    post 1 1 > 0? 1?
			1000 ack 1    >
			2000 post 1   > 2?
			5000 wait     > timeout R1? r2?`},
		{"NAKs and timeouts spend the same retries", "gbn retries=2", `
			0    post 2 > 0 1?
			10   nak 0  > R0 r1?
			9000 wait   > @4010 timeout R0 r1? @8010 fail`},
		{"progress refills the retries", "gbn retries=1", `
			0     post 1 1 > 0? 1?
			4000  wait     > timeout R0? r1?
			4010  ack 1    >
			8010  wait     > timeout R1?
			12010 wait     > fail`},
		{"the end of a window asks for the ACK that opens it", "gbn window=3KB", `
			0  post 5 > 0 1 2?
			10 ack 3  > 3 4?`},
		{"going back after an RNR NAK spends no retry", "gbn retries=0", `
			0  post 2 > 0 1?
			50 rewind > R0 r1?
			60 ack 2  >`},
		{"during a round, a NAK for a later packet goes back to that packet, once", "gbn", `
			0  post 5    > 0 1 2 3 4?
			10 nak 1     > R1 r2 r3 r4?
			20 heldnak 3 > R3 r4?
			30 heldnak 3 >`},
	})
}

func TestGoBackNReceiver(t *testing.T) {
	playReceivers(t, []timeline{
		{"an ACK is sent only when asked for", "gbn", `
			0 0 1 >
			1 2?  > ack 3`},
		{"a gap draws one NAK, however long it lasts", "gbn", `
			0    0 2 3 > nak 1
			9000 4? 2  >`},
		{"packets past a gap are not kept", "gbn", `
			0  0 2 3? > nak 1
			10 1?     > ack 2`},
		{"the next gap draws its own NAK", "gbn", `
			0  1   > nak 0
			10 0 2 > nak 1`},
		{"a duplicate is acknowledged unasked", "gbn", `
			0  0 1 >
			10 0   > ack 2`},
		{"nak_interval repeats the NAK", "gbn nak_interval=4us", `
			0 1 > nak 0
			3 2 >
			4 3 > nak 0`},
		{"slow_down makes a NAK count as congestion", "gbn slow_down=true", `
			0 1 > nak 0 slow`},
	})
}
