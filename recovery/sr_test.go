package recovery

import "testing"

func TestSelectiveRepeatSender(t *testing.T) {
	playSenders(t, []timeline{
		{"a NAK draws its packet, and the highest as a probe", "sr", `
			0    post 6 > 0 1 2 3 4 5?
			10   nak 2  > s2 p5?
			20   ack 6  >
			9000 wait   >`},
		{"one hole is repaired in each round trip", "sr", `
			0  post 6 > 0 1 2 3 4 5?
			10 nak 1  > s1 p5?
			20 nak 2  > s2 p5?
			30 nak 4  > s4 p5?`},
		{"the highest packet needs no probe", "sr", `
			0  post 3 > 0 1 2?
			10 nak 2  > s2?`},
		{"a hole is not resent for a repeated NAK", "sr", `
			0  post 4 > 0 1 2 3?
			10 nak 1  > s1 p3?
			20 nak 1  >`},
		{"a lost resend ends in a timeout, which goes back N", "sr", `
			0    post 4 > 0 1 2 3?
			10   nak 1  > s1 p3?
			4010 wait   > timeout R1 r2 r3?`},
		{"after a timeout, a NAK is selective again", "sr", `
			0    post 4 > 0 1 2 3?
			10   nak 1  > s1 p3?
			4010 wait   > timeout R1 r2 r3?
			4020 nak 1  > s1 p3?`},
		{"NAKs spend no retries", "sr retries=0", `
			0    post 3 > 0 1 2?
			10   nak 0  > s0 p2?
			4010 wait   > fail`},
		{"a full window holds back new data, and no repair", "sr window=3KB", `
			0  post 5 > 0 1 2?
			10 nak 0  > s0 p2?
			20 ack 3  > 3 4?`},
	})
}

func TestSelectiveRepeatReceiver(t *testing.T) {
	playReceivers(t, []timeline{
		{"packets past a hole are kept, and draw one NAK", "sr", `
			0  0 2 3? > nak 1 slow
			10 1      > ack 4`},
		{"the probe draws the next NAK, which is no news of congestion", "sr", `
			0  0 2 4 5 > nak 1 slow
			10 1       >
			10 5?      > nak 3`},
		{"new data past the next hole is news of congestion", "sr", `
			0  0 2 4 > nak 1 slow
			10 1 5   > nak 3 slow`},
		{"slow_down can be turned off", "sr slow_down=false", `
			0 1 > nak 0`},
		{"a requester names its next missing response at once, and slows down once", "sr", `
			0  read 0 2 4 > nak 1 slow
			10 read 1     > nak 3
			11 read 5     > nak 3`},
	})
}
