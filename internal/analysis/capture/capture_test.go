package capture

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

func frameOf(change func(*roce.Packet)) []byte {
	p := roce.Packet{Src: 0xc6120001, Dst: 0xc6120002, DSCP: 24, ECN: roce.ECT0, TTL: 64, SrcPort: 49152}
	p.BTH, p.RETH, p.Payload = roce.BTH{Opcode: roce.WriteOnly, DestQP: 17, PSN: 5}, roce.RETH{Address: 0x10, Key: 9, Length: 101}, bytes.Repeat([]byte{7}, 101)
	if change != nil {
		change(&p)
	}
	buf := make([]byte, 256)
	return buf[:p.Encode(buf)]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func labCapture(t testing.TB) []byte {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file, []string{"h0>s0", "s0>h0"})
	w.Write(0, 1500*units.Picosecond, frameOf(nil), "")
	w.Write(1, 5*units.Second+7*units.Nanosecond, frameOf(nil)[:61], "buffer")
	must(t, w.Flush())
	return file.Bytes()
}

func classicCapture(t testing.TB, linkType layers.LinkType) []byte {
	t.Helper()
	var file bytes.Buffer
	w, frame := pcapgo.NewWriter(&file), frameOf(nil)
	must(t, w.WriteFileHeader(65535, linkType))
	for range 2 {
		must(t, w.WritePacket(gopacket.CaptureInfo{Timestamp: time.Unix(3, 4000), CaptureLength: len(frame), Length: len(frame)}, frame))
	}
	return file.Bytes()
}

func readAll(file []byte) (records []Record, err error) {
	for record, err := range Records(bytes.NewReader(file)) {
		if err != nil {
			return records, err
		}
		record.Data = bytes.Clone(record.Data)
		records = append(records, record)
	}
	return records, nil
}

