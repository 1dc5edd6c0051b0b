package rules

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/rocelab/rocelab/roce"
)

func encode(p *roce.Packet) []byte {
	buf := make([]byte, 256)
	return buf[:p.Encode(buf)]
}

// Encode computes both checksums anew, so it is an independent witness.
func TestMarkCEKeepsBothChecksumsRight(t *testing.T) {
	caller := new(Caller)
	rapid.Check(t, func(t *rapid.T) {
		p := &roce.Packet{
			Tagged: rapid.Bool().Draw(t, "tagged"), Src: roce.IPv4(rapid.Uint32().Draw(t, "src")), ID: rapid.Uint16().Draw(t, "id"),
			DSCP: roce.DSCP(rapid.IntRange(0, 55).Draw(t, "dscp")), ECN: roce.ECN(rapid.IntRange(0, 3).Draw(t, "ecn")),
		}
		p.Payload = rapid.SliceOfN(rapid.Byte(), 0, 100).Draw(t, "payload")
		frame, capable := encode(p), p.ECN != roce.NotECT && p.ECN != roce.CE
		if caller.MarkCE(frame) != capable {
			t.Fatalf("MarkCE with ECN %d should return %v", p.ECN, capable)
		}
		if capable {
			p.ECN = roce.CE
		}
		if !bytes.Equal(frame, encode(p)) {
			t.Fatalf("got %x, want %x", frame, encode(p))
		}
	})
}

func TestMarkCELeavesWhatIsNotIPv4(t *testing.T) {
	caller, frame := new(Caller), encode(&roce.Packet{ECN: 2})
	frame[12], frame[13] = 0x86, 0xdd
	if before := bytes.Clone(frame); caller.MarkCE(frame) || !bytes.Equal(frame, before) {
		t.Errorf("%x became %x", before, frame)
	}
}

func TestThePauseThresholdIsTheReserveAndAShareOfWhatIsFree(t *testing.T) {
	const eighth = 1 << 13
	for free, want := range map[int64]float64{800_004: 104_096.5, 0: 4096, -800: 3996, 2e9: 250_004_096} {
		if got := PauseThreshold(4096, eighth, free); got != want {
			t.Errorf("with %d bytes free it is %v, want %v", free, got, want)
		}
	}
}
