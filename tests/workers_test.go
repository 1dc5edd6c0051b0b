package tests

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestAResultsFolderIsTheSameForAnyNumberOfWorkers(t *testing.T) {
	const scenario = `
topology: {leaf_spine: {leaves: 4, spines: 2, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}}
system: roce-pfc
switch: {buffer: 600KB}
series: {interval: 2us}
workload: [{incast: {senders: 12, dst: h0, size: 100KB}}, {permutation: {size: 50KB}}]
faults: [{from: leaf1, action: drop, probability: 1%}]
`
	var folders []string
	for _, workers := range []string{"1", "3"} {
		dir := openFolder(t, scenario)
		succeed(t, inFolder(dir, rocelab(t, "run", "s.yaml", "--datapath", "native", "--pcap", "--workers", workers, "--out", "out")))
		folders = append(folders, filepath.Join(dir, "out"))
	}
	if s := summaryIn(t, folders[0]); s.Pauses == 0 || s.Frames.Dropped == 0 {
		t.Errorf("the run has %d pauses and %d drops, and should have some of each", s.Pauses, s.Frames.Dropped)
	}
	files, err := filepath.Glob(filepath.Join(folders[0], "[a-z]*.*"))
	if noError(t, err); len(files) < 10 {
		t.Errorf("the folder has only %q", files)
	}
	for _, file := range files {
		one, err := os.ReadFile(file)
		noError(t, err)
		three, err := os.ReadFile(filepath.Join(folders[1], filepath.Base(file)))
		if noError(t, err); !bytes.Equal(one, three) {
			t.Errorf("%s differs", filepath.Base(file))
		}
	}
}
