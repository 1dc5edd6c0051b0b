package sweep

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/study/runner"
)

const twoSeeds = "seeds: 2\nvary: {recovery: [gbn]}\n"

// tree returns the text of each file below dir, but for those in hidden folders.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains("/"+filepath.Dir(name), "/.rocelab-") {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		texts[name] = string(text)
		return err
	}))
	return texts
}

func wantTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, tree(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func put(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)))
}

// runInto does what "rocelab run --force" does, and returns the files.
func runInto(t *testing.T, dir string, seed uint64) map[string]string {
	t.Helper()
	s, err := scenario.Parse("s.yaml", []byte(smallScenario), scenario.Options{Seed: &seed})
	must(t, err)
	folder, err := results.Create(dir, true)
	must(t, err)
	defer folder.Close()
	_, err = runner.Run(t.Context(), s, folder, runner.Options{Datapath: "native"})
	must(t, errors.Join(err, folder.Commit()))
	return tree(t, dir)
}

func TestRunsAndLogsOfTheUserAreNeverLost(t *testing.T) {
	out := t.TempDir()
	apart, inTheWay := runInto(t, out+"/runs/baseline/seed-1", 7), runInto(t, out+"/runs/gbn/seed-1", 8)
	put(t, out, "logs/0.log", "mine")
	before := tree(t, out)
	if _, err := runSpec(t, twoSeeds, Options{Out: out}); err == nil || !strings.Contains(err.Error(), "already holds files") {
		t.Errorf("got %v", err)
	}
	wantTree(t, out, before)
	for _, force := range []bool{true, false, true} {
		if result := mustRun(t, twoSeeds, Options{Out: out, Force: force}); len(result.Troubled()) > 0 || result.Cells[0].Run.Summary.Seed != 1 {
			t.Errorf("got %+v", result.Cells)
		}
		wantTree(t, out+"/runs/baseline/seed-1", apart)
		wantTree(t, out+"/runs/gbn/orig.seed-1", inTheWay)
		wantTree(t, out+"/logs", map[string]string{"0.log": "mine"})
	}
}

func TestAResumeRefusesARunThatItDidNotMake(t *testing.T) {
	for name, replace := range map[string]func(out string){
		"another run": func(out string) { runInto(t, out+"/runs/gbn/seed-1", 1) },
		"another seed's": func(out string) {
			must(t, errors.Join(os.RemoveAll(out+"/runs/gbn/seed-1"), os.Rename(out+"/runs/gbn/seed-2", out+"/runs/gbn/seed-1")))
		},
	} {
		out := mustRun(t, twoSeeds, Options{Out: t.TempDir()}).Dir
		replace(out)
		before := tree(t, out)
		if _, err := runSpec(t, twoSeeds, Options{Out: out}); !errors.Is(err, errForeign) {
			t.Errorf("%s: got %v", name, err)
		}
		wantTree(t, out, before)
		if opened, err := Open(out); err != nil || opened.Cells[0].Run != nil {
			t.Errorf("%s would be in a report, or %v", name, err)
		}
	}
}

func TestAResumeRepairsADamagedRun(t *testing.T) {
	out := mustRun(t, twoSeeds, Options{Out: t.TempDir()}).Dir
	want := tree(t, out)
	must(t, os.Remove(out+"/runs/gbn/seed-1/pfc.txt"))
	put(t, out, "runs/gbn/seed-2/flows.csv", "id")
	if opened, err := Open(out); err != nil || opened.Cells[0].Run == nil || opened.Cells[1].Run != nil {
		t.Errorf("a report should have the pruned run and not the changed one: %v", err)
	}
	mustRun(t, twoSeeds, Options{Out: out})
	want["runs/gbn/seed-2/flows.csv.orig"] = "id"
	wantTree(t, out, want)
}

