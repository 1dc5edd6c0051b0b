package live

import (
	"fmt"
	"os"

	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/rdma/preload"
	"github.com/rocelab/rocelab/internal/rdma/verbs"
	"github.com/rocelab/rocelab/internal/spec/topology"
	netnslab "github.com/rocelab/rocelab/netns-lab"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
)

func (f Folder) verbsSocket(host string) string { return f.Path("verbs-" + host) }

// startServices offers each host's NIC to RDMA programs. It runs once, before the loop starts.
func (l *Lab) startServices() error {
	g, behaviour, servers := l.graph, l.Engine.Setup.Behaviour(), map[int]*verbs.Server{}
	l.Engine.OnCompletion = func(host int, c nic.Completion) { l.meetProgram(); servers[host].Complete(c) }
	for _, host := range g.Hosts {
		if l.IsOutside(host) {
			continue
		}
		port := g.Nodes[host].Ports[0]
		server, err := verbs.Listen(l.Folder.verbsSocket(g.Nodes[host].Name), verbs.Device{
			NIC: l.fabric.Node(host).NIC(), Behaviour: behaviour, Address: g.Address(host), MTU: l.Engine.Setup.MTU,
			Rate: g.Link(port).NominalRate(), Ifindex: netnslab.FirstIfindex + int(port),
			Reaches: func(address roce.IPv4) bool { return address-topology.FirstAddress < roce.IPv4(len(g.Hosts)) },
		})
		if err != nil {
			return exit.Lacking(err)
		}
		servers[host] = server
		l.OnClose(func() error { server.Close(); return nil })
		if err := l.Watch(server.FD(), func() { l.meetProgram(); server.Serve(l.fabric.Now()); l.fabric.Node(host).Kick() }); err != nil {
			return err
		}
	}
	l.fabric.OnCarrier = func() {
		for host, server := range servers {
			server.SetLink(l.fabric.HasCarrier(host))
		}
	}
	l.fabric.OnCarrier()
	return nil
}

// Environment returns the environment of a program that runs in a node. In a host it has an RDMA device.
func (f Folder) Environment(node string, inherited []string) ([]string, error) {
	environment := append(preload.Without(inherited), "ROCELAB_LAB="+f.name, "ROCELAB_NODE="+node)
	if socket, _ := os.Stat(f.verbsSocket(node)); socket == nil {
		return environment, nil
	}
	withDevice, err := preload.With(environment, f.verbsSocket(node))
	if err != nil {
		// Most programs need no RDMA.
		fmt.Fprintln(os.Stderr, "warning: the host has no RDMA device:", err)
		return environment, nil
	}
	return withDevice, nil
}
