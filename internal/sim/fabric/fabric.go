// Package fabric is nodes joined by links, and the clock that runs them: all that holds and times frames.
package fabric

import (
	"errors"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/traffic"
	"github.com/rocelab/rocelab/units"
)

// Program is what runs on the hosts. Methods that are given a node are called from that node's shard, and may touch only
// what that node or shard owns, unless the window is serial. The others are called between windows.
type Program interface {
	// NextStart returns when the program next has work that no alarm is set for, or units.Never.
	NextStart() units.Time
	// BeginWindow sets the alarms that are due up to and including last. It returns whether one host may affect another
	// at once within that time. All nodes then run on one thread, in the order of their events.
	BeginWindow(last units.Time) (serial bool)
	// Exchange takes what other shards left for this one in the window before. It is called once before each window
	// and each action, from the shard's own thread.
	Exchange(shard int)
	EndWindow()

	// Alarm is called at the earliest time asked for with SetAlarm.
	Alarm(host *Node)

	// The rest tell what happens at the edges of the fabric, and must influence nothing.
	Sent(host *Node, t *nic.Transmission)
	Received(host *Node, r *nic.Receipt, note Note)
	TimedOut(host *Node, qp *nic.QP, flight recovery.Flight)
	// Lost and Trimmed name the link direction on which, or at whose queue, it happened.
	Lost(at *Node, frame traffic.Contents, note Note, port topology.Port, reason pipeline.DropReason)
	Trimmed(at *Node, frame traffic.Contents, note Note, port topology.Port)
}

// Hooks connect a fabric to its owner. They may be changed between windows, and any may be nil.
type Hooks struct {
	Program Program
	// Completed takes each completion of a host's NIC. It may post work, but must leave Kick to an event of its own.
	Completed func(host *Node, c nic.Completion)
	// Capture sees each frame as it reaches the far end of a link direction, with the reason if it goes no further.
	// It is called from one thread, in order of time.
	Capture func(at units.Time, port topology.Port, frame []byte, dropped string)
	// Foreign takes the frames that reach a host and are not for its NIC.
	Foreign func(port topology.Port, frame []byte)
	// OnCarrier is called when a link may have gone down or come back.
	OnCarrier func()
	// WallClock reads the lab's time off the machine's clock. A host's link with no rate is busy until then,
	// and so is as fast as the machine.
	WallClock func() units.Time
}

// Fabric holds a lab's nodes, and what acts on many of them between windows: faults and routing.
// Its methods are for one goroutine, and not for use from within a window unless the fabric has one shard.
type Fabric struct {
	Hooks
	config   Config
	datapath pipeline.Datapath
	state    *pipeline.State
	nodes    []Node
	ports    []port
	routes   *topology.Routes
	faults   faultSet
	depot    frameDepot

	windows
	actions actionQueue
}

// Node returns the node with that index in the graph.
func (f *Fabric) Node(index int) *Node { return &f.nodes[index] }

// Close ends the fabric's threads and frees the datapath.
func (f *Fabric) Close() (err error) {
	f.crew.dismiss()
	for _, s := range f.shards {
		if s.datapath != nil && s.datapath != f.datapath {
			err = errors.Join(err, s.datapath.Close())
		}
	}
	return errors.Join(err, f.datapath.Close())
}
