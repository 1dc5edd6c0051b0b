// Package paths measures the paths that traffic takes, so that defaults can follow the port or path that they serve.
package paths

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// Survey is what some transfers ask of a fabric. A link that none of them may cross has no part in it.
// It is safe for concurrent use.
type Survey struct {
	// Longest is the trip with the longest round trip, but for Switches, which is the most of any.
	Longest Trip
	// Ports has, for each port, the greatest figures of the trips whose data may leave by it. It is zero if none does.
	Ports []Trip

	graph     *topology.Graph
	routes    *topology.Routes
	roundTrip func(topology.Port) units.Time
	// Hosts with the same links to the same neighbours are of one kind, and have the same trips. kinds numbers them
	// by node, and members lists each kind's hosts.
	kinds   []int32
	members [][]int

	mutex    sync.Mutex
	journeys map[[2]int32]journey
}

// Measure surveys the transfers, which are pairs of nodes, or every pair of hosts if that is nil.
// roundTrip gives what crossing a link adds to a round trip.
func Measure(g *topology.Graph, roundTrip func(topology.Port) units.Time, transfers iter.Seq2[int, int]) *Survey {
	s := &Survey{Ports: make([]Trip, g.PortCount()), graph: g, routes: g.Routes(nil), roundTrip: roundTrip, journeys: map[[2]int32]journey{}}
	s.sortIntoKinds()
	if transfers == nil {
		s.measureAll()
	} else {
		s.measure(transfers)
	}
	return s
}

func (s *Survey) sortIntoKinds() {
	g, numbers := s.graph, map[string]int32{}
	s.kinds = make([]int32, len(g.Nodes))
	for _, host := range g.Hosts {
		var links []byte
		for _, port := range g.Nodes[host].Ports {
			links = fmt.Appendln(links, g.Neighbour(port), int64(g.Link(port).Rate), int64(g.Link(port).Delay))
		}
		kind, known := numbers[string(links)]
		if !known {
			kind, s.members = int32(len(s.members)), append(s.members, nil)
			numbers[string(links)] = kind
		}
		s.kinds[host], s.members[kind] = kind, append(s.members[kind], host)
	}
}

func (s *Survey) measure(transfers iter.Seq2[int, int]) {
	senders := make([][]int32, len(s.members))
	for from, to := range transfers {
		pair := [2]int32{s.kinds[from], s.kinds[to]}
		if _, seen := s.journeys[pair]; !seen {
			s.journeys[pair], senders[pair[1]] = journey{}, append(senders[pair[1]], pair[0])
		}
	}
	for to := range int32(len(senders)) {
		s.follow(senders[to], to, func(from int32, j journey) {
			s.journeys[[2]int32{from, to}] = j
			if back := [2]int32{to, from}; !slices.Contains(senders[from], to) {
				j.Sender, j.Receiver = j.Receiver, j.Sender
				s.journeys[back] = j
			}
		})
	}
	for from, to := range transfers {
		j := s.journeys[[2]int32{s.kinds[from], s.kinds[to]}]
		s.noteEnd(from, j.first, 0, j.Trip)
		s.noteEnd(to, j.last, 1, j.Trip)
	}
}

func (s *Survey) measureAll() {
	all := make([]int32, len(s.members))
	for kind := range all {
		all[kind] = int32(kind)
	}
	for _, to := range all {
		s.follow(all, to, func(from int32, j journey) {
			s.noteEnd(s.members[from][0], j.first, 0, j.Trip)
			s.noteEnd(s.members[to][0], j.last, 1, j.Trip)
		})
	}
	for _, host := range s.graph.Hosts {
		for i, like := range s.graph.Nodes[s.members[s.kinds[host]][0]].Ports {
			port := s.graph.Nodes[host].Ports[i]
			s.Ports[port], s.Ports[port.Peer()] = s.Ports[like], s.Ports[like.Peer()]
		}
	}
}

// follow finds the journeys from some kinds of host to one, and notes them at the ports between switches.
func (s *Survey) follow(senders []int32, to int32, found func(from int32, j journey)) {
	w, passing := s.walkTo(s.members[to][0]), map[int]Trip{}
	for _, from := range senders {
		// The last of a kind, since the first may be the destination.
		host := s.members[from][len(s.members[from])-1]
		if s.routes.Hops(host, w.to) > 0 {
			j := w.journeyFrom(host)
			passing[host] = j.Trip
			s.noteLongest(j.Trip)
			found(from, j)
		}
	}
	farthestFirst := func(a, b int) int { return s.routes.Hops(b, w.to) - s.routes.Hops(a, w.to) }
	for _, node := range slices.SortedFunc(maps.Keys(w.legs), farthestFirst) {
		trip := passing[node]
		for _, port := range w.legs[node].next {
			next := s.graph.Neighbour(port)
			if passing[next] = passing[next].max(trip); s.graph.Nodes[node].Switch && next != w.to {
				s.Ports[port] = s.Ports[port].max(trip)
			}
		}
	}
}

func (s *Survey) noteLongest(t Trip) {
	l, switches := s.Longest, max(s.Longest.Switches, t.Switches)
	if cmp.Or(cmp.Compare(t.RTT, l.RTT), cmp.Compare(t.Sender, l.Sender), cmp.Compare(t.Receiver, l.Receiver), cmp.Compare(t.Queueing, l.Queueing)) > 0 {
		s.Longest = t
	}
	s.Longest.Switches = switches
}

// noteEnd notes a trip at some of a host's links: leaving the host if side is 0, and entering it if that is 1.
func (s *Survey) noteEnd(host int, bits uint64, side topology.Port, t Trip) {
	for i, port := range s.graph.Nodes[host].Ports {
		if bits&(1<<(i%64)) != 0 {
			s.Ports[port^side] = s.Ports[port^side].max(t)
		}
	}
}

func (s *Survey) bit(port topology.Port) uint64 {
	return 1 << (slices.Index(s.graph.Nodes[s.graph.Owner(port)].Ports, port) % 64)
}

// Between returns the trip from one host to another. It is zero if there is no path.
func (s *Survey) Between(from, to int) Trip {
	if from == to {
		return Trip{}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	pair := [2]int32{s.kinds[from], s.kinds[to]}
	j, known := s.journeys[pair]
	if !known {
		j = s.walkTo(to).journeyFrom(from)
		s.journeys[pair] = j
	}
	return j.Trip
}

// Kind returns a number that is equal for hosts that have the same trips to and from any other.
func (s *Survey) Kind(host int) int32 { return s.kinds[host] }

// Path returns the ports of one shortest path from one host to another.
func (s *Survey) Path(from, to int) (path []topology.Port) {
	for node := from; s.routes.Hops(node, to) > 0; {
		port := s.routes.AppendNext(nil, node, to)[0]
		path, node = append(path, port), s.graph.Neighbour(port)
	}
	return path
}

// Idle reports whether no transfer may cross a port's link, in either direction.
func (s *Survey) Idle(port topology.Port) bool {
	return s.Ports[port] == Trip{} && s.Ports[port.Peer()] == Trip{}
}

// Through returns the greatest figures of the trips that may cross a switch, or Longest if none does.
func (s *Survey) Through(node int) (t Trip) {
	for _, port := range s.graph.Nodes[node].Ports {
		t = t.max(s.Ports[port])
	}
	return cmp.Or(t, s.Longest)
}
