package tests

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/base/version"
	"github.com/rocelab/rocelab/internal/study/sweep"
)

// Each folder here is what one release wrote, and is never changed. A new release adds its own, with:
//
//	rocelab run scenario.yaml --datapath native --no-report --out run
//	rocelab sweep sweep.yaml --no-report --out sweep
const releasesDir = "testdata/releases"

func onEachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	t.Helper()
	t.Parallel()
	releases, err := os.ReadDir(releasesDir)
	noError(t, err)
	if !slices.ContainsFunc(releases, func(release os.DirEntry) bool { return release.Name() == version.Release }) {
		t.Errorf("%s has no folder for the release %s", releasesDir, version.Release)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			dir := t.TempDir()
			noError(t, os.CopyFS(dir, os.DirFS(filepath.Join(releasesDir, release.Name()))))
			test(t, dir)
		})
	}
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	noError(t, err)
	return string(text)
}

// expectKept checks that a newer JSON or YAML document has every value of an older one. It may have more.
func expectKept(t *testing.T, older, newer string) {
	t.Helper()
	kept := leavesOf(t, newer)
	for key, value := range leavesOf(t, older) {
		if kept[key] != value {
			t.Errorf("%s was %q, and is now %q", key, value, kept[key])
		}
	}
}

func leavesOf(t *testing.T, document string) map[string]string {
	t.Helper()
	leaves := map[string]string{}
	var walk func(key string, node any)
	walk = func(key string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for name, child := range node {
				walk(key+"."+name, child)
			}
		case []any:
			for i, child := range node {
				walk(fmt.Sprint(key, ".", i), child)
			}
		default:
			leaves[key] = fmt.Sprint(node)
		}
	}
	var root any
	noError(t, yaml.Unmarshal([]byte(document), &root))
	walk("", root)
	return leaves
}

func countRows[Row any](rows []Row, err error) string { return fmt.Sprint(len(rows), err) }

func TestAReleasesResultsOpenWhole(t *testing.T) {
	onEachRelease(t, func(t *testing.T, dir string) {
		run, err := results.Open(filepath.Join(dir, "run"))
		noError(t, err)
		var summary strings.Builder
		noError(t, run.Summary.WriteJSON(&summary))
		expectKept(t, textOf(t, run.Dir, results.SummaryFile), summary.String())
		for file, got := range map[string]string{
			"flows.csv": countRows(run.Flows()), "ports.csv": countRows(run.Ports()),
			"port_series.csv": countRows(run.PortSeries()), "flow_series.csv": countRows(run.FlowSeries()),
		} {
			if want := fmt.Sprint(strings.Count(textOf(t, run.Dir, file), "\n")-1, nil); got != want {
				t.Errorf("%s: got the rows and error %s, want %s", file, got, want)
			}
		}

		succeed(t, inFolder(dir, rocelab(t, "report", "run")))
		if page := textOf(t, run.Dir, "report.html"); !strings.Contains(page, run.Summary.Digest) {
			t.Error("the report lacks the run's digest")
		}
		if worst := succeed(t, inFolder(dir, rocelab(t, "explain", "run"))); !strings.Contains(worst, results.Rounded(run.Summary.Slowdown.Max)) {
			t.Errorf("the worst slowdown is not in:\n%s", worst)
		}

		// A corrected result may change the digest. The story is then refused, and otherwise told.
		succeed(t, inFolder(dir, rocelab(t, "run", "run/scenario.yaml", "--datapath", "native", "--no-report", "--out", "again")))
		want := "now runs to the digest"
		if summaryIn(t, dir, "again").Digest == run.Summary.Digest {
			want = "DROPPED   packet 5"
		}
		if story := invoke(t, inFolder(dir, rocelab(t, "explain", "run", "--flow", "0"))); !strings.Contains(story.stdout+story.stderr, want) {
			t.Errorf("want %q in %+v", want, story)
		}
	})
}

func TestAReleasesScenariosMeanWhatTheyDid(t *testing.T) {
	onEachRelease(t, func(t *testing.T, dir string) {
		for _, file := range []string{"scenario.yaml", "run/scenario.yaml"} {
			succeed(t, inFolder(dir, rocelab(t, "run", file, "--datapath", "native", "--no-report", "--force", "--out", "again")))
			expectKept(t, textOf(t, dir, "run", results.ScenarioFile), textOf(t, dir, "again", results.ScenarioFile))
		}
	})
}

func TestAReleasesSweepOpensWholeAndIsNotMixedWithNewRuns(t *testing.T) {
	onEachRelease(t, func(t *testing.T, dir string) {
		resumed := invoke(t, inFolder(dir, rocelab(t, "sweep", "sweep.yaml", "--seeds", "3", "--out", "sweep")))
		if resumed.status != 2 || !strings.Contains(resumed.stderr, "another build of rocelab started it") {
			t.Errorf("got %+v", resumed)
		}

		result, err := sweep.Open(filepath.Join(dir, "sweep"))
		noError(t, err)
		table, err := csv.NewReader(strings.NewReader(textOf(t, result.Dir, "table.csv"))).ReadAll()
		noError(t, err)
		for i, row := range table[1:] {
			row = row[len(result.Axes):]
			m, err := metric.Parse(row[0])
			noError(t, err)
			e, err := m.Estimate(result.RunsOf(i / len(result.Metrics)))
			noError(t, err)
			if fmt.Sprint(e.Runs) != row[1] || e.Mean.String() != row[2] {
				t.Errorf("got %+v for %q", e, row)
			}
		}
		succeed(t, inFolder(dir, rocelab(t, "report", "sweep")))
		page := textOf(t, result.Dir, "report.html")
		for _, variant := range result.Variants {
			if !strings.Contains(page, variant.Labels[0]) {
				t.Errorf("the report lacks %s", variant.Name())
			}
		}
	})
}
