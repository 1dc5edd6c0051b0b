package nic

// AddCounts adds to counts what the queue pair's schemes have counted themselves, as lab.RegisterCounter describes.
func (qp *QP) AddCounts(counts map[string]int64) {
	add := func(part any) {
		if counter, ok := part.(interface{ AddCounts(map[string]int64) }); ok {
			counter.AddCounts(counts)
		}
	}
	for _, part := range []any{qp.controller, qp.notifier, qp.chooser, qp.requester.sender, qp.responder.receiver} {
		add(part)
	}
	if fetched := qp.requester.fetched; fetched != nil {
		add(fetched.receiver)
	}
}
