package capture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	maxBlock      = 16 << 20 // Wireshark's own limit
	maxInterfaces = 1 << 20
)

var errShortBlock = errors.New("a pcapng block is shorter than its contents")

type ngInterface struct {
	name           string
	linkType       uint16
	ticksPerSecond uint64
}

type ngReader struct {
	in         io.Reader
	order      binary.ByteOrder
	interfaces []ngInterface
	block      []byte
}

func (r *ngReader) next() (Record, error) {
	for {
		kind, body, err := r.readBlock()
		if err != nil {
			return Record{}, err
		}
		switch kind {
		case blockSection:
			r.interfaces = nil
		case blockInterface:
			if err := r.addInterface(body); err != nil {
				return Record{}, err
			}
		case blockPacket:
			return r.packet(body)
		case blockSimple:
			return r.simplePacket(body)
		}
	}
}

func (r *ngReader) readBlock() (kind uint32, body []byte, err error) {
	const framing = 12 // type, length, and the length again
	r.block = slices.Grow(r.block[:0], framing)[:framing]
	if _, err := io.ReadFull(r.in, r.block); err != nil {
		return 0, nil, err
	}
	if binary.BigEndian.Uint32(r.block) == blockSection {
		if r.order = binary.LittleEndian; binary.BigEndian.Uint32(r.block[8:]) == byteOrderMagic {
			r.order = binary.BigEndian
		}
	}
	length := int(r.order.Uint32(r.block[4:]))
	if length < framing || length > maxBlock || length%4 != 0 {
		return 0, nil, fmt.Errorf("a pcapng block claims %d bytes", length)
	}
	r.block = slices.Grow(r.block, length-framing)[:length]
	if _, err := io.ReadFull(r.in, r.block[framing:]); errors.Is(err, io.EOF) {
		return 0, nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return 0, nil, err
	}
	if int(r.order.Uint32(r.block[length-4:])) != length {
		return 0, nil, errors.New("the two lengths of a pcapng block differ")
	}
	return r.order.Uint32(r.block), r.block[8 : length-4], nil
}

func (r *ngReader) options(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= 4 {
			code, length := r.order.Uint16(b), int(r.order.Uint16(b[2:]))
			if code == optionEnd || 4+length > len(b) || !yield(code, b[4:4+length]) {
				return
			}
			b = b[4+padded(length):]
		}
	}
}

func padded(length int) int { return (length + 3) &^ 3 }

func (r *ngReader) addInterface(body []byte) error {
	if len(body) < 8 {
		return errShortBlock
	}
	if len(r.interfaces) == maxInterfaces {
		return fmt.Errorf("more than %d interfaces", maxInterfaces)
	}
	added := ngInterface{linkType: r.order.Uint16(body), ticksPerSecond: 1e6}
	for code, value := range r.options(body[8:]) {
		switch {
		case code == optionName:
			added.name = string(value)
		case code == optionResolution && len(value) == 1:
			const powerOfTwo = 0x80
			ticks := math.Pow10(int(value[0]))
			if value[0]&powerOfTwo != 0 {
				ticks = math.Exp2(float64(value[0] - powerOfTwo))
			}
			if ticks > math.MaxInt64 {
				return fmt.Errorf("an interface claims %g ticks a second", ticks)
			}
			added.ticksPerSecond = uint64(ticks)
		}
	}
	r.interfaces = append(r.interfaces, added)
	return nil
}

func (r *ngReader) packet(body []byte) (Record, error) {
	const fields = 20
	if len(body) < fields || int(r.order.Uint32(body[12:])) > len(body)-fields {
		return Record{}, errShortBlock
	}
	captured := int(r.order.Uint32(body[12:]))
	ticks := uint64(r.order.Uint32(body[4:]))<<32 | uint64(r.order.Uint32(body[8:]))
	record, err := r.record(r.order.Uint32(body), ticks, body[fields:][:captured], r.order.Uint32(body[16:]))
	for code, value := range r.options(body[fields+padded(captured):]) {
		if code == optionComment {
			record.Comment = string(value)
		}
	}
	return record, err
}

func (r *ngReader) simplePacket(body []byte) (Record, error) {
	if len(body) < 4 {
		return Record{}, errShortBlock
	}
	length := r.order.Uint32(body)
	return r.record(0, 0, body[4:][:min(len(body)-4, int(length))], length)
}

func (r *ngReader) record(index uint32, ticks uint64, data []byte, length uint32) (Record, error) {
	if int(index) >= len(r.interfaces) {
		return Record{}, fmt.Errorf("interface %d was not declared", index)
	}
	source := r.interfaces[index]
	high, low := bits.Mul64(ticks%source.ticksPerSecond, uint64(time.Second))
	nanoseconds, _ := bits.Div64(high, low, source.ticksPerSecond)
	return Record{
		Time: time.Duration(ticks/source.ticksPerSecond*uint64(time.Second) + nanoseconds),
		Data: data, Length: int(length), LinkType: source.linkType, Interface: source.name,
	}, nil
}
