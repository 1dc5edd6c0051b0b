package lab_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/rocelab/rocelab/lab"
)

func ExampleRun() {
	summary, err := lab.Run(context.Background(), "../examples/demo.yaml", lab.RunOptions{Set: []string{"recovery=sr"}, Datapath: "native"})
	if err != nil {
		log.Fatal(err)
	}
	finished, err := summary.Number("flows.finished")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(finished, "flows finished, with the faults", summary.Faults())
	// Output: 8 flows finished, with the faults []
}

func TestACancelledRunKeepsItsPartialResults(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	out := t.TempDir()
	summary, err := lab.Run(ctx, "../examples/demo.yaml", lab.RunOptions{Set: []string{"workload.permutation.size=1TB"}, Datapath: "native", Out: out})
	if !errors.Is(err, context.Canceled) || summary == nil {
		t.Fatalf("got %v, %v", summary, err)
	}
	if unfinished, _ := summary.Number("flows.unfinished"); unfinished != 8 {
		t.Errorf("got\n%v", summary)
	}
	if _, err := os.Stat(filepath.Join(out, "summary.json")); err != nil {
		t.Error(err)
	}
	if _, err := summary.Number("digest"); err == nil {
		t.Error("the digest passed for a number")
	}
}
