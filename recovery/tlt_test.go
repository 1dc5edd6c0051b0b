package recovery

import "testing"

func TestTLTRateForm(t *testing.T) {
	playSenders(t, []timeline{
		{"the last packet of every message is important", "gbn + tlt", `
			0 post 3 2 > 0 1 2!? 3 4!?`},
		{"so is one packet in every so many", "gbn + tlt every=3", `
			0 post 8 > 0 1 2! 3 4 5! 6 7!?`},
		{"so are the first and the last of a round", "gbn window=5KB + tlt", `
			0  post 9 > 0 1 2 3 4?
			10 nak 0  > R0! r1 r2 r3 r4!?`},
		{"a selective resend and its probe count as a round", "sr window=4KB + tlt", `
			0  post 9 > 0 1 2 3?
			10 nak 0  > s0! p3!?`},
		{"selective false leaves them plain", "sr window=4KB + tlt selective=false", `
			0  post 9 > 0 1 2 3?
			10 nak 0  > s0 p3?`},
	})
}

func TestTLTWindowForm(t *testing.T) {
	playSenders(t, []timeline{
		{"the end of the first window is important, and each echo releases one more", "irn window=3KB + tlt", `
			0  post 9     > 0 1 2!
			10 ack 2      > 3 4
			11 ack 3 echo > 5!
			20 ack 5      > 6 7`},
		{"an echo with nothing to send draws the first packet unacknowledged", "irn window=3KB + tlt", `
			0  post 5     > 0 1 2!
			10 ack 2      > 3 4
			11 ack 3 echo > p3!`},
		{"a lost resend is sent again at the echo, with no timeout", "irn + tlt", `
			0  post 4        > 0 1 2 3!
			10 sack 0 1      > s0
			11 sack 0 2      >
			12 sack 0 3 echo > p0!`},
		{"the clock stops when all is acknowledged, and starts again at a tail", "irn + tlt", `
			0  post 2     > 0 1!
			10 ack 2 echo >
			20 post 3     > 2 3 4!`},
		{"with go-back-N a round starts the clock again", "gbn + tlt form=window", `
			0  post 4 > 0 1 2 3!?
			10 nak 1  > R1!? r2 r3?`},
	})
}
