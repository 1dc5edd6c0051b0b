package capture

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/google/gopacket/pcapgo"
)

// maxFrame is the most that tcpdump and Wireshark capture of a frame.
const maxFrame = 256 << 10

// Record is one frame of a capture file.
type Record struct {
	// Number counts from 1, as Wireshark does.
	Number int
	// Time is since the epoch, which in the lab's own captures is the lab's start.
	Time time.Duration
	// Data is valid until the next record. Length is the frame's own, and more than Data's if the capture cut it.
	Data     []byte
	Length   int
	LinkType uint16
	// Only pcapng has these.
	Interface, Comment string
}

type recordReader func() (Record, error)

// Records yields the frames of a pcap or pcapng file, which may be gzipped. An error ends them.
func Records(file io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		next, err := openReader(file)
		if err != nil {
			yield(Record{}, err)
			return
		}
		for number := 1; ; number++ {
			record, err := next()
			switch {
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, io.ErrUnexpectedEOF):
				err = fmt.Errorf("the file is cut off in frame %d", number)
			case err != nil:
				err = fmt.Errorf("frame %d: %w", number, err)
			}
			record.Number = number
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

func openReader(file io.Reader) (recordReader, error) {
	const pcapHeaderLen = 24
	in := bufio.NewReader(file)
	if magic, _ := in.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("unzipping: %w", err)
		}
		in = bufio.NewReader(unzipped)
	}
	header, err := in.Peek(pcapHeaderLen)
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("not a pcap or pcapng file: it has only %d bytes", len(header))
	case err != nil:
		return nil, err
	case binary.BigEndian.Uint32(header) == blockSection:
		return (&ngReader{in: in}).next, nil
	}
	// gopacket keeps only 8 of the link type's 16 bits.
	linkType := binary.LittleEndian.Uint16(header[20:])
	if header[0] == 0xa1 {
		linkType = binary.BigEndian.Uint16(header[22:])
	}
	return openPcap(in, linkType)
}

func openPcap(in *bufio.Reader, linkType uint16) (recordReader, error) {
	reader, err := pcapgo.NewReader(in)
	if err != nil {
		return nil, fmt.Errorf("not a pcap or pcapng file (%w)", err)
	}
	reader.SetSnaplen(maxFrame)
	return func() (Record, error) {
		data, info, err := reader.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) && info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF
		}
		return Record{Time: time.Duration(info.Timestamp.UnixNano()), Data: data, Length: info.Length, LinkType: linkType}, err
	}, nil
}
