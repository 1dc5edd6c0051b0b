package scenario

import (
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/units"
)

// Dialect says how the user's ns-3 would have written fct.txt and pfc.txt. The zero value is ConWeave's layout.
type Dialect struct {
	// TimeZero is what reading the flow file took off its start times.
	TimeZero units.Time
	// HexAddresses is HPCC's layout: hosts are IP addresses, and source ports count per pair of hosts.
	HexAddresses bool
	// SimulatorIdeal puts ns-3's own ideal FCT in the last column, in place of rocelab's.
	SimulatorIdeal bool
}

type dialectSettings struct {
	Addresses string     `key:"addresses" of:"decimal,hex" doc:"Hosts are node numbers as in ConWeave, or addresses as in HPCC."`
	TimeZero  units.Time `key:"time_zero" doc:"Added to every time."`
	Ideal     string     `key:"ideal" of:"rocelab,ns3" doc:"Whose ideal FCT the last column has."`
}

func settingsOf(d Dialect) dialectSettings {
	settings := dialectSettings{"decimal", d.TimeZero, "rocelab"}
	if d.HexAddresses {
		settings.Addresses = "hex"
	}
	if d.SimulatorIdeal {
		settings.Ideal = "ns3"
	}
	return settings
}

// readDialect starts from what the imported files suggest.
func (l *loader) readDialect() error {
	suggested := settingsOf(l.Dialect)
	settings := suggested
	if err := read(l.root.Get("fct_txt"), &settings, "fct_txt"); err != nil {
		return err
	}
	l.Dialect = Dialect{TimeZero: settings.TimeZero, HexAddresses: settings.Addresses == "hex", SimulatorIdeal: settings.Ideal == "ns3"}
	if l.Dialect != (Dialect{}) || settings != suggested {
		l.Resolved.Put("fct_txt", putFields(newMapping(), param.Fields(&settings)))
	}
	return nil
}
