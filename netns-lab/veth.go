package netnslab

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// addLinks leaves the thread in some node's namespace.
func (l *Lab) addLinks(links []Link, mtu int) error {
	for i, link := range links {
		if err := l.addVeth(i, link, mtu); err != nil {
			return fmt.Errorf("make the veth pair between %s and %s: %w", l.names[link.A], l.names[link.B], err)
		}
	}
	if err := l.onEachPort(func(ifindex int) error { return netlink.LinkSetUp(device(ifindex)) }); err != nil {
		return err
	}
	return l.onEachPort(awaitUp)
}

func (l *Lab) onEachPort(step func(ifindex int) error) error {
	for node, ports := range l.ports {
		if err := netns.Set(l.namespaces[node]); err != nil {
			return fmt.Errorf("enter the namespace of %s: %w", l.names[node], err)
		}
		for i, port := range ports {
			if err := step(FirstIfindex + port); err != nil {
				return fmt.Errorf("bring up %s of %s: %w", interfaceName(i), l.names[node], err)
			}
		}
	}
	return nil
}

const linkUpTimeout = 10 * time.Second

// awaitUp waits for the kernel to start the port's queue. Until then it drops frames and reports success.
func awaitUp(ifindex int) error {
	for start := time.Now(); time.Since(start) < linkUpTimeout; time.Sleep(time.Millisecond) {
		link, err := netlink.LinkByIndex(ifindex)
		if err != nil || link.Attrs().OperState == netlink.OperUp {
			return err
		}
	}
	return errors.New("the link did not come up")
}

// addVeth makes both ends in their own namespaces, since moving an interface takes the kernel
// tens of milliseconds. The request is built here because netlink.Veth cannot set the peer's index.
func (l *Lab) addVeth(index int, link Link, mtu int) error {
	request := nl.NewNetlinkRequest(unix.RTM_NEWLINK, unix.NLM_F_CREATE|unix.NLM_F_EXCL|unix.NLM_F_ACK)
	for _, data := range l.vethEnd(link.A, 2*index, mtu) {
		request.AddData(data)
	}
	info := nl.NewRtAttr(unix.IFLA_LINKINFO, nil)
	info.AddRtAttr(nl.IFLA_INFO_KIND, nl.NonZeroTerminated("veth"))
	peer := info.AddRtAttr(nl.IFLA_INFO_DATA, nil).AddRtAttr(nl.VETH_INFO_PEER, nil)
	for _, data := range l.vethEnd(link.B, 2*index+1, mtu) {
		peer.AddChild(data)
	}
	request.AddData(info)
	_, err := request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}

func (l *Lab) vethEnd(node, port, mtu int) []nl.NetlinkRequestData {
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index = int32(FirstIfindex + port)
	number := func(kind, value int) *nl.RtAttr { return nl.NewRtAttr(kind, nl.Uint32Attr(uint32(value))) }
	return []nl.NetlinkRequestData{
		header,
		nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(interfaceName(slices.Index(l.ports[node], port)))),
		number(unix.IFLA_NET_NS_FD, int(l.namespaces[node])),
		number(unix.IFLA_MTU, mtu),
		// The default is a queue per CPU, each with its own memory.
		number(unix.IFLA_NUM_TX_QUEUES, 1),
		number(unix.IFLA_NUM_RX_QUEUES, 1),
	}
}

func interfaceName(position int) string { return "eth" + strconv.Itoa(position) }

func device(ifindex int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: ifindex}}
}
