package recovery

import (
	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/units"
)

// Recognition configures how a switch finds important packets.
type Recognition struct {
	// AckRequests protects every packet that asks for an ACK, and WatchPSNs the resends that a stream's
	// first switch sees.
	AckRequests, WatchPSNs bool
	// Entries is the size of the loss table, and Expiry how long an entry holds.
	Entries int
	Expiry  units.Time
}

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

func init() {
	RegisterProtection("nuwa-switch", "NüWa's switch mode, reconstructed: switches find the packets whose loss would end in a timeout.",
		func(scale units.Scale) nuwaSwitchParams {
			return nuwaSwitchParams{nuwaDefaults(scale), true, true, 4096, 2 * defaultTimeout(scale)}
		},
		func(p nuwaSwitchParams, _ units.Scale) (Protection, error) {
			return Protection{
				Threshold: p.Threshold, WholeBuffer: true, Check: needsGapReports,
				Recognition: &Recognition{p.AckRequests, p.WatchPSNs, p.Entries, p.Expiry},
			}, nil
		})
	RegisterProtection("nuwa-nic", "NüWa's NIC mode, reconstructed: the NIC marks those packets, and switches only read the mark.",
		nuwaDefaults,
		func(p nuwaParams, _ units.Scale) (Protection, error) {
			return Protection{
				Threshold: p.Threshold, WholeBuffer: true, Check: needsGapReports,
				NewMarker: func() Marker { return nuwaMarker{} },
			}, nil
		})
	catalog.RegisterSystem(catalog.System{Name: "nuwa-switch", Protection: "nuwa-switch"})
	catalog.RegisterSystem(catalog.System{Name: "nuwa-nic", Protection: "nuwa-nic"})
}

type nuwaMarker struct{}

// Important leaves out a message's last packet when another message follows, since that one exposes the gap.
func (nuwaMarker) Important(p Outgoing) bool {
	return p.Stalls || p.Fetch || p.Role == RoundStart || p.Role >= Selective
}
