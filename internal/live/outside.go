package live

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/roce"
)

// Offsets in a frame with no VLAN tag.
const (
	sourceMAC      = 6
	etherType      = 12
	ethernetHeader = 14
	sourceIP       = ethernetHeader + 12
	destinationIP  = ethernetHeader + 16
	leastIPv4Frame = ethernetHeader + 20
)

// offloadHeader is the length of struct virtio_net_hdr, which precedes each frame on the socket.
const offloadHeader = 10

// outsideDevice stands in for a host. The lab leaves the interface where and as it is, and speaks to it
// through a packet socket.
type outsideDevice struct {
	name    string
	node    int
	address roce.IPv4
	hosts   int
	socket  int
	// longest is the longest frame that both the device and the lab take.
	longest int
	// peer is the MAC address of the machine behind the device, once it has spoken.
	peer   net.HardwareAddr
	buffer []byte

	// lost counts the frames that did not get between the device and the lab, and trouble says why the last did not.
	lost    int64
	trouble error
}

// openOutside opens an interface named IF or NAMESPACE/IF.
func openOutside(g *topology.Graph, node int, name string) (*outsideDevice, error) {
	d := &outsideDevice{name: name, node: node, address: g.Address(node), hosts: len(g.Hosts), socket: -1, buffer: make([]byte, offloadHeader+1<<16)}
	err := onDisposableThread(func() error {
		namespace, device := filepath.Split(name)
		if namespace != "" {
			handle, err := netns.GetFromName(strings.TrimSuffix(namespace, "/"))
			if err != nil {
				return exit.BadInput(fmt.Errorf("open its network namespace: %w", err))
			}
			if err := errors.Join(netns.Set(handle), handle.Close()); err != nil {
				return exit.Lacking(err)
			}
		}
		found, err := net.InterfaceByName(device)
		switch {
		case err != nil:
			return exit.BadInput(errors.New("there is no such interface"))
		case len(found.HardwareAddr) != 6:
			return exit.BadInput(errors.New("it is no Ethernet interface"))
		case found.Flags&net.FlagUp == 0:
			return exit.BadInput(fmt.Errorf("it is down; bring it up with \"ip link set %s up\"", device))
		}
		d.longest = ethernetHeader + found.MTU
		return exit.Lacking(d.bind(found.Index))
	})
	if err != nil {
		d.close()
		return nil, fmt.Errorf("--outside %s=%s: %w", g.Nodes[node].Name, name, err)
	}
	d.askForPeer()
	return d, nil
}

func (d *outsideDevice) bind(ifindex int) (err error) {
	const receiveBuffer = 8 << 20
	if d.socket, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0); err != nil {
		return err
	}
	allProtocols := binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})
	return errors.Join(
		unix.SetsockoptInt(d.socket, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
		unix.SetsockoptInt(d.socket, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1),
		unix.SetsockoptInt(d.socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBuffer),
		// The kernel ends this when the socket closes.
		unix.SetsockoptPacketMreq(d.socket, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &unix.PacketMreq{Ifindex: int32(ifindex), Type: unix.PACKET_MR_PROMISC}),
		unix.Bind(d.socket, &unix.SockaddrLinklayer{Protocol: allProtocols, Ifindex: ifindex}))
}

func (d *outsideDevice) close() { _ = unix.Close(d.socket) }

func (d *outsideDevice) lose(cause error) { d.lost, d.trouble = d.lost+1, cause }

