package recovery

import (
	"errors"

	"github.com/rocelab/rocelab/units"
)

type nuwaParams struct {
	Threshold units.Bytes `key:"threshold" min:"1B" doc:"K, the queue depth above which plain packets are dropped. All that one queue gets without protection, which is half the buffer if switch.alpha is 1."`
}

type nuwaSwitchParams struct {
	nuwaParams
	AckRequests bool       `key:"ack_requests" doc:"Protect every packet that asks for an ACK, which covers the end of a window."`
	WatchPSNs   bool       `key:"watch_psns" doc:"The first switch marks resends by their PSNs, for the switches after it."`
	Entries     int        `key:"entries" min:"4" max:"1048576" doc:"The size of each switch's loss table."`
	Expiry      units.Time `key:"expiry" min:"1ns" doc:"How long a loss is remembered."`
}

func nuwaDefaults(scale units.Scale) nuwaParams { return nuwaParams{Threshold: scale.FullQueue} }

func needsOrderedTransport(scheme *Scheme) error {
	if scheme.NewTracker != nil {
		return errors.New("dcp has no NAKs or tails to protect; use the protection trim with it")
	}
	return nil
}

func init() {
	registerProtection("nuwa-switch", "NüWa's switch mode, reconstructed: switches find the packets whose loss would end in a timeout.",
		func(scale units.Scale) nuwaSwitchParams {
			return nuwaSwitchParams{nuwaDefaults(scale), true, true, 4096, 2 * defaultTimeout(scale)}
		},
		func(p nuwaSwitchParams, _ units.Scale) (Protection, error) {
			return Protection{
				Threshold: p.Threshold, WholeBuffer: true, Check: needsOrderedTransport,
				Recognition: &Recognition{p.AckRequests, p.WatchPSNs, p.Entries, p.Expiry},
			}, nil
		})
	registerProtection("nuwa-nic", "NüWa's NIC mode, reconstructed: the NIC marks those packets, and switches only read the mark.",
		nuwaDefaults,
		func(p nuwaParams, _ units.Scale) (Protection, error) {
			return Protection{
				Threshold: p.Threshold, WholeBuffer: true, Check: needsOrderedTransport,
				NewMarker: func() Marker { return nuwaMarker{} },
			}, nil
		})
}

type nuwaMarker struct{}

// Important leaves out a message's last packet when another message follows, since that one exposes the gap.
func (nuwaMarker) Important(p Outgoing) bool {
	return p.Stalls || p.Fetch || p.Role == RoundStart || p.Role >= Selective
}
