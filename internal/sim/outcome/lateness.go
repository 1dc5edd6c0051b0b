package outcome

import "time"

// Lateness says how long after their time frames were handled, on the machine's clock.
type Lateness struct {
	Frames int64         `json:"frames"`
	P50    time.Duration `json:"p50"`
	P99    time.Duration `json:"p99"`
	Max    time.Duration `json:"max"`
}
