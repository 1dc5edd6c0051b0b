package loader

import (
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// connect builds the namespaces, puts the programs on every port and opens the packet sockets.
func (k *kernel) connect(kind Kind, plan *pipeline.Plan) error {
	names, portsOf := make([]string, len(plan.Nodes)), make([][]int, len(plan.Nodes))
	for i, node := range plan.Nodes {
		names[i] = node.Name
	}
	var links []netnslab.Link
	for i, port := range plan.Ports {
		portsOf[port.Node] = append(portsOf[port.Node], i)
		if i%2 == 1 {
			links = append(links, netnslab.Link{A: plan.Ports[i-1].Node, B: port.Node})
		}
	}
	var err error
	if k.namespaces, err = netnslab.Build(names, links, frameRoom(plan)-ethernetHeader); err != nil {
		return err
	}
	k.senders = make([]sender, len(plan.Ports))
	perLane := hasDescriptorsForLanes(plan)
	for i, node := range plan.Nodes {
		if err := k.namespaces.Enter(i, func() error { return k.equip(kind, portsOf[i], plan.Live && !node.Switch, perLane) }); err != nil {
			return fmt.Errorf("set up %s: %w", node.Name, err)
		}
	}
	return nil
}

// hasDescriptorsForLanes reports whether each node can have a socket for every lane that it sends to, with half
// of the process's descriptors to spare. Lanes that share a socket are a little slower, and give the same results.
func hasDescriptorsForLanes(plan *pipeline.Plan) bool {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // a failure leaves it at 0
	sockets := min(len(plan.Ports), len(plan.Nodes)*plan.Lanes())
	return uint64(len(plan.Nodes)+sockets) <= limit.Cur/2
}

// equip runs in a node's namespace.
func (k *kernel) equip(kind Kind, ports []int, tagEgress, socketPerLane bool) error {
	sockets := map[int]int{}
	for _, port := range ports {
		lane := 0
		if socketPerLane {
			lane = k.plan.Nodes[k.plan.Ports[port^1].Node].Lane
		}
		if _, open := sockets[lane]; !open {
			var err error
			if sockets[lane], err = k.openSocket(); err != nil {
				return err
			}
		}
		k.senders[port^1].socket = int32(sockets[lane])
		if err := k.attach(kind, netnslab.FirstIfindex+port, tagEgress); err != nil {
			return err
		}
	}
	return nil
}

func (k *kernel) openSocket() (int, error) {
	// With protocol 0 the socket receives nothing.
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("open a packet socket: %w", err)
	}
	k.sockets = append(k.sockets, socket)
	// This also keeps the loop's frames away from the egress program.
	if err := unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_QDISC_BYPASS, 1); err != nil {
		return 0, fmt.Errorf("bypass the queueing layer: %w", err)
	}
	return socket, nil
}

// attach goes through netlink. A BPF link would take the kernel some 10 ms to close, for each port in turn.
func (k *kernel) attach(kind Kind, ifindex int, tagEgress bool) error {
	if kind == TC || tagEgress {
		attributes := netlink.QdiscAttrs{LinkIndex: ifindex, Handle: netlink.MakeHandle(0xffff, 0), Parent: netlink.HANDLE_CLSACT}
		if err := netlink.QdiscAdd(&netlink.GenericQdisc{QdiscAttrs: attributes, QdiscType: "clsact"}); err != nil {
			return fmt.Errorf("add a clsact qdisc: %w", err)
		}
	}
	if tagEgress {
		if err := k.addFilter(ifindex, netlink.HANDLE_MIN_EGRESS, egressProgram); err != nil {
			return err
		}
	}
	if kind == TC {
		return k.addFilter(ifindex, netlink.HANDLE_MIN_INGRESS, tcProgram)
	}
	device := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: ifindex}}
	if err := netlink.LinkSetXdpFdWithFlags(device, k.objects.Programs[xdpProgram].FD(), unix.XDP_FLAGS_DRV_MODE); err != nil {
		return fmt.Errorf("attach the XDP program: %w", err)
	}
	return nil
}

func (k *kernel) addFilter(ifindex int, parent uint32, program string) error {
	err := netlink.FilterAdd(&netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: ifindex, Parent: parent, Handle: 1, Priority: 1, Protocol: unix.ETH_P_ALL},
		Fd:          k.objects.Programs[program].FD(), Name: program, DirectAction: true,
	})
	if err != nil {
		return fmt.Errorf("attach a tc program: %w", err)
	}
	return nil
}
