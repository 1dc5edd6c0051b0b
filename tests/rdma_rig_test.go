package tests

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// rdmaHost is a place with an RDMA device: a lab's host, an agent's interface or a Soft-RoCE guest.
type rdmaHost struct {
	address string
	command func(args ...string) *exec.Cmd
	// A guest has the programs under their bare names.
	isGuest bool
	// ackTimeout, unless 0, is the code of the timeout for the programs that take one. Within a lab both NICs
	// stand still together, but a peer that is another process can wait for the CPU while our retries run out.
	ackTimeout int
}

// patientTimeout is 537 ms, which with seven retries bears a silence of 4.3 s.
const patientTimeout = 17

func (l liveLab) rdmaHost(name string) rdmaHost {
	return rdmaHost{address: name, command: func(args ...string) *exec.Cmd { return l.in(name, args...) }}
}

// rcPrograms are Debian's programs for reliable connections, with flags that keep them short.
var rcPrograms = []string{
	"ibv_rc_pingpong -n 30 -c", "ibv_rc_pingpong -n 30 -e", "ibv_srq_pingpong -n 40 -q 4 -c", "rping -V -C 10 -S 3000",
	"ib_write_bw -n 20 -s 8192", "ib_read_bw -n 20 -s 8192", "ib_send_bw -n 20 -s 8192", "ib_atomic_bw -n 100",
	"ib_write_lat -n 20", "ib_read_lat -n 20", "ib_send_lat -n 20", "ib_atomic_lat -n 20",
}

// compileRDMA builds a program of testdata/rdma against the machine's own libibverbs and librdmacm.
func compileRDMA(t testing.TB, name string) string {
	t.Helper()
	gcc, program := testenv.Program(t, "gcc"), filepath.Join(t.TempDir(), name)
	if exec.Command(gcc, "-E", "-include", "rdma/rdma_verbs.h", "-x", "c", "/dev/null").Run() != nil {
		testenv.Lacks(t, "needs the headers of libibverbs and librdmacm")
	}
	succeed(t, exec.Command(gcc, "-O1", "-Wall", "-Werror", "-pthread", "-o", program, "testdata/rdma/"+name+".c", "-libverbs", "-lrdmacm"))
	return program
}

var rdmaPorts atomic.Int32

// rdmaCommand turns a line into the server's command or, given the server's address, the client's.
func (h rdmaHost) rdmaCommand(t testing.TB, line string, port int, server string) *exec.Cmd {
	t.Helper()
	args := append(strings.Fields(line), "-p", strconv.Itoa(port))
	name := filepath.Base(args[0])
	if args[0] = testenv.Program(t, args[0]); h.isGuest {
		args[0] = name
	}
	isPerftest := strings.HasPrefix(name, "ib_")
	if h.ackTimeout != 0 && (isPerftest || name == "compare") {
		args = slices.Insert(args, 1, "-u", strconv.Itoa(h.ackTimeout))
	}
	switch {
	case isPerftest:
		// perftest times the CPU's clock, and gives that up if it loses the CPU at the wrong moment.
		// With -F it then goes on, and reports rates of 0 and latencies of inf.
		args = append(args, "-F")
	case name == "rping" && server == "":
		args = append(args, "-s")
	case name == "rping":
		args = append(args, "-v", "-c", "-a")
	}
	if server != "" {
		args = append(args, server)
	}
	return h.command(args...)
}

var (
	// tooEarly is what the clients say if their server does not listen yet.
	tooEarly = regexp.MustCompile(`Couldn't connect to|cma event RDMA_CM_EVENT_REJECTED|Unexpected CM event bl blka 8|rdma_connect.*Connection refused`)
	// Some programs exit with 0 after a wrong payload or a failed completion.
	complaint = regexp.MustCompile(`(?i)invalid data|mismatch|completion (failed|with error)|failed status|rocelab: `)
	// finished is the last word of a pingpong, of rping, of a perftest and of compare.
	finished = regexp.MustCompile(`(?m)^\d+ iters in |^ping data: rdma-ping-9:|^ \d+ +\d+ +\d+\.\d+ |^\d+ rounds compared`)
	// finishedUntimed is a perftest's last word when it could not time the CPU's clock.
	finishedUntimed = regexp.MustCompile(`(?ms)Correlation coefficient.*^ \d+ +\d+ +inf `)
)

// runPair runs a program as server and as client, fails unless both end well, and returns what the client said.
func runPair(t testing.TB, server, client rdmaHost, line string) string {
	t.Helper()
	const patience = 90 * time.Second
	port := 20000 + int(rdmaPorts.Add(1))
	var served, said bytes.Buffer
	start := func(command *exec.Cmd, output *bytes.Buffer) <-chan error {
		command.Stdout, command.Stderr, command.WaitDelay = output, output, time.Second
		noError(t, command.Start())
		limit, ended := time.AfterFunc(patience, func() { _ = command.Process.Kill() }), make(chan error, 1)
		go func() { ended <- command.Wait(); limit.Stop() }()
		return ended
	}
	serverCommand := server.rdmaCommand(t, line, port, "")
	serverEnded := start(serverCommand, &served)
	var clientErr error
	for again := true; again; again = clientErr != nil && tooEarly.Match(said.Bytes()) && len(serverEnded) == 0 {
		time.Sleep(20 * time.Millisecond)
		said.Reset()
		clientErr = <-start(client.rdmaCommand(t, line, port, server.address), &said)
	}
	if clientErr != nil {
		_ = serverCommand.Process.Kill() // it may have ended
	}
	serverErr := <-serverEnded
	reported := finished.Match(said.Bytes()) || finishedUntimed.Match(said.Bytes())
	if clientErr != nil || serverErr != nil || complaint.Match(slices.Concat(said.Bytes(), served.Bytes())) || !reported {
		t.Errorf("%s\nclient at %s: %v\n%s\nserver at %s: %v\n%s", line, client.address, clientErr, &said, server.address, serverErr, &served)
	}
	return said.String()
}

// nicCounts sums the resends and the timeouts of the lab's own NICs.
func (l liveLab) nicCounts() (retransmissions, timeouts int64) {
	for _, host := range l.status().Hosts {
		retransmissions, timeouts = retransmissions+host.Retransmissions, timeouts+host.Timeouts
	}
	return retransmissions, timeouts
}
