package engine

import "github.com/rocelab/rocelab/nic"

// Behaviour returns what the setup's NICs have in common.
func (s *Setup) Behaviour() *nic.Behaviour {
	behaviour := s.fabricConfig().NIC
	behaviour.Charge = s.Wire.Charge
	return &behaviour
}
