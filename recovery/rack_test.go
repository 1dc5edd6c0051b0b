package recovery

import "testing"

func TestRACKSender(t *testing.T) {
	playSenders(t, []timeline{
		{"an overtaken packet is lost a quarter of a round trip later", "rack probes=false", `
			0  post 3   > 0 1 2
			12 sack 0 1 >
			15 wait     > s0`},
		{"one that comes within that time is not resent", "rack probes=false", `
			0    post 2   > 0 1
			12   sack 0 1 >
			14   ack 2    >
			9000 wait     >`},
		{"three SACKs end the wait", "rack probes=false", `
			0  post 4   > 0 1 2 3
			12 sack 0 1 >
			12 sack 0 2 >
			12 sack 0 3 > s0`},
		{"once it has seen reordering, they do not", "rack probes=false", `
			0  post 2   > 0 1
			12 sack 0 1 >
			12 ack 2    >
			20 post 4   > 2 3 4 5
			32 sack 2 3 >
			32 sack 2 4 >
			32 sack 2 5 >
			35 wait     > s2`},
		{"a needless resend widens the window", "rack probes=false", `
			0  post 2    > 0 1
			12 sack 0 1  >
			15 wait      > s0
			16 ack 2     >
			27 dsack 2 0 >
			30 post 2    > 2 3
			42 sack 2 3  >
			48 wait      > s2`},
		{"reorder_window rtt waits a whole round trip", "rack probes=false reorder_window=rtt", `
			0  post 2   > 0 1
			12 sack 0 1 >
			24 wait     > s0`},
		{"a lost resend is found by a later packet, with no timeout", "rack probes=false", `
			0  post 2   > 0 1
			12 sack 0 1 >
			15 wait     > s0
			16 post 1   > 2
			28 sack 0 2 > s0`},
		{"a probe after two round trips exposes a lost tail", "rack", `
			0  post 3   > 0 1 2
			12 ack 1    >
			36 wait     > p2
			48 sack 1 2 > s1`},
		{"there is one probe, and then the timeout", "rack", `
			0    post 2 > 0 1
			4000 wait   > @20 p1 timeout s0 s1`},
		{"a timeout resends only what is not SACKed", "rack probes=false", `
			0    post 4   > 0 1 2 3
			12   sack 0 1 >
			15   wait     > s0
			4015 wait     > timeout s0 s2 s3`},
	})
}

func TestRACKReceiver(t *testing.T) {
	playReceivers(t, []timeline{
		{"every packet is answered", "rack", `
			0 0 2 1 > ack 1 sack 1 2 ack 3`},
		{"a duplicate is reported, behind a hole or past it", "rack", `
			0  0 2 > ack 1 sack 1 2
			10 0 2 > dsack 1 0 dsack 1 2`},
	})
}