func TestACaptureKeepsPlaceTimeAndTheReasonForADrop(t *testing.T) {
	got, err := readAll(labCapture(t))
	must(t, err)
	want := []Record{
		{1, 1, frameOf(nil), len(frameOf(nil)), linkEthernet, "h0>s0", ""},
		{2, 5*time.Second + 7, frameOf(nil)[:61], 61, linkEthernet, "s0>h0", "dropped: buffer"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestGopacketReadsOurCapture(t *testing.T) {
	reader, err := pcapgo.NewNgReader(bytes.NewReader(labCapture(t)), pcapgo.DefaultNgReaderOptions)
	must(t, err)
	_, _, err = reader.ReadPacketData()
	must(t, err)
	data, info, err := reader.ReadPacketData()
	must(t, err)
	if source, _ := reader.Interface(info.InterfaceIndex); source.Name != "s0>h0" || !info.Timestamp.Equal(time.Unix(5, 7)) || len(data) != 61 {
		t.Errorf("got %d bytes, %+v on %q", len(data), info, source.Name)
	}
}

func TestWeReadGopacketsCapturesPlainAndZipped(t *testing.T) {
	var ng, zipped bytes.Buffer
	w, err := pcapgo.NewNgWriter(&ng, layers.LinkTypeEthernet)
	must(t, err)
	frame := frameOf(nil)
	must(t, w.WritePacket(gopacket.CaptureInfo{Timestamp: time.Unix(3, 4000), CaptureLength: len(frame), Length: len(frame)}, frame))
	must(t, w.Flush())
	twoSections, zipper := slices.Concat(ng.Bytes(), ng.Bytes()), gzip.NewWriter(&zipped)
	_, err = zipper.Write(twoSections)
	must(t, errors.Join(err, zipper.Close()))
	for name, file := range map[string][]byte{"pcap": classicCapture(t, layers.LinkTypeEthernet), "pcapng": twoSections, "gzip": zipped.Bytes()} {
		got, err := readAll(file)
		if err != nil || len(got) != 2 || got[1].Time != 3*time.Second+4*time.Microsecond || !bytes.Equal(got[1].Data, frame) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAFileCutInsideAFrameIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		file      []byte
		lastFrame int
	}{"pcapng": {labCapture(t), 120}, "pcap": {classicCapture(t, layers.LinkTypeEthernet), 16 + len(frameOf(nil))}} {
		for cut := 1; cut < c.lastFrame; cut++ {
			if got, err := readAll(c.file[:len(c.file)-cut]); len(got) != 1 || err == nil || err.Error() != "the file is cut off in frame 2" {
				t.Fatalf("%s less %d bytes: got %d frames, %v", name, cut, len(got), err)
			}
		}
	}
	for _, other := range []string{"", "topology:\n  star: {hosts: 2, rate: 1Gbps}\n"} {
		if _, err := readAll([]byte(other)); err == nil || !strings.Contains(err.Error(), "not a pcap or pcapng file") {
			t.Errorf("%q: got %v", other, err)
		}
	}
}

func TestDescribe(t *testing.T) {
	const start = "1 0.000000000 198.18.0.1 > 198.18.0.2 sport=49152 "
	const write = start + "dscp=24 ecn=ect0 WRITE_ONLY qp=17 psn=5 va=0x10 rkey=0x9 dmalen=101 len="
	whole, damaged, pause := frameOf(nil), frameOf(nil), make([]byte, 60)
	damaged[100] ^= 1
	(&roce.Pause{Classes: 1 << 3, Quanta: [8]uint16{3: 9}}).Encode(pause)
	nak := frameOf(func(p *roce.Packet) {
		p.Opcode, p.AETH, p.Payload, p.ECN = roce.Acknowledge, roce.AETH{Syndrome: roce.SequenceNAK, MSN: 2}, nil, roce.CE
	})
	trimmed := frameOf(func(p *roce.Packet) { p.DSCP = roce.NewDSCP(roce.TrimmedClass, roce.Trimmed) })
	for _, c := range []struct {
		record Record
		want   string
	}{
		{Record{Data: whole, LinkType: 1}, write + "101 icrc=ok"},
		{Record{Data: damaged, LinkType: 1, Comment: "dropped: icrc\n"}, write + `101 [dropped: icrc\n] icrc=bad`},
		{Record{Data: whole[14:], LinkType: 101}, write + "101 icrc=ok"},
		{Record{Data: slices.Concat(make([]byte, 2), whole), LinkType: 113}, write + "101 icrc=ok"},
		{Record{Data: slices.Concat(whole[12:14], make([]byte, 18), whole[14:]), LinkType: 276}, write + "101 icrc=ok"},
		{Record{Data: whole[:96], Length: len(whole), LinkType: 1}, write + "101 icrc=unknown"},
		{Record{Data: whole[:60], Length: len(whole), LinkType: 1}, start + "dscp=24 ecn=ect0 headers not captured icrc=unknown"},
		{Record{Data: whole[:60], LinkType: 1}, start + "dscp=24 ecn=ect0 malformed: shorter than its headers icrc=bad"},
		{Record{Data: nak, LinkType: 1}, start + "dscp=24 ecn=ce ACK qp=17 psn=5 aeth=nak-sequence msn=2 len=0 icrc=ok"},
		{Record{Data: trimmed, LinkType: 1}, start + "dscp=62 ecn=ect0 WRITE_ONLY qp=17 psn=5 trimmed icrc=none"},
		{Record{Data: pause, LinkType: 1, Interface: "s0>h0"}, "1 0.000000000 s0>h0 PFC class=3 quanta=9"},
	} {
		c.record.Number = 1
		if got, verdict, err := Describe(c.record); got != c.want || err != nil || verdict != NotRoCE && !strings.HasSuffix(got, "icrc="+string(verdict)) {
			t.Errorf("got  %s (%s, %v)\nwant %s", got, verdict, err, c.want)
		}
	}
	if _, _, err := Describe(Record{Data: whole, LinkType: 197}); err == nil {
		t.Error("an unknown link type was read")
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAWriterKeepsItsError(t *testing.T) {
	w := NewWriter(fullDisk{}, []string{"a"})
	w.Write(0, 0, make([]byte, 1<<20), "")
	if !errors.Is(w.Err(), syscall.ENOSPC) || !errors.Is(w.Flush(), syscall.ENOSPC) {
		t.Errorf("got %v", w.Err())
	}
}

func TestWritingAFrameAllocatesNothing(t *testing.T) {
	w, frame := NewWriter(io.Discard, []string{"a"}), frameOf(nil)
	if allocations := testing.AllocsPerRun(10, func() { w.Write(0, 0, frame, "fault") }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(labCapture(f))
	f.Add(classicCapture(f, layers.LinkTypeEthernet))
	f.Add(classicCapture(f, layers.LinkTypeLinuxSLL))
	f.Fuzz(func(t *testing.T, file []byte) {
		records, _ := readAll(file)
		for _, record := range records {
			if line, _, _ := Describe(record); strings.ContainsAny(line, "\n\x1b") {
				t.Fatalf("not one plain line: %q", line)
			}
		}
	})
}
