package nic

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/analysis/capture"
	"github.com/rocelab/rocelab/roce"
)

// recording says what a capture does not show: what the wire lost, and what the responder's program did.
type recording struct {
	// lost lists the requests, counted from 0, that were dropped after the capture point. -1 is all.
	lost []int
	// known says that byte i of the responder's memory was ^i. Otherwise it is set to what was fetched from it.
	known        bool
	otherKey     bool
	regionLength uint64
	// receives are posted from this request on, with room for this many bytes.
	receivesFrom, receiveLength int
	// departure changes Soft-RoCE's answers where they are not the specification's.
	departure func(answers []roce.Packet)
}

var recordings = map[string]recording{
	"probe_ops": {known: true}, "loss_atomic_ack": {known: true},
	"loss_all": {lost: []int{-1}}, "loss_write_bw": {lost: []int{2, 21}}, "loss_write_last": {lost: []int{5}}, "loss_write_middle": {lost: []int{2}},
	"err_badkey": {otherKey: true}, "err_bounds": {regionLength: 8}, "err_rnr": {receivesFrom: 5},
	"err_toolong": {receiveLength: 16, departure: func(answers []roce.Packet) { answers[0].AETH.Syndrome = roce.InvalidRequestNAK }},
	"loss_read_response": {known: true, departure: func(answers []roce.Packet) {
		answers[6].Opcode, answers[6].AETH = roce.ReadResponseFirst, answers[0].AETH
	}},
}

type recorded struct {
	roce.Packet
	frame []byte
}

func readRecording(t *testing.T, path string) (packets []recorded) {
	data, err := os.ReadFile(path)
	mustNotFail(t, err)
	for record, err := range capture.Records(bytes.NewReader(data)) {
		mustNotFail(t, err)
		p := recorded{frame: overIPv4(t, slices.Clone(record.Data))}
		mustNotFail(t, p.Decode(p.frame))
		packets = append(packets, p)
	}
	return packets
}

// overIPv4 moves a packet from IPv6, which the NIC does not speak, and leaves others alone.
func overIPv4(t *testing.T, frame []byte) []byte {
	const ip = 14
	if frame[ip]>>4 != 6 {
		return frame
	}
	header := []byte{8, 0, 0x45, 0, 0, 0, 0, 1, 0x40, 0, 64, 17, 0, 0, 198, 18, 0, frame[ip+23], 198, 18, 0, frame[ip+39]}
	binary.BigEndian.PutUint16(header[4:], uint16(len(frame)-ip-20))
	var p roce.Packet
	mustNotFail(t, p.Decode(slices.Concat(frame[:12], header, frame[ip+40:])))
	return frame[:p.Encode(frame)]
}

func isAnswer(op roce.Opcode) bool {
	return op == roce.Acknowledge || op == roce.AtomicAcknowledge || op.IsReadResponse()
}

func TestTheResponderAnswersAsSoftRoCEDid(t *testing.T) {
	paths, _ := filepath.Glob("testdata/soft-roce/*.pcap")
	if len(paths) != 31 {
		t.Fatalf("%d captures, want 31", len(paths))
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".pcap")
		t.Run(name, func(t *testing.T) {
			packets := readRecording(t, path)
			// Each queue pair that was sent requests gets a responder. A connection has one UDP source port.
			type connection struct {
				responder roce.IPv4
				port      uint16
			}
			requests, answers := map[connection][]recorded{}, map[connection][]roce.Packet{}
			for _, p := range packets {
				if key := (connection{p.Dst, p.SrcPort}); !isAnswer(p.Opcode) {
					requests[key] = append(requests[key], p)
				} else {
					key.responder = p.Src
					answers[key] = append(answers[key], p.Packet)
				}
			}
			compared := 0
			for key := range requests {
				replay(t, recordings[name], requests[key], answers[key])
				compared += len(requests[key]) + len(answers[key])
			}
			if compared != len(packets) {
				t.Errorf("%d of %d packets were used", compared, len(packets))
			}
		})
	}
}

// replayed is a responder that is set up like the one in a capture.
type replayed struct {
	*NIC
	qp      *QP
	regions map[uint32]*Region
	inbox   byteMemory
}

const replayedRegion = 1 << 17

