package tests

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rocelab/rocelab/internal/analysis/capture"
	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/base/testenv/guest"
	"github.com/rocelab/rocelab/roce"
)

// softRoCEGuests are virtual machines behind the taps of one namespace. Guest n has the address of host n-1.
type softRoCEGuests struct {
	t         testing.TB
	namespace string
}

func (g softRoCEGuests) script(args ...string) *exec.Cmd {
	command := guest.Script(g.t, "rxe.sh", args...)
	command.Env = append(command.Env, "NS="+g.namespace)
	return command
}

func newSoftRoCEGuests(t testing.TB) softRoCEGuests {
	t.Helper()
	testenv.Root(t)
	testenv.Program(t, "ip")
	guest.Require(t)
	g := softRoCEGuests{t, fmt.Sprintf("guests%d", os.Getpid())}
	t.Cleanup(func() { succeed(t, g.script("down")) })
	return g
}

func (g softRoCEGuests) boot(t testing.TB, n int, programs ...string) rdmaHost {
	t.Helper()
	number := strconv.Itoa(n)
	succeed(t, g.script(append([]string{"up", number}, programs...)...))
	host := rdmaHost{address: "198.18.0." + number, isGuest: true, ackTimeout: 16, command: func(args ...string) *exec.Cmd {
		return g.script("exec", number, strings.Join(args, " "))
	}}
	// It ends by itself if this process is killed.
	succeed(t, host.command("(sleep 3600; poweroff -f) >/dev/null 2>&1 &"))
	return host
}

func (g softRoCEGuests) as(n int) []string {
	return []string{"--outside", fmt.Sprintf("h%d=%s/tap%d", n-1, g.namespace, n)}
}

// The cases share their guests, which are slow to boot.
func TestSoftRoCEAsAPeer(t *testing.T) {
	guests, compare := newSoftRoCEGuests(t), compileRDMA(t, "compare")
	first := guests.boot(t, 1, compare, testenv.Program(t, "ibv_srq_pingpong"))
	inBothRoles := func(t *testing.T, ours rdmaHost, lines ...string) {
		for _, line := range lines {
			t.Run("our client/"+caseName(line), func(t *testing.T) { runPair(t, first, ours, towardsSoftRoCE(line)) })
			t.Run("our server/"+caseName(line), func(t *testing.T) { runPair(t, ours, first, towardsSoftRoCE(line)) })
		}
	}
	// A guest that waits for the CPU must not use up our retries. The pingpongs' timeout is fixed, so
	// they get a lab whose time is stretched until that equals patientTimeout.
	const pingpongScale = 8
	labWithGuest := func(t *testing.T, scale int) (liveLab, rdmaHost) {
		l := upLab(t, append(guests.as(1), "--time-scale", strconv.Itoa(scale),
			"--set", fmt.Sprintf("topology.leaf_spine.rate=%dMbps", 30*scale), "--set", "topology.leaf_spine.delay=4us")...)
		ours := l.rdmaHost("h3")
		ours.address, ours.ackTimeout = "198.18.0.4", patientTimeout
		return l, ours
	}
	lines := append(slices.Clone(rcPrograms), compare)

	t.Run("clean", func(t *testing.T) {
		l, ours := labWithGuest(t, pingpongScale)
		inBothRoles(t, ours, append(lines, "ib_write_bw -n 20 -s 8192 -R", "ibv_ud_pingpong -n 30 -s 1024 -c")...)
		if drops := l.status().Drops; drops["icrc"] > 0 {
			t.Errorf("drops: %v", drops)
		}
	})
	t.Run("lossy", func(t *testing.T) {
		var resent int64
		// We may lose any frame, and the guest those of the given kinds.
		withLoss := func(scale int, lines []string, kinds ...string) {
			l, ours := labWithGuest(t, scale)
			defer l.do("down")
			l.do("inject", "--from", "leaf1", "--to", "spine*", "--action", "drop", "--probability", "1%")
			for _, kind := range kinds {
				l.do("inject", "--from", "leaf0", "--to", "spine*", "--action", "drop", "--probability", "1%", "--match", kind)
			}
			inBothRoles(t, ours, lines...)
			count, _ := l.nicCounts()
			resent += count
		}
		// A pingpong ends with its last receive, and Soft-RoCE cannot then repeat that message's ACK as our NIC does.
		// So its ACKs are lost only for the programs that wait for each other at the end.
		withLoss(pingpongScale, lines[:3], "type=data")
		// Linux does not repeat the disconnection of a program that has ended, and rping's server waits for it.
		withLoss(1, lines[3:4], "opcode=SEND_ONLY", "opcode=READ_REQ", "opcode=READ_RESP_MIDDLE", "opcode=WRITE_MIDDLE", "opcode=ACK")
		withLoss(1, lines[4:], "type=any")
		if theirs := softRoCECounter(t, first, "completer_retry_err"); resent == 0 || theirs == 0 {
			t.Errorf("the loss did not bite both sides: %d resends of ours, and %d retries of the guest", resent, theirs)
		}
	})
	t.Run("agent", func(t *testing.T) {
		inBothRoles(t, startAgent(t, guests.namespace, "tap1", "198.18.0.254").rdmaHost, compare)
	})
	t.Run("nuwa-switch", func(t *testing.T) {
		second := guests.boot(t, 3)
		plain := congestGuests(t, guests, first, second, "roce-lossy", 2048, 20)
		protected := congestGuests(t, guests, first, second, "nuwa-switch", 2048, 20)
		if t.Logf("without protection %+v, with it %+v", plain, protected); plain.total() < 5 || protected.drops == 0 || protected.total() > plain.total()/2 {
			t.Error("both systems should drop packets, and protection should at least halve the timeouts")
		}
	})
}

