package roce

import (
	"bytes"
	"net"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

var completely = gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}

func serialise(t testing.TB, stack ...gopacket.SerializableLayer) []byte {
	t.Helper()
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, completely, stack...); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func ethernet(carried layers.EthernetType) *layers.Ethernet {
	return &layers.Ethernet{DstMAC: net.HardwareAddr{2, 0, 0, 0, 0, 2}, SrcMAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, EthernetType: carried}
}

func ipv4() *layers.IPv4 {
	return &layers.IPv4{
		Version: 4, TOS: 24<<2 | 2, Id: 7, Flags: layers.IPv4DontFragment, TTL: 64, Protocol: layers.IPProtocolUDP,
		SrcIP: net.IP{198, 18, 0, 1}, DstIP: net.IP{198, 18, 0, 2},
	}
}

func udpOver(t testing.TB, network gopacket.NetworkLayer, port layers.UDPPort) *layers.UDP {
	t.Helper()
	udp := &layers.UDP{SrcPort: 49152, DstPort: port}
	if err := udp.SetNetworkLayerForChecksum(network); err != nil {
		t.Fatal(err)
	}
	return udp
}

func TestLayersSerialiseWhatTheCodecEncodes(t *testing.T) {
	packet, ip := samplePacket(), ipv4()
	packet.Tagged, packet.TCI = true, 3<<13|100
	udp, layer := udpOver(t, ip, Port), &Layer{Transport: packet.Transport}
	layer.Payload = nil
	layer.SetOuterLayers(ip, udp)
	got := serialise(t, ethernet(layers.EthernetTypeDot1Q), &layers.Dot1Q{Priority: 3, VLANIdentifier: 100, Type: layers.EthernetTypeIPv4},
		ip, udp, layer, gopacket.Payload(packet.Payload))
	clear(got[ethernetLen+vlanLen+ipv4Len+6:][:2]) // RoCE NICs send no UDP checksum
	if want := encode(packet); !bytes.Equal(got, want) {
		t.Errorf("got\n%x, want\n%x", got, want)
	}
}

func TestLayersCarryIPv6(t *testing.T) {
	ip := &layers.IPv6{Version: 6, TrafficClass: 0x6a, FlowLabel: 5, HopLimit: 9, NextHeader: layers.IPProtocolUDP, SrcIP: net.ParseIP("2001:2::1"), DstIP: net.ParseIP("2001:2::2")}
	udp, layer := udpOver(t, ip, Port), &Layer{Transport: samplePacket().Transport}
	layer.SetOuterLayers(ip, udp)
	frame := serialise(t, ethernet(layers.EthernetTypeIPv6), ip, udp, layer)
	if got := layerOf(t, frame); !CheckICRC(frame) || !cmp.Equal(got.Transport, layer.Transport) {
		t.Errorf("got %+v", got)
	}
}

func TestSerialisingWithoutOuterLayersIsRefused(t *testing.T) {
	err := gopacket.SerializeLayers(gopacket.NewSerializeBuffer(), completely, &Layer{})
	if err == nil || !strings.Contains(err.Error(), "SetOuterLayers") {
		t.Errorf("got %v", err)
	}
}

func TestTheICRCOfATunnelledPacketCoversTheInnerHeaders(t *testing.T) {
	const vxlanPort = 4789
	outer := ipv4()
	outer.Id++
	frame := serialise(t, ethernet(layers.EthernetTypeIPv4), outer, udpOver(t, outer, vxlanPort), &layers.VXLAN{ValidIDFlag: true},
		gopacket.Payload(encode(samplePacket())))
	for _, options := range []gopacket.DecodeOptions{gopacket.Default, gopacket.Lazy} {
		packet := gopacket.NewPacket(frame, layers.LayerTypeEthernet, options)
		if layer, found := packet.Layer(LayerTypeRoCE).(*Layer); !found || !layer.CheckICRC() || !bytes.Equal(packet.ApplicationLayer().Payload(), samplePacket().Payload) {
			t.Errorf("%+v: got %v", options, packet)
		}
	}
}

func TestADecodingLayerParserReadsRoCE(t *testing.T) {
	var ip layers.IPv4
	var udp layers.UDP
	var layer Layer
	var decoded []gopacket.LayerType
	layer.SetOuterLayers(&ip, &udp)
	parser := gopacket.NewDecodingLayerParser(layers.LayerTypeEthernet, &layers.Ethernet{}, &ip, &udp, &layer, &gopacket.Payload{})
	if err := parser.DecodeLayers(encode(samplePacket()), &decoded); err != nil || layer.RETH.Length != 1021 || !layer.CheckICRC() {
		t.Errorf("got %v and %+v, %v", decoded, layer.BTH, err)
	}
}

func TestPauseFramesFollow8021Qbb(t *testing.T) {
	pause := Pause{SrcMAC: 0x020000000001, Classes: 1 << 3, Quanta: [Classes]uint16{3: 0xfffe}}
	want := make([]byte, minFrame)
	copy(want, []byte{1, 0x80, 0xc2, 0, 0, 1, 2, 0, 0, 0, 0, 1, 0x88, 8, 1, 1, 0, 8, 0, 0, 0, 0, 0, 0, 0xff, 0xfe})
	frame := bytes.Repeat([]byte{0xee}, minFrame)
	var decoded Pause
	if pause.Encode(frame); !bytes.Equal(frame, want) || !decoded.Decode(frame) || decoded != pause {
		t.Errorf("got %x, read as %+v", frame, decoded)
	}
	packet := parse(frame)
	layer, found := packet.Layer(LayerTypePause).(*PauseLayer)
	if !found || layer.Quanta != pause.Quanta || !bytes.Equal(serialise(t, packet.LinkLayer().(*layers.Ethernet), layer), want) {
		t.Errorf("gopacket reads %v", packet)
	}
	if decoded.Decode(encode(samplePacket())) || decoded.Decode(frame[:ethernetLen+pauseLen-1]) {
		t.Error("another frame was read as a pause")
	}
}