// countOverruns adds what the socket dropped while the loop was busy to the lost frames.
func (d *outsideDevice) countOverruns() {
	if stats, err := unix.GetsockoptTpacketStats(d.socket, unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil && stats.Drops > 0 {
		d.lost, d.trouble = d.lost+int64(stats.Drops), errors.New("frames came faster than the lab could read them")
	}
}

var errOversize = errors.New("a frame was too long; turn off segmentation offload behind the device and GRO on it, or lower its MTU")

// receive passes on a batch of the frames that wait and are for the lab, with the lab's own MAC addresses.
func (d *outsideDevice) receive(send func(frame []byte)) {
	const batch = 64
	for range batch {
		length, err := unix.Read(d.socket, d.buffer)
		if err != nil {
			return
		}
		if length < offloadHeader+leastIPv4Frame {
			continue
		}
		frame := d.buffer[offloadHeader:length]
		switch layers.EthernetType(binary.BigEndian.Uint16(frame[etherType:])) {
		case layers.EthernetTypeARP:
			d.answerARP(frame)
		case layers.EthernetTypeIPv4:
			if addressAt(frame, sourceIP) != d.address || !d.isOtherHost(addressAt(frame, destinationIP)) {
				continue
			}
			d.learn(frame)
			if len(frame) > d.longest {
				d.lose(errOversize)
				continue
			}
			finishChecksum(d.buffer[:offloadHeader], frame)
			putMAC(frame, addressAt(frame, destinationIP).MAC())
			putMAC(frame[sourceMAC:], d.address.MAC())
			send(frame)
		}
	}
}

func (d *outsideDevice) learn(frame []byte) {
	d.peer = append(d.peer[:0], frame[sourceMAC:etherType]...)
}

func (d *outsideDevice) isOtherHost(address roce.IPv4) bool {
	return address != d.address && address-topology.FirstAddress < roce.IPv4(d.hosts)
}

// transmit sends a frame that has reached the host.
func (d *outsideDevice) transmit(frame []byte) {
	if len(frame) < leastIPv4Frame {
		return
	}
	if d.peer == nil {
		d.askForPeer()
	}
	out := append(d.buffer[:offloadHeader], frame...)
	copy(out[offloadHeader:], layers.EthernetBroadcast)
	copy(out[offloadHeader:], d.peer)
	// A path policy may have left its tag in the source address.
	putMAC(out[offloadHeader+sourceMAC:], addressAt(frame, sourceIP).MAC())
	if err := d.write(out); err != nil {
		d.lose(fmt.Errorf("sending %d bytes: %w", len(frame), err))
	}
}

// write sends the frame that follows the room for the offload header.
func (d *outsideDevice) write(out []byte) error {
	clear(out[:offloadHeader])
	_, err := unix.Write(d.socket, out)
	return err
}

// answerARP speaks for every other host, since broadcasts do not cross the fabric.
func (d *outsideDevice) answerARP(frame []byte) {
	var arp layers.ARP
	const fixedPart, addresses = 8, 20
	if len(frame) < ethernetHeader+fixedPart+addresses || frame[ethernetHeader+4] != 6 || frame[ethernetHeader+5] != 4 ||
		arp.DecodeFromBytes(frame[ethernetHeader:], gopacket.NilDecodeFeedback) != nil || addressAt(arp.SourceProtAddress, 0) != d.address {
		return
	}
	d.learn(frame)
	if wanted := addressAt(arp.DstProtAddress, 0); arp.Operation == layers.ARPRequest && d.isOtherHost(wanted) {
		d.sendARP(layers.ARPReply, wanted, d.peer)
	}
}

func (d *outsideDevice) askForPeer() {
	asker := topology.FirstAddress
	if asker == d.address {
		asker++
	}
	d.sendARP(layers.ARPRequest, asker, layers.EthernetBroadcast)
}

func (d *outsideDevice) sendARP(operation uint16, from roce.IPv4, to net.HardwareAddr) {
	out := gopacket.NewSerializeBuffer()
	err := gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true},
		&layers.Ethernet{SrcMAC: hardwareAddress(from), DstMAC: to, EthernetType: layers.EthernetTypeARP},
		&layers.ARP{
			AddrType: layers.LinkTypeEthernet, Protocol: layers.EthernetTypeIPv4, Operation: operation,
			SourceHwAddress: hardwareAddress(from), SourceProtAddress: from.Addr().AsSlice(),
			DstHwAddress: to, DstProtAddress: d.address.Addr().AsSlice(),
		})
	if err == nil {
		_ = d.write(append(make([]byte, offloadHeader), out.Bytes()...)) // ARP is tried again
	}
}

// finishChecksum does what the sender left to its hardware: the field holds the pseudo-header's sum so far.
func finishChecksum(offload, frame []byte) {
	start := int(binary.NativeEndian.Uint16(offload[6:]))
	field := start + int(binary.NativeEndian.Uint16(offload[8:]))
	if offload[0]&unix.VIRTIO_NET_HDR_F_NEEDS_CSUM == 0 || field+2 > len(frame) {
		return
	}
	sum := 0
	for i, b := range frame[start:] {
		sum += int(b) << (8 * (1 - i%2))
	}
	// The result is never zero, which in UDP would mean no checksum.
	binary.BigEndian.PutUint16(frame[field:], uint16(0xffff-sum%0xffff))
}

func addressAt(frame []byte, offset int) roce.IPv4 {
	return roce.IPv4(binary.BigEndian.Uint32(frame[offset:]))
}

func putMAC(to []byte, mac roce.MAC) {
	binary.BigEndian.PutUint16(to, uint16(mac>>32))
	binary.BigEndian.PutUint32(to[2:], uint32(mac))
}

func hardwareAddress(host roce.IPv4) net.HardwareAddr {
	address := make(net.HardwareAddr, 6)
	putMAC(address, host.MAC())
	return address
}
