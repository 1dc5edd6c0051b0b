package pipeline

import "github.com/rocelab/rocelab/recovery"

// Recogniser returns the classifier in bpf/nuwa.h, or none for nil.
func Recogniser(r *recovery.Recognition) StagePlan {
	if r == nil {
		return StagePlan{}
	}
	sets := (r.Entries + nuwaWays - 1) / nuwaWays
	params := []uint64{nuwaSets: uint64(sets), nuwaExpiry: uint64(r.Expiry), nuwaACKRequests: 0, nuwaWatchPSNs: 0}
	if r.AckRequests {
		params[nuwaACKRequests] = 1
	}
	if r.WatchPSNs {
		params[nuwaWatchPSNs] = 1
	}
	return StagePlan{Name: "nuwa", Params: params, TableBytes: func(_, _, _ int) int { return sets * nuwaWays * nuwaEntryBytes }}
}
