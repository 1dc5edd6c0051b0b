package roce

import (
	"net"
	"net/netip"
)

// MAC is an Ethernet address in the low 48 bits.
type MAC uint64

func (m MAC) String() string { return net.HardwareAddr(be.AppendUint64(nil, uint64(m))[2:]).String() }

func readMAC(b []byte) MAC { return MAC(be.Uint16(b))<<32 | MAC(be.Uint32(b[2:])) }

func putMACs(b []byte, dst, src MAC) {
	be.PutUint64(b, uint64(dst)<<16|uint64(src)>>32&0xffff)
	be.PutUint32(b[8:], uint32(src))
}

// IPv4 is an address as a number, which is cheaper to copy and compare than a netip.Addr.
type IPv4 uint32

// Addr converts the address.
func (a IPv4) Addr() netip.Addr {
	return netip.AddrFrom4([4]byte{byte(a >> 24), byte(a >> 16), byte(a >> 8), byte(a)})
}

func (a IPv4) String() string { return a.Addr().String() }

// MAC returns the Ethernet address of the lab host that has this IP address.
func (a IPv4) MAC() MAC { return 0x02<<40 | MAC(a) }

// ECN is the congestion field of the IP header.
type ECN uint8

// The ECN code points that rocelab sends.
const (
	NotECT ECN = 0
	ECT0   ECN = 2
	CE     ECN = 3
)

// DSCP is the service field of the IP header. Its top three bits choose a switch queue, and the low
// three are a Tag.
type DSCP uint8

// Tag tells a switch how to treat a packet when its queue is long.
type Tag uint8

// The tags. Every important tag is odd.
const (
	Plain         Tag = 0
	Important     Tag = 1 // may use the buffer that plain packets are refused
	ImportantEcho Tag = 3 // the ACK of an important packet
	Trimmable     Tag = 4 // loses its payload rather than being dropped
	Trimmed       Tag = 6 // headers only, with no ICRC
)

// The traffic classes that have a fixed use. Classes below ControlClass carry data.
const (
	DefaultClass = 3
	ControlClass = 6 // CNPs, ahead of all data
	TrimmedClass = 7
	Classes      = 8
)

const trimmedDSCP = DSCP(TrimmedClass<<3) | DSCP(Trimmed)

// NewDSCP combines a traffic class and a tag.
func NewDSCP(class int, tag Tag) DSCP { return DSCP(class<<3) | DSCP(tag) }

// Class returns the traffic class.
func (d DSCP) Class() int { return int(d >> 3 & 7) }

// Tag returns the tag.
func (d DSCP) Tag() Tag { return Tag(d & 7) }
