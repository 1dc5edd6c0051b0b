package topology

import (
	"errors"
	"fmt"

	"github.com/rocelab/rocelab/units"
)

// The limits on a fabric.
const (
	MaxHosts    = 262_144
	MaxSwitches = 60_000 // so that a count of hops has 16 bits
	MaxLinks    = 1_048_576
	MaxPorts    = 1000
	// maxZones bounds the searches that routes need.
	maxZones = 8192
)

// CheckSize refuses a fabric that is too large, before it is built.
func CheckSize(hosts, switches, links int) error {
	switch {
	case hosts > MaxHosts:
		return fmt.Errorf("%d hosts are above the limit of %d", hosts, MaxHosts)
	case switches > MaxSwitches:
		return fmt.Errorf("%d switches are above the limit of %d", switches, MaxSwitches)
	case links > MaxLinks:
		return fmt.Errorf("%d links are above the limit of %d", links, MaxLinks)
	}
	return nil
}

// Check says why the graph is no fabric: it is beyond the limits, or no flow could run on it.
// Some hosts may have no path between them, which Reach tells.
func (g *Graph) Check() error {
	if len(g.Hosts) < 2 {
		return errors.New("a fabric needs two hosts")
	}
	if err := CheckSize(len(g.Hosts), len(g.Nodes)-len(g.Hosts), len(g.Links)); err != nil {
		return err
	}
	for _, link := range g.Links {
		if link.A == link.B {
			return fmt.Errorf("a link joins %s to itself", g.Nodes[link.A].Name)
		}
	}
	for _, node := range g.Nodes {
		if len(node.Ports) > MaxPorts {
			return fmt.Errorf("%s has %d ports, above the limit of %d", node.Name, len(node.Ports), MaxPorts)
		}
		if len(node.Ports) == 0 && !node.Switch {
			return fmt.Errorf("%s has no link", node.Name)
		}
	}
	if zones := len(g.zoning(noneDown).rims); zones > maxZones {
		return fmt.Errorf("hosts have %d different sets of switches two links away, above the limit of %d", zones, maxZones)
	}
	if !g.Reach().joinsAny() {
		return errors.New("no two hosts have a path between them")
	}
	return nil
}

// RequireRates refuses a graph that the virtual clock cannot run.
func (g *Graph) RequireRates() error {
	for _, link := range g.Links {
		if link.Rate == 0 {
			return fmt.Errorf("the link between %s and %s has no rate, which only a live lab allows", g.Nodes[link.A].Name, g.Nodes[link.B].Name)
		}
	}
	return nil
}

// Capacity returns the summed rate of a node's links.
func (g *Graph) Capacity(node int) units.Rate {
	var sum units.Rate
	for _, port := range g.Nodes[node].Ports {
		sum += g.Link(port).Rate
	}
	return sum
}
