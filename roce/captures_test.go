package roce

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// capturedFrames returns the frames to UDP port 4791 of the files that match.
func capturedFrames(t testing.TB, pattern string) [][]byte {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	var frames [][]byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		reader, err := pcapgo.NewReader(bytes.NewReader(content))
		for err == nil {
			var frame []byte
			frame, _, err = reader.ReadPacketData()
			if udp, isUDP := parse(frame).Layer(layers.LayerTypeUDP).(*layers.UDP); isUDP && udp.DstPort == Port {
				frames = append(frames, frame)
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Fatalf("%s: %v", path, err)
		}
	}
	return frames
}

func parse(frame []byte) gopacket.Packet {
	return gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Default)
}

func layerOf(t testing.TB, frame []byte) *Layer {
	t.Helper()
	layer, found := parse(frame).Layer(LayerTypeRoCE).(*Layer)
	if !found {
		t.Fatalf("no RoCE layer in %v", parse(frame))
	}
	return layer
}

// hardwareFrames returns 105 frames of one NIC, and a ConnectX-4's CNP.
func hardwareFrames(t *testing.T) [][]byte {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, "data/pcap/cx4lx_cnp.hex"))
	if err != nil {
		t.Fatal(err)
	}
	cnp, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	return append(capturedFrames(t, testenv.Shared(t, "data/pcap/*.pcap")), cnp)
}

// checkCaptured checks that each frame is valid, and that both encoders write it again byte for byte.
func checkCaptured(t *testing.T, frames [][]byte, want int) {
	t.Helper()
	if len(frames) != want {
		t.Errorf("found %d RoCE frames, want %d", len(frames), want)
	}
	for i, frame := range frames {
		layer := layerOf(t, frame)
		if !CheckICRC(frame) || !layer.CheckICRC() {
			t.Fatalf("frame %d has a bad ICRC: %x", i, frame)
		}
		// Some hardware sets reserved bits here, which the ICRC does not cover and the encoders leave clear.
		layer.wire[4] &= 0xc0
		frame[bytes.Index(frame, layer.udp.Contents)+udpLen+4] &= 0xc0
		rebuilt := &Layer{Transport: layer.Transport}
		rebuilt.SetOuterLayers(layer.network, layer.udp)
		if got := serialise(t, rebuilt); !bytes.Equal(got, layer.wire) {
			t.Fatalf("frame %d serialises as\n%x, was\n%x", i, got, layer.wire)
		}
		if _, isIPv6 := layer.network.(*layers.IPv6); isIPv6 {
			continue
		}
		var packet Packet
		if err := packet.Decode(frame); err != nil {
			t.Fatalf("frame %d: %v", i, err)
		}
		if got := encode(&packet); !bytes.Equal(got[:len(frame)], frame) {
			t.Fatalf("frame %d encodes as\n%x, was\n%x", i, got, frame)
		}
	}
}

func TestFixturesAreValidAndEncodeAgain(t *testing.T) {
	checkCaptured(t, capturedFrames(t, "testdata/*.pcap"), 32+7+12+10+4)
}

func TestEverySoftRoCEFrameIsValidAndEncodesAgain(t *testing.T) {
	checkCaptured(t, capturedFrames(t, testenv.Shared(t, "captures/*.pcap")), 1024)
}

func TestEveryHardwareFrameIsValidAndEncodesAgain(t *testing.T) {
	checkCaptured(t, hardwareFrames(t), 106)
}

func TestHeadersOfSoftRoCEHaveTheValuesThatItsProgramChose(t *testing.T) {
	frames := capturedFrames(t, "testdata/probe_ops.pcap")
	bth := func(opcode Opcode, qp uint32, psn PSN, pad uint8, ackRequest bool) BTH {
		return BTH{Opcode: opcode, PKey: DefaultPKey, DestQP: qp, PSN: psn, Pad: pad, AckRequest: ackRequest}
	}
	const buffer, key = 0x5575ec3dd000, 0x166d
	for number, want := range map[int]Transport{
		1:  {BTH: bth(ReadRequest, 35, 0x1000, 0, true), RETH: RETH{buffer, key, 2501}, Payload: []byte{}},
		7:  {BTH: bth(FetchAdd, 35, 0x1004, 0, true), Atomic: AtomicETH{buffer + 8, key, 0x102, 0}, Payload: []byte{}},
		8:  {BTH: bth(AtomicAcknowledge, 36, 0x1004, 0, false), AETH: AETH{ACK, 3}, Original: 0xf0f1f2f3f4f5f6f7, Payload: []byte{}},
		21: {BTH: bth(SendLastImmediate, 35, 0x100c, 1, true), Immediate: 0x11223344, Payload: layerOf(t, frames[20]).Payload[:3]},
	} {
		if diff := cmp.Diff(want, layerOf(t, frames[number-1]).Transport); diff != "" {
			t.Errorf("frame %d: %s", number, diff)
		}
	}
}

func TestICRCCoversWhatSwitchesMustLeaveAlone(t *testing.T) {
	const ip, udp4, udp6 = ethernetLen, ethernetLen + ipv4Len, ethernetLen + ipv6Len
	type change struct {
		name   string
		offset int
		valid  bool
	}
	check := func(t *testing.T, frames [][]byte, changes []change) {
		t.Helper()
		for _, frame := range frames {
			for _, c := range changes {
				changed := bytes.Clone(frame)
				changed[c.offset] ^= 1
				if CheckICRC(changed) != c.valid || layerOf(t, changed).CheckICRC() != c.valid {
					t.Fatalf("after a change of the %s, valid should be %v: %x", c.name, c.valid, frame)
				}
			}
		}
	}
	overIPv4 := []change{
		{"MAC address", 5, true}, {"ECN", ip + 1, true}, {"TTL", ip + 8, true}, {"IP checksum", ip + 10, true},
		{"UDP checksum", udp4 + 7, true}, {"BTH's reserved byte", udp4 + udpLen + 4, true},
		{"IP ID", ip + 5, false}, {"source address", ip + 15, false}, {"source port", udp4, false},
		{"PSN", udp4 + udpLen + 11, false}, {"first byte after the BTH", udp4 + udpLen + bthLen, false},
	}
	t.Run("Soft-RoCE", func(t *testing.T) { check(t, capturedFrames(t, "testdata/probe_*.pcap"), overIPv4) })
	t.Run("hardware", func(t *testing.T) { check(t, hardwareFrames(t), overIPv4) })
	t.Run("IPv6", func(t *testing.T) {
		check(t, capturedFrames(t, "testdata/*ipv6.pcap"), []change{
			{"traffic class", ip, true}, {"flow label", ip + 3, true}, {"hop limit", ip + 7, true}, {"UDP checksum", udp6 + 6, true},
			{"source address", ip + 23, false}, {"source port", udp6, false}, {"PSN", udp6 + udpLen + 11, false},
		})
	})
}
