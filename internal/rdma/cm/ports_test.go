package cm

import "testing"

func TestARequestReachesOnlyAListenerThatTakesIPv4(t *testing.T) {
	w := newWire(t)
	listen := func(sharing Sharing) *program {
		p := w.open(w.server, Connected)
		w.must(p.Share(sharing))
		w.must(p.Bind(testPort))
		w.must(p.Listen())
		return p
	}
	six := listen(Sharing{OneFamily: true, IPv6: true})
	w.call(Connected).want(Rejected, reasonNoService)
	four := listen(Sharing{OneFamily: true})
	if w.call(Connected); len(four.children) != 1 || len(six.children) != 0 {
		t.Errorf("IPv4 got %d requests, and IPv6 %d", len(four.children), len(six.children))
	}
	six.Close(w.now)
	if four.Close(w.now); len(w.server.ports) != 0 {
		t.Errorf("ports still taken: %v", w.server.ports)
	}
}
