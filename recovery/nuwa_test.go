package recovery

import "testing"

func TestNuwaNICMarks(t *testing.T) {
	playSenders(t, []timeline{
		{"only the packet that nothing follows is important", "gbn + nuwa-nic", `
			0 post 2 1 2 > 0 1? 2? 3 4!?`},
		{"the end of a window is such a packet", "gbn window=3KB + nuwa-nic", `
			0  post 8 > 0 1 2!?
			10 ack 3  > 3 4 5!?`},
		{"a round has an important start, and its tail again", "gbn + nuwa-nic", `
			0  post 5 > 0 1 2 3 4!?
			10 nak 1  > R1! r2 r3 r4!?`},
		{"so has the round after a timeout", "sr + nuwa-nic", `
			0    post 3 > 0 1 2!?
			4000 wait   > timeout R0! r1 r2!?`},
		{"each selective resend and probe is important", "sr + nuwa-nic", `
			0  post 5 > 0 1 2 3 4!?
			10 nak 1  > s1! p4!?
			20 nak 3  > s3! p4!?`},
		{"in switch mode the NIC marks nothing", "gbn + nuwa-switch", `
			0  post 3 > 0 1 2?
			10 nak 1  > R1 r2?`},
	})
}

func TestNuwaNICMarksReads(t *testing.T) {
	for what, c := range map[string]struct {
		packet    Outgoing
		important bool
	}{
		"a request":                          {Outgoing{Fetch: true}, true},
		"a response":                         {Outgoing{Response: true}, false},
		"the last response owed":             {Outgoing{Response: true, Last: true, Stalls: true}, true},
		"a last response that others follow": {Outgoing{Response: true, Last: true}, false},
		"the first response to a repeat":     {Outgoing{Response: true, Role: RoundStart}, true},
		"its later ones":                     {Outgoing{Response: true, Role: Round}, false},
	} {
		if got := (nuwaMarker{}).Important(c.packet); got != c.important {
			t.Errorf("%s: important is %v", what, got)
		}
	}
}
