package results

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
)

func TestAFileThatWasEditedIsNeverLost(t *testing.T) {
	dir := t.TempDir()
	commitFiles(t, dir, files{SummaryFile: "old", ScenarioFile: "old", CaptureFile: "old", flowsFile: "old"})
	putFiles(t, dir, files{ScenarioFile: "odd", CaptureFile: "trimmed"})
	// A report in between must not adopt the edits.
	for _, page := range []string{"first", "second"} {
		report, err := Extend(dir)
		must(t, err)
		stage(t, report, files{"report.html": page})
		must(t, report.Commit())
		report.Close()
		putFiles(t, dir, files{"report.html": page + ", with notes"})
	}
	commitFiles(t, dir, files{SummaryFile: "new", ScenarioFile: "new"})
	wantFiles(t, dir, files{
		SummaryFile: "new", ScenarioFile: "new", ScenarioFile + ".orig": "odd", CaptureFile + ".orig": "trimmed",
		"report.html.orig": "first, with notes", "report.html.orig2": "second, with notes",
	})
}

func TestFilesListedWithoutSumsAreSetAside(t *testing.T) {
	dir := t.TempDir()
	putFiles(t, dir, files{manifestFile: "flows.csv\nreport.html\nsummary.json\n", flowsFile: "a", "report.html": "b", SummaryFile: "c"})
	commitFiles(t, dir, files{SummaryFile: "new", flowsFile: "new"})
	wantFiles(t, dir, files{SummaryFile: "new", flowsFile: "new", "flows.csv.orig": "a", "report.html.orig": "b", "summary.json.orig": "c"})
}

func TestALinkInPlaceOfOurFolderStays(t *testing.T) {
	dir := t.TempDir()
	commitFiles(t, dir, files{"figures/a.svg": "old"})
	must(t, errors.Join(os.Rename(filepath.Join(dir, "figures"), filepath.Join(dir, "kept")), os.Symlink("kept", filepath.Join(dir, "figures"))))
	commitFiles(t, dir, files{SummaryFile: "new"})
	if content(t, dir, "figures/a.svg") != "old" {
		t.Error("the figure is gone")
	}
}

func TestVerifyHeedsTheResultsAndNotTheirReport(t *testing.T) {
	dir := t.TempDir()
	commitFiles(t, dir, files{SummaryFile: "s", flowsFile: "f", portsFile: "p"})
	report, err := Extend(dir)
	must(t, err)
	stage(t, report, files{"report.html": "page"})
	must(t, report.Commit())
	report.Close()
	putFiles(t, dir, files{"report.html": "edited"})
	must(t, Verify(dir))
	must(t, os.Remove(filepath.Join(dir, flowsFile)))
	if err := Verify(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	putFiles(t, dir, files{portsFile: "q"})
	if err := Verify(dir); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}

func watchSyncs(t *testing.T, watch func(path string) error) {
	t.Helper()
	var mutex sync.Mutex
	syncFile = func(file *os.File) error {
		mutex.Lock()
		defer mutex.Unlock()
		return watch(file.Name())
	}
	t.Cleanup(func() { syncFile = (*os.File).Sync })
}

func TestResultsAreOnTheDiskBeforeTheyCount(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "a", "out")
	synced := map[string][]string{}
	watchSyncs(t, func(path string) error {
		phase := "staged"
		switch {
		case exists(filepath.Join(dir, SummaryFile)):
			phase = "complete"
		case exists(filepath.Join(dir, flowsFile)):
			phase = "moved"
		case exists(filepath.Join(dir, landingDir)):
			phase = "sealed"
		}
		name, err := filepath.Rel(dir, path)
		synced[phase] = append(synced[phase], name)
		return err
	})
	commitFiles(t, dir, files{SummaryFile: "new", flowsFile: "new", "figures/a.svg": "new"})
	const s = stagingDir + "/"
	for phase, names := range map[string][]string{
		"staged": {s + SummaryFile, s + flowsFile, s + "figures/a.svg", s + manifestFile, s + "figures", stagingDir},
		"sealed": {".", "..", "../.."}, "moved": {".", "figures"}, "complete": {"."},
	} {
		for _, name := range names {
			if !slices.Contains(synced[phase], name) {
				t.Errorf("%s was not synced when the files were %s", name, phase)
			}
		}
	}
}

func TestAFailedSyncKeepsTheEarlierResults(t *testing.T) {
	dir := t.TempDir()
	commitFiles(t, dir, files{SummaryFile: "old"})
	watchSyncs(t, func(string) error { return syscall.EIO })
	folder := create(t, dir, files{SummaryFile: "new"})
	if err := folder.Commit(); !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v", err)
	}
	folder.Close()
	wantFiles(t, dir, files{SummaryFile: "old"})
}
