package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAConfigsFilesComeFromOneFolderThatIsNotInDoubt(t *testing.T) {
	// The config is sim/out/config.txt, and names mix/topology.txt and mix/flow.txt. A * marks a file with other content.
	for _, c := range []struct{ name, working, files, want, note, refusal string }{
		{name: "the config's folder", files: "sim/out/mix/topology.txt sim/out/mix/flow.txt", want: "sim/out/mix"},
		{name: "the working folder", files: "here/mix/topology.txt here/mix/flow.txt", want: "here/mix"},
		{name: "a folder above", files: "sim/mix/topology.txt sim/mix/flow.txt sim/out/flow.txt*", want: "sim/mix", note: "as if the simulator started in"},
		{name: "two equal copies", files: "sim/mix/topology.txt sim/mix/flow.txt here/mix/topology.txt here/mix/flow.txt", want: "here/mix"},
		{name: "two that differ", files: "sim/mix/topology.txt sim/mix/flow.txt* here/mix/topology.txt here/mix/flow.txt", refusal: "config.txt:2:11: FLOW_FILE could be"},
		{
			name: "run from the config's folder", working: "sim/out", want: "sim/out/mix",
			files: "sim/mix/topology.txt sim/mix/flow.txt* sim/out/mix/topology.txt sim/out/mix/flow.txt",
		},
		{name: "one here and one above", working: "sim/out", files: "sim/out/mix/topology.txt sim/mix/flow.txt", refusal: "reads both from one folder"},
		{name: "copied out together", files: "sim/out/topology.txt sim/out/flow.txt", want: "sim/out", note: "beside the config"},
		{name: "missing from the tree", files: "sim/mix/topology.txt sim/out/topology.txt sim/out/flow.txt", refusal: "FLOW_FILE mix/flow.txt was not found"},
		{name: "nowhere", refusal: "config.txt:1:15: TOPOLOGY_FILE mix/topology.txt was not found"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			config := writeAt(t, filepath.Join(root, "sim/out/config.txt"), strings.ReplaceAll(sampleHPCC, "mix/", `mix\`))
			for file := range strings.FieldsSeq(c.files) {
				content := sampleTopology
				if name, other := strings.CutSuffix(file, "*"); other {
					file, content = name, "1\n0 2 3 100 1 2\n"
				} else if strings.HasSuffix(file, "flow.txt") {
					content = sampleFlows
				}
				writeAt(t, filepath.Join(root, file), content)
			}
			if c.working == "" {
				c.working = "here"
			}
			if err := os.MkdirAll(filepath.Join(root, c.working), 0o755); err != nil {
				t.Fatal(err)
			}
			t.Chdir(filepath.Join(root, c.working))
			read, err := ReadScenario(config)
			if c.refusal != "" {
				wantError(t, err, c.refusal)
				return
			}
			must(read, err)(t)
			for key, name := range map[string]string{"topology.file": "topology.txt", "workload.file.path": "flow.txt"} {
				if got, want := lookUp(read.Root, key).Text, filepath.Join(root, c.want, name); got != want {
					t.Errorf("took %s, want %s", got, want)
				}
			}
			if c.note != "" {
				wantLine(t, read.Assumptions, c.note)
			}
		})
	}
}