// towardsSoftRoCE names its IPv4 GID, since it has no LID.
func towardsSoftRoCE(line string) string {
	switch {
	case strings.HasPrefix(line, "ibv_"):
		return line + " -g 1"
	case strings.HasPrefix(line, "ib_"):
		return line + " -x 1"
	}
	return line
}

func softRoCECounter(t *testing.T, host rdmaHost, name string) int {
	t.Helper()
	const counters = "/sys/class/infiniband/rxe0/ports/1/hw_counters/"
	count, err := strconv.Atoi(strings.TrimSpace(succeed(t, host.command("echo 0 >"+counters+"lifespan; cat", counters+name))))
	noError(t, err)
	return count
}

// congestGuests sends WRITEs from one guest to the other through a slow link, with one message under way on each
// queue pair and 64 KiB on all together. Both systems drop plain packets above 32 KiB, which is half the buffer.
func congestGuests(t testing.TB, guests softRoCEGuests, from, to rdmaHost, system string, size, messages int) (count guestTimeouts) {
	t.Helper()
	l := upLab(t, slices.Concat(guests.as(1), guests.as(3), []string{scenarioFile(t, `
topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2, rate: 100Mbps, fabric_rate: 5Mbps, delay: 250us}}
switch: {buffer: 64KiB}
system: `+system)})...)
	defer l.do("down")
	const timeoutCode = 17
	finish := l.startCapture("--from", "h0", "--both")
	runPair(t, to, from, towardsSoftRoCE(fmt.Sprintf("ib_write_bw -t 1 -q %d -s %d -n %d -u %d", 64<<10/size, size, messages, timeoutCode)))
	count = countTimeouts(finish(), 4096<<timeoutCode)
	count.drops = l.status().Drops["buffer"]
	return count
}

// guestTimeouts tells two causes apart, since Soft-RoCE ignores a second NAK until an ACK has come.
type guestTimeouts struct{ noReply, ignoredNAK, drops int64 }

func (c guestTimeouts) total() int64 { return c.noReply + c.ignoredNAK }

// countTimeouts finds the resends that follow a long silence of their queue pair. Soft-RoCE's own counter
// mixes them with those that a NAK asked for.
func countTimeouts(records []capture.Record, timeout time.Duration) (count guestTimeouts) {
	type sender struct {
		first, latest roce.PSN
		activeAt      time.Duration
		afterNAK      bool
	}
	senders := map[uint32]*sender{}
	for _, record := range records {
		var p roce.Packet
		switch {
		case p.Decode(record.Data) != nil:
		case p.Opcode == roce.Acknowledge:
			// A reply names the other end's queue pair, so its PSN, which starts at random, tells whose it is.
			for _, s := range senders {
				if p.PSN.Sub(s.first) >= 0 && p.PSN.Sub(s.latest) <= 0 {
					s.activeAt, s.afterNAK = record.Time, p.AETH.Syndrome == roce.SequenceNAK
				}
			}
		case senders[p.DestQP] == nil:
			senders[p.DestQP] = &sender{first: p.PSN, latest: p.PSN, activeAt: record.Time}
		default:
			s := senders[p.DestQP]
			switch {
			case p.PSN.Sub(s.latest) > 0 || record.Time-s.activeAt < timeout/2:
			case s.afterNAK:
				count.ignoredNAK++
			default:
				count.noReply++
			}
			s.latest, s.activeAt, s.afterNAK = p.PSN, record.Time, false
		}
	}
	return count
}

func BenchmarkSoftRoCEUnderCongestion(b *testing.B) {
	guests := newSoftRoCEGuests(b)
	from, to := guests.boot(b, 1), guests.boot(b, 3)
	for _, size := range []int{2048, 4096, 16384} {
		for _, system := range []string{"roce-lossy", "nuwa-switch"} {
			b.Run(fmt.Sprintf("%d/%s", size, system), func(b *testing.B) {
				var sum guestTimeouts
				for b.Loop() {
					count := congestGuests(b, guests, from, to, system, size, 40)
					sum = guestTimeouts{sum.noReply + count.noReply, sum.ignoredNAK + count.ignoredNAK, sum.drops + count.drops}
				}
				for unit, value := range map[string]int64{"timeouts": sum.total(), "after-ignored-NAK": sum.ignoredNAK, "drops": sum.drops} {
					b.ReportMetric(float64(value)/float64(b.N), unit+"/op")
				}
			})
		}
	}
}
