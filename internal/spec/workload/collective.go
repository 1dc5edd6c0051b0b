package workload

import (
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/units"
)

// Collective holds the keys that AllReduce and AllToAll share.
type Collective struct {
	Hosts      string      `key:"hosts" doc:"The members of each group as a number, or the hosts that the groups divide among them."`
	Size       units.Bytes `key:"size" required:"yes" min:"1B" max:"10TB" doc:"The data that each member starts with. A transfer is size / members."`
	Groups     int         `key:"groups" min:"1" max:"32768" doc:"Jobs that run at once, on different hosts."`
	Placement  string      `key:"placement" of:"packed,spread,random" doc:"packed gives a group neighbouring hosts, and spread sets them as far apart as it can."`
	QueuePairs int         `key:"queue_pairs" min:"1" max:"1024" doc:"Queue pairs from one member to another. A transfer is cut evenly across them."`
	Message    units.Bytes `key:"message" none:"unlimited" min:"1B" doc:"The largest message. A larger transfer is several, posted together."`
	Verb       string      `key:"verb" of:"write,send" doc:"The RDMA operation."`
	Common
	Class
	Dependent
}

func newCollective() Collective {
	return Collective{Hosts: "all", Groups: 1, Placement: "packed", QueuePairs: 1, Message: param.None, Verb: "write", Class: usualClass}
}

// prepare places the groups, and makes room for so many transfers from each member to each other one.
func (c Collective) prepare(b *Builder, passes int) ([][]int, error) {
	hosts, err := b.choose("hosts", c.Hosts)
	if err != nil {
		return nil, err
	}
	size := hosts.count
	if !hosts.counted {
		size /= c.Groups
	}
	switch {
	case !hosts.counted && hosts.count%c.Groups != 0:
		return nil, param.Errorf("groups", "%d hosts do not divide into %d groups; give the members of each as hosts", hosts.count, c.Groups)
	case size*c.Groups > len(hosts.pool):
		return nil, param.Errorf("groups", "%d groups of %d need %d hosts, and the fabric has %d", c.Groups, size, size*c.Groups, len(hosts.pool))
	case size < 2:
		return nil, param.Errorf("hosts", "a group needs two members")
	case c.Size < units.Bytes(size*c.QueuePairs):
		return nil, param.Errorf("size", "%v cannot be cut into %d parts, one for each member and queue pair", c.Size, size*c.QueuePairs)
	}
	if c.Placement == "random" {
		if err := b.checkDraws(hosts.pool, hosts.pool); err != nil {
			return nil, err
		}
	}
	if c.Placement == "spread" && size == len(hosts.pool) {
		b.idle("placement", "the one group has all of the hosts")
	}
	if largest := share(share(c.Size, size, 0), c.QueuePairs, 0); c.Message >= largest {
		b.idle("message", "no queue pair has more than %v of a transfer", largest)
	}
	transfers := float64(c.Groups * size * (size - 1) * passes)
	if err := b.reserve(transfers * float64(c.messages(share(c.Size, size, 0)))); err != nil {
		return nil, err
	}
	return b.place(hosts.pool, c.Groups, size, c.Placement), b.waitAfter(c.Dependent)
}

// messages returns how many messages a transfer takes, which is the same on each queue pair.
func (c Collective) messages(transfer units.Bytes) int {
	if c.Message == param.None {
		return c.QueuePairs
	}
	each := int((share(transfer, c.QueuePairs, 0) + c.Message - 1) / c.Message)
	return min(each*c.QueuePairs, int(transfer))
}

// transfer adds the messages of a flow, whose Connection is the first of its queue pairs.
// They wait for one trigger, and signal the other.
func (c Collective) transfer(b *Builder, whole Flow, wait, done int32, onDelivery bool) {
	parts := c.messages(whole.Bytes)
	for part := range parts {
		flow := whole
		flow.Bytes = share(whole.Bytes, parts, part)
		flow.Connection += int32(part % c.QueuePairs)
		if number := b.add(flow, wait); done != noTrigger {
			b.signal(number, done, onDelivery)
		}
	}
}

// AllReduce is the ring algorithm: n members take 2(n-1) steps. In each, a member sends a chunk to the next one,
// as soon as it has received the chunk of the step before.
type AllReduce struct{ Collective }

// NewAllReduce returns the defaults.
func NewAllReduce() AllReduce { return AllReduce{newCollective()} }

// Kind implements Entry.
func (AllReduce) Kind() string { return "allreduce" }

func (a AllReduce) generate(b *Builder) error {
	rings, err := a.prepare(b, 2)
	if err != nil {
		return err
	}
	for _, ring := range rings {
		a.addRing(b, ring)
	}
	return nil
}

func (a AllReduce) addRing(b *Builder, ring []int) {
	n := len(ring)
	like, connections := b.newGroup(a.Class, a.Verb, n, a.Size), b.newConnections(n*a.QueuePairs)
	steps, firstTrigger := 2*(n-1), int32(len(b.Triggers))
	for step := range steps {
		for member, host := range ring {
			wait, done := int32(noTrigger), int32(noTrigger)
			if step > 0 {
				wait = firstTrigger + int32((step-1)*n+(member+n-1)%n)
			}
			if step < steps-1 {
				done = b.newTrigger(Barrier)
			}
			flow := like.carrying(share(a.Size, n, (member+2*n-step)%n), host, ring[(member+1)%n])
			flow.Connection = connections + int32(member*a.QueuePairs)
			a.transfer(b, flow, wait, done, true)
		}
	}
}

// AllToAll has each member send a different part of its data to every other one, starting with the next.
type AllToAll struct {
	Collective
	Parallel int `key:"parallel" none:"all" min:"1" doc:"The peers that a member sends to at once."`
}

// NewAllToAll returns the defaults.
func NewAllToAll() AllToAll { return AllToAll{newCollective(), param.None} }

// Kind implements Entry.
func (AllToAll) Kind() string { return "alltoall" }

func (a AllToAll) generate(b *Builder) error {
	groups, err := a.prepare(b, 1)
	if err != nil {
		return err
	}
	if peers := len(groups[0]) - 1; a.Parallel > peers {
		b.idle("parallel", "it is above a member's number of peers, %d", peers)
	}
	for _, members := range groups {
		like := b.newGroup(a.Class, a.Verb, len(members), a.Size)
		for member := range members {
			a.addSender(b, like, members, member)
		}
	}
	return nil
}

func (a AllToAll) addSender(b *Builder, like Flow, members []int, member int) {
	n, firstTrigger := len(members), int32(len(b.Triggers))
	parallel := n - 1
	if a.Parallel != param.None {
		parallel = min(parallel, a.Parallel)
	}
	for turn := range n - 1 {
		wait, done := int32(noTrigger), int32(noTrigger)
		if turn >= parallel {
			wait = firstTrigger + int32(turn-parallel)
		}
		if turn+parallel < n-1 {
			done = b.newTrigger(Barrier)
		}
		peer := (member + 1 + turn) % n
		flow := like.carrying(share(a.Size, n, peer), members[member], members[peer])
		flow.Connection = b.newConnections(a.QueuePairs)
		a.transfer(b, flow, wait, done, false)
	}
}
