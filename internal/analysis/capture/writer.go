// Package capture writes the lab's frames as pcapng, reads pcap and pcapng files, and describes their frames.
//
// It has its own pcapng code because gopacket's neither writes nor reads a frame's comment, which says why it was dropped.
package capture

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// Blocks and options of the pcapng format.
const (
	blockSection   = 0x0a0d0d0a
	blockInterface = 1
	blockSimple    = 3
	blockPacket    = 6
	byteOrderMagic = 0x1a2b3c4d

	optionEnd         = 0
	optionComment     = 1
	optionName        = 2
	optionApplication = 4
	optionResolution  = 9

	linkEthernet = 1
	// Wireshark overflows on a finer resolution than nanoseconds.
	nanosecondDigits = 9
)

const droppedPrefix = "dropped: "

// Writer streams frames as pcapng. After an error it writes no more, and Flush returns that error.
type Writer struct {
	out   *bufio.Writer
	block []byte
}

// PortNames names an interface for each link direction, so that a topology.Port is its interface's index.
func PortNames(graph *topology.Graph) []string {
	names := make([]string, graph.PortCount())
	for port := range names {
		names[port] = graph.PortName(topology.Port(port))
	}
	return names
}

// NewWriter starts a capture with the named interfaces. Nothing need reach out before Flush.
func NewWriter(out io.Writer, interfaces []string) *Writer {
	const bufferSize, majorVersion, unknownLength = 256 << 10, 1, ^uint64(0)
	w := &Writer{out: bufio.NewWriterSize(out, bufferSize)}
	w.begin(blockSection, byteOrderMagic, majorVersion)
	w.block = binary.LittleEndian.AppendUint64(w.block, unknownLength)
	w.option(optionApplication, "rocelab")
	w.option(optionEnd)
	w.end()
	for _, name := range interfaces {
		const noSnapLength = 0
		w.begin(blockInterface, linkEthernet, noSnapLength)
		w.option(optionName, name)
		w.option(optionResolution, string(rune(nanosecondDigits)))
		w.option(optionEnd)
		w.end()
	}
	return w
}

// Write adds a frame seen on the interface with that index, at a time since the lab's start.
// dropReason is empty unless the frame was lost there.
func (w *Writer) Write(index int, at units.Time, frame []byte, dropReason string) {
	stamp, length := uint64(at/units.Nanosecond), uint32(len(frame))
	w.begin(blockPacket, uint32(index), uint32(stamp>>32), uint32(stamp), length, length)
	w.block = append(w.block, frame...)
	w.pad()
	if dropReason != "" {
		w.option(optionComment, droppedPrefix, dropReason)
		w.option(optionEnd)
	}
	w.end()
}

// Err returns the error that stopped the writer, if any.
func (w *Writer) Err() error {
	_, err := w.out.Write(nil)
	return err
}

// Flush passes on all that was written, which leaves a valid file.
func (w *Writer) Flush() error { return w.out.Flush() }

func (w *Writer) begin(kind uint32, words ...uint32) {
	w.block = binary.LittleEndian.AppendUint64(w.block[:0], uint64(kind)) // end fills in the length
	for _, word := range words {
		w.block = binary.LittleEndian.AppendUint32(w.block, word)
	}
}

func (w *Writer) option(code uint16, parts ...string) {
	start := len(w.block)
	w.block = binary.LittleEndian.AppendUint32(w.block, uint32(code))
	for _, part := range parts {
		w.block = append(w.block, part...)
	}
	binary.LittleEndian.PutUint16(w.block[start+2:], uint16(len(w.block)-start-4))
	w.pad()
}

func (w *Writer) pad() {
	var zeros [3]byte
	w.block = append(w.block, zeros[:-len(w.block)&3]...)
}

func (w *Writer) end() {
	length := uint32(len(w.block) + 4)
	binary.LittleEndian.PutUint32(w.block[4:], length)
	w.block = binary.LittleEndian.AppendUint32(w.block, length)
	_, _ = w.out.Write(w.block) // bufio keeps the error for Err and Flush
}
