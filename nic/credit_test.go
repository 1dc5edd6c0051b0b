package nic

import (
	"slices"
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// notingGranter grants each backlog whole and at once, unless it is stingy.
type notingGranter struct {
	stingy   bool
	data     []congestion.Inbound
	backlogs []congestion.Grant
	granted  int
}

func (g *notingGranter) OnData(_ units.Time, packet congestion.Inbound) {
	g.data = append(g.data, packet)
}

func (g *notingGranter) OnBacklog(_ units.Time, sender congestion.Sender, backlog units.Bytes) {
	g.backlogs = append(g.backlogs, congestion.Grant{Sender: sender, Bytes: backlog})
}

func (g *notingGranter) Deadline() units.Time {
	if g.stingy || g.granted == len(g.backlogs) {
		return units.Never
	}
	return 0
}

func (g *notingGranter) OnDeadline(units.Time) congestion.Grant {
	g.granted++
	return g.backlogs[g.granted-1]
}

type creditListener struct {
	congestion.Controller
	grants []units.Bytes
}

func (l *creditListener) OnCredit(_ units.Time, bytes units.Bytes) {
	l.grants = append(l.grants, bytes)
}

func notedCredit(initial units.Bytes) *congestion.Credit {
	return &congestion.Credit{NewGranter: func(units.Rate) congestion.Granter { return &notingGranter{} }, Initial: initial, Timeout: 100 * wireDelay}
}

// creditPair gives each queue pair one packet of credit.
func creditPair(t *testing.T, scheme string) (w *wirePair, setup *pairSetup, atB *notingGranter) {
	t.Helper()
	w = newWirePair(t, func(s *pairSetup) { s.scheme, s.credit, setup = scheme, notedCredit(wireMTU), s })
	atB, _ = w.b.grants.granter.(*notingGranter)
	return w, setup, atB
}

func TestAGranterSeesAllItsHostsQueuePairsAndSendersHearOfGrants(t *testing.T) {
	w, setup, granter := creditPair(t, "gbn")
	l := &creditListener{Controller: w.a.qp.controller}
	w.a.qp.controller = l
	second, secondAtB := w.connect(setup, 0x20, nil)
	request := w.remote(3, Write, 10_000, 3*wireMTU)
	mustNotFail(t, second.PostSend(0, &request))
	w.post(w.remote(1, Write, 0, 2*wireMTU), w.remote(2, Write, 5000, 3*wireMTU))
	w.run()
	secondAtB.Close()
	if want := []congestion.Grant{{Sender: 0x20, Bytes: 2 * wireMTU}, {Sender: 0x10, Bytes: 4 * wireMTU}, {Sender: 0x20}}; !slices.Equal(granter.backlogs, want) {
		t.Errorf("backlogs %v, want %v", granter.backlogs, want)
	}
	if len(granter.data) != 8 || !slices.Equal(l.grants, []units.Bytes{4 * wireMTU}) || w.a.Completions() != 3 {
		t.Errorf("the granter saw %v, the sender heard %v, and %d completed", granter.data, l.grants, w.a.Completions())
	}
}

func TestAResendNeedsCreditToo(t *testing.T) {
	w, _, granter := creditPair(t, "dcp")
	w.post(w.remote(1, Write, 0, 4*wireMTU))
	w.runHarming(true)
	if len(granter.backlogs) != 2 || granter.backlogs[1].Bytes != wireMTU || len(granter.data) != 5 || !granter.data[2].Trimmed {
		t.Errorf("backlogs %v, and data %v", granter.backlogs, granter.data)
	}
}

func TestWithoutGrantsOnePacketGoesInEachTimeout(t *testing.T) {
	w, _, granter := creditPair(t, "irn")
	granter.stingy = true
	w.post(w.remote(1, Write, 0, 4*wireMTU))
	var waits []units.Time
	w.lose = func(p *roce.Packet) bool {
		if p.Opcode.IsData() {
			waits = append(waits, w.now/(100*wireDelay))
		}
		return false
	}
	if w.run(); w.a.Completions() != 1 || !slices.Equal(waits, []units.Time{0, 1, 2, 3}) {
		t.Errorf("%d completed, with packets after %d timeouts", w.a.Completions(), waits)
	}
}