func TestAnInterruptedForceKeepsTheEarlierSweep(t *testing.T) {
	const changed = twoSeeds + "set: {mtu: 2048}"
	out := mustRun(t, "seeds: 3\nvary: {recovery: [gbn, sr]}", Options{Out: t.TempDir()}).Dir
	before := tree(t, out)
	spec, err := readSpec(changed)
	must(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err = Run(ctx, spec, Options{Out: out, Force: true, Jobs: 1, Progress: func(done, _ int) {
		if done == 1 {
			interrupt()
		}
	}})
	if !errors.Is(err, runner.ErrInterrupted) {
		t.Fatalf("got %v", err)
	}
	wantTree(t, out, before)

	var progress []int
	result := mustRun(t, changed, Options{Out: out, Force: true, Progress: func(done, _ int) { progress = append(progress, done) }})
	if _, err := result.Cells[0].Run.Flows(); err != nil || !slices.Equal(progress, []int{1, 2}) {
		t.Errorf("got %v, and the progress %v", err, progress)
	}
	wantTree(t, out, tree(t, mustRun(t, changed, Options{Out: t.TempDir()}).Dir))
}

// spoilAt edits the frozen scenario once that many runs are done, so that the others fail.
func spoilAt(t *testing.T, dir string, count int) func(done, total int) {
	return func(done, _ int) {
		if done == count {
			put(t, dir, "runs/gbn/scenario.yaml", smallScenario)
		}
	}
}

func TestAForcedSweepThatMissesARunReplacesNothing(t *testing.T) {
	out := mustRun(t, twoSeeds, Options{Out: t.TempDir()}).Dir
	before := tree(t, out)
	_, err := runSpec(t, twoSeeds, Options{Out: out, Force: true, Jobs: 1, Progress: spoilAt(t, filepath.Join(out, nextDir), 1)})
	if err == nil || !strings.Contains(err.Error(), "scenario.yaml has changed") {
		t.Errorf("got %v", err)
	}
	wantTree(t, out, before)
}

func TestAVariantThatMissesARunHasNoMean(t *testing.T) {
	const text = "seeds: 3\nvary: {recovery: [sr, gbn]}\nmetrics: [flows.total / flows.total]"
	out := t.TempDir()
	mustRun(t, text, Options{Out: out, Jobs: 1, Progress: spoilAt(t, out, 5)})
	rows := func() []string {
		return columns(t, filepath.Join(out, tableFile), "runs", "mean", "ci95_low")
	}
	if got := rows(); !slices.Equal(got, []string{"3|1|1", "2||"}) || !strings.Contains(tree(t, out)["logs/5.log"], "has changed") {
		t.Errorf("got %q, or no log", got)
	}
	mustRun(t, text, Options{Out: out})
	if _, err := os.Stat(filepath.Join(out, logsDir)); err == nil || !slices.Equal(rows(), []string{"3|1|1", "3|1|1"}) {
		t.Errorf("got %q, or the log stayed", rows())
	}
}

func TestNothingElseWritesInARunningSweep(t *testing.T) {
	out := t.TempDir()
	for _, force := range []bool{false, true} {
		mustRun(t, twoSeeds, Options{Out: out, Force: force, Jobs: 1, Progress: func(int, int) {
			for _, path := range []string{out, out + "/runs/gbn/seed-2"} {
				if _, err := results.Create(path, true); err == nil || !strings.Contains(err.Error(), "another rocelab is writing there") {
					t.Errorf("%s: got %v", path, err)
				}
			}
		}})
	}
}

func TestARunThatReplacesASweepTakesItsRunsAway(t *testing.T) {
	out := mustRun(t, twoSeeds, Options{Out: t.TempDir()}).Dir
	put(t, out, "runs/gbn/seed-2/flows.csv", "edited")
	folder, err := results.Create(out, true)
	must(t, err)
	defer folder.Close()
	must(t, errors.Join(folder.Write(results.SummaryFile, func(io.Writer) error { return nil }), folder.Commit()))
	if left := slices.Sorted(maps.Keys(tree(t, out))); !slices.Equal(left, []string{".rocelab-files", "runs/gbn/seed-2/flows.csv.orig", results.SummaryFile}) {
		t.Errorf("got %q", left)
	}
}

func TestAVariantRunsWithTheSeedThatItSets(t *testing.T) {
	out := t.TempDir()
	mustRun(t, "variants: {b: {seed: 9}}", Options{Out: out})
	got := mustRun(t, "variants: {a: {seed: 7}, b: {seed: 9}, c: {}}", Options{Out: out})
	for i, seed := range []uint64{7, 9, 1} {
		cell := got.Cells[i]
		if cell.Seed != seed || tree(t, cell.Run.Dir)["flows.csv"] != runInto(t, t.TempDir(), seed)["flows.csv"] {
			t.Errorf("%s is not the run with the seed %d", cell.Folder, seed)
		}
	}
}

func TestTheClustersOfAJobAreThoseThatSbatchTakes(t *testing.T) {
	t.Setenv("SLURM_CLUSTERS", "home")
	t.Setenv("SBATCH_CLUSTERS", "far")
	for options, want := range map[string]string{
		"--time=5 --cluster-constraint=x": "far", "--clusters=a,b": "a,b", "--clusters a": "a", "--cluster=a": "a", "-Ma": "a", "-M a -M b --hold": "b",
	} {
		if got := clustersOf(strings.Fields(options)); got != want {
			t.Errorf("%s: got %q", options, got)
		}
	}
}