func newReplayed(t *testing.T, r recording, requests []recorded, answers []roce.Packet) *replayed {
	first := &requests[0]
	n := &replayed{NIC: nicWith(t, "gbn", first.Dst), regions: map[uint32]*Region{}, inbox: make(byteMemory, 8192)}
	c := Connection{Peer: Peer{Address: first.Src}, QKey: first.DETH.QKey, ReceivePSN: first.PSN, MTU: 1024, Access: allRights, MaxReads: 16, RNRTimer: 26}
	if len(answers) > 0 {
		c.Peer.QP = answers[0].DestQP
	}
	n.Register(0, n.inbox, 0, uint64(len(n.inbox)), LocalWrite)
	for _, p := range requests {
		if !p.Opcode.IsLast() {
			c.MTU = len(p.Payload)
		}
		address, key := p.RETH.Address|p.Atomic.Address, p.RETH.Key|p.Atomic.Key
		if key == 0 || n.regions[key] != nil {
			continue
		}
		memory, length := make(byteMemory, replayedRegion), uint64(replayedRegion)
		for i := range memory {
			memory[i] = ^byte(i)
		}
		if n.lastKey = key - 1; r.otherKey {
			n.lastKey++
		}
		if r.regionLength > 0 {
			length = r.regionLength
		}
		n.regions[key] = n.Register(0, memory, address, length, allRights)
	}
	var err error
	n.qp, err = n.CreateQP(QPConfig{Number: first.DestQP, Datagram: first.Opcode == roce.DatagramSend})
	mustNotFail(t, err)
	mustNotFail(t, n.qp.Connect(c))
	return n
}

func (n *replayed) memoryOf(p *roce.Packet) []byte {
	region := n.regions[p.RETH.Key|p.Atomic.Key]
	return region.memory.(byteMemory)[(p.RETH.Address|p.Atomic.Address)-region.address:]
}

func replay(t *testing.T, r recording, requests []recorded, answers []roce.Packet) {
	n := newReplayed(t, r, requests, answers)
	var ours []roce.Packet
	var message, target []byte
	for i, p := range requests {
		if slices.Contains(r.lost, i) || slices.Contains(r.lost, -1) {
			continue
		}
		if i >= r.receivesFrom && n.qp.Receives().posted.Len() == 0 {
			n.qp.Receives().Post(0, []Segment{{0, uint32(cmp.Or(r.receiveLength, len(n.inbox))), 1}})
		}
		if isFetch(p.Opcode) && !r.known && r.regionLength == 0 {
			copy(n.memoryOf(&p.Packet), fetchedBy(&p.Packet, answers))
		}
		fate := n.Receive(0, p.frame).Fate
		if p.Opcode == roce.DatagramSend && fate != Accepted {
			t.Errorf("datagram %d met fate %d", i, fate)
		}
		if fate == Accepted && p.Opcode.IsData() {
			switch {
			case p.Opcode == roce.DatagramSend:
				message, target = nil, n.inbox[routingHeaderLen:]
			case p.Opcode.IsFirst() && p.Opcode.IsSend():
				message, target = nil, n.inbox
			case p.Opcode.IsFirst():
				message, target = nil, n.memoryOf(&p.Packet)
			}
			if message = append(message, p.Payload...); !bytes.HasPrefix(target, message) {
				t.Errorf("the payload of request %d is not in its place", i)
			}
		}
		for _, frame := range framesOf(n.NIC, 0) {
			ours = append(ours, roce.Packet{})
			if ours[len(ours)-1].Decode(frame) != nil || !roce.CheckICRC(frame) {
				t.Fatalf("the answer to request %d is damaged", i)
			}
		}
	}
	if r.departure != nil {
		r.departure(answers)
	}
	if diff := gocmp.Diff(describeAnswers(answers), describeAnswers(ours)); diff != "" {
		t.Errorf("answers of %v (-Soft-RoCE +ours):\n%s", n.config.Address, diff)
	}
}

// fetchedBy returns the memory that Soft-RoCE's answers to a READ or atomic show.
func fetchedBy(request *roce.Packet, answers []roce.Packet) (memory []byte) {
	for _, p := range answers[slices.IndexFunc(answers, func(p roce.Packet) bool { return p.PSN == request.PSN }):] {
		if p.Opcode == roce.AtomicAcknowledge {
			return binary.NativeEndian.AppendUint64(nil, p.Original)
		}
		if memory = append(memory, p.Payload...); p.Opcode.IsLast() {
			break
		}
	}
	return memory
}

func describeAnswers(answers []roce.Packet) (lines []string) {
	for _, p := range answers {
		lines = append(lines, fmt.Sprintf("%v to %v qp=%d psn=%d %+v original=%d pad=%d %x",
			p.Opcode, p.Dst, p.DestQP, p.PSN, p.AETH, p.Original, p.Pad, p.Payload))
	}
	return lines
}
