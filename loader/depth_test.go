package loader

import (
	"testing"

	"github.com/rocelab/rocelab/bpf"
)

// Newer kernels allow deeper calls, so loading the programs here would not show it.
func TestCallsNestNoDeeperThanLinuxSixOneAllows(t *testing.T) {
	const mostFrames = 8
	spec, err := bpf.Programs()
	must(t, err)
	for name, program := range spec.Programs {
		calls, caller := map[string][]string{}, ""
		for _, instruction := range program.Instructions {
			if symbol := instruction.Symbol(); symbol != "" {
				caller = symbol
			}
			if instruction.IsFunctionCall() {
				calls[caller] = append(calls[caller], instruction.Reference())
			}
		}
		if chain := deepestChain(calls, name); len(chain) > mostFrames {
			t.Errorf("%v is more than %d frames; make one of them INLINE", chain, mostFrames)
		}
	}
}

func deepestChain(calls map[string][]string, from string) []string {
	var deepest []string
	for _, callee := range calls[from] {
		if chain := deepestChain(calls, callee); len(chain) > len(deepest) {
			deepest = chain
		}
	}
	return append([]string{from}, deepest...)
}
