package recovery

import "testing"

func TestIRNSender(t *testing.T) {
	playSenders(t, []timeline{
		{"the window is one BDP, and SACKs do not open it", "irn", `
			0  post 12  > 0 1 2 3 4 5 6 7 8 9
			10 sack 0 1 > s0
			11 sack 0 2 >
			20 ack 3    > 10 11`},
		{"every hole below a SACK is resent, once", "irn", `
			0  post 7   > 0 1 2 3 4 5 6
			10 sack 1 2 > s1
			11 sack 1 5 > s3 s4
			12 sack 1 6 >`},
		{"a lost resend waits for the timer", "irn", `
			0   post 6   > 0 1 2 3 4 5
			10  sack 1 2 > s1
			20  sack 1 3 >
			330 wait     > timeout s1`},
		{"with three packets in flight the timeout is short", "irn", `
			0   post 3 > 0 1 2
			100 wait   > timeout s0`},
		{"with four it is long", "irn", `
			0   post 4 > 0 1 2 3
			320 wait   > timeout s0`},
		{"after a timeout, each ACK that stops short shows the next loss", "irn", `
			0    post 3 > 0 1 2
			100  wait   > timeout s0
			110  ack 1  > s1
			120  ack 3  >
			9000 wait   >`},
		{"recovery ends past the packets sent before it, and may then start again", "irn", `
			0  post 3   > 0 1 2
			10 sack 0 2 > s0 s1
			11 post 2   > 3 4
			20 ack 3    >
			21 sack 3 4 > s3`},
		{"timeouts spend the retries", "irn retries=1", `
			0   post 1 > 0
			900 wait   > @100 timeout s0 @200 fail`},
		{"the ns3 style also resends what is still in flight", "irn style=ns3", `
			0  post 6   > 0 1 2 3 4 5
			10 sack 1 2 > R1 r3 r4 r5`},
	})
}

func TestIRNReceiver(t *testing.T) {
	playReceivers(t, []timeline{
		{"every packet is answered, with a SACK if it is past a hole", "irn", `
			0  0 2 3 > ack 1 sack 1 2 sack 1 3
			10 1     > ack 4
			11 1     > ack 4`},
		{"slow_down makes each SACK count as congestion", "irn slow_down=true", `
			0 1 2 0 > sack 0 1 slow sack 0 2 slow ack 3`},
		{"the ns3 style keeps to NAKs while a hole is left", "irn style=ns3", `
			0  1 3 > sack 0 1 sack 0 3
			10 0   > sack 2 0`},
	})
}
