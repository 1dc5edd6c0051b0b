package results

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/sim/outcome"
)

type files map[string]string

func stage(t *testing.T, folder *Folder, staged files) {
	t.Helper()
	for name, text := range staged {
		must(t, folder.Write(name, func(out io.Writer) error { _, err := io.WriteString(out, text); return err }))
	}
}

func create(t *testing.T, dir string, staged files) *Folder {
	t.Helper()
	folder, err := Create(dir, true)
	must(t, err)
	t.Cleanup(folder.Close)
	stage(t, folder, staged)
	return folder
}

func commitFiles(t *testing.T, dir string, staged files) *Folder {
	t.Helper()
	folder := create(t, dir, staged)
	must(t, folder.Commit())
	folder.Close()
	return folder
}

func wantFiles(t *testing.T, dir string, want files) {
	t.Helper()
	got := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != manifestFile && !strings.Contains(name, locksDir) {
			got[name] = content(t, dir, name)
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func putFiles(t *testing.T, dir string, theirs files) {
	t.Helper()
	for name, text := range theirs {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
}

// die leaves the folder as kill -9 would.
func die(t *testing.T, folder *Folder) {
	t.Helper()
	must(t, os.Rename(folder.lock.file, filepath.Join(folder.Path, locksDir, fmt.Sprintf("%s.%d.earlier.0.", thisMachine(), os.Getpid()))))
	folder.closed = true
	close(folder.lock.released)
}

func TestAFolderWithFilesNeedsForce(t *testing.T) {
	dir := t.TempDir()
	putFiles(t, dir, files{"notes.txt": "mine"})
	if _, err := Create(dir, false); err == nil || !strings.Contains(err.Error(), "--force") {
		t.Errorf("got %v", err)
	}
	wantFiles(t, dir, files{"notes.txt": "mine"})
}

func TestForceReplacesOurFilesAndLosesNoOthers(t *testing.T) {
	dir := t.TempDir()
	commitFiles(t, dir, files{SummaryFile: "old", CaptureFile: "old", "inputs/flow.txt": "old"})
	report, err := Extend(dir)
	must(t, err)
	stage(t, report, files{"figures/a.svg": "old"})
	must(t, report.Commit())
	report.Close()
	putFiles(t, dir, files{"notes.txt": "mine", "figures/mine.svg": "mine", ScenarioFile: "mine", ScenarioFile + ".orig": "mine too"})

	folder := commitFiles(t, dir, files{SummaryFile: "new", ScenarioFile: "new"})
	wantFiles(t, dir, files{
		SummaryFile: "new", ScenarioFile: "new",
		"notes.txt": "mine", "figures/mine.svg": "mine", ScenarioFile + ".orig": "mine too", ScenarioFile + ".orig2": "mine",
	})
	if _, err := os.Stat(filepath.Join(dir, "inputs")); err == nil || !cmp.Equal(folder.SetAside, []string{ScenarioFile + ".orig2"}) {
		t.Errorf("an empty folder stayed, or the files set aside are %q", folder.SetAside)
	}
	commitFiles(t, dir, nil)
	wantFiles(t, dir, files{"notes.txt": "mine", "figures/mine.svg": "mine", ScenarioFile + ".orig": "mine too", ScenarioFile + ".orig2": "mine"})
}

func TestNothingOutsideTheFolderIsTouched(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "out")
	commitFiles(t, dir, files{SummaryFile: "old"})
	putFiles(t, parent, files{"outside": "mine", "out/" + manifestFile: "../outside\nup/outside\n" + filepath.Join(parent, "outside") + "\nflows.csv\n"})
	must(t, errors.Join(os.Symlink("..", filepath.Join(dir, "up")), os.Symlink("..", filepath.Join(dir, "figures")), os.Symlink("../outside", filepath.Join(dir, flowsFile))))
	commitFiles(t, dir, files{flowsFile: "new", "figures/outside": "new"})
	if content(t, parent, "outside") != "mine" || content(t, dir, flowsFile) != "new" {
		t.Error("a link or the manifest led outside the folder")
	}
}

func TestAKillBeforeTheCommitLeavesWhatWasThere(t *testing.T) {
	fresh, used := filepath.Join(t.TempDir(), "out"), t.TempDir()
	die(t, create(t, fresh, files{SummaryFile: "new"}))
	if _, err := Open(fresh); !errors.Is(err, ErrNoResults) {
		t.Errorf("got %v", err)
	}
	again, err := Create(fresh, false)
	must(t, err)
	again.Close()
	wantFiles(t, fresh, files{})

	commitFiles(t, used, files{SummaryFile: "old", flowsFile: "old"})
	die(t, create(t, used, files{SummaryFile: "new", flowsFile: "new"}))
	wantFiles(t, used, files{SummaryFile: "old", flowsFile: "old", stagingDir + "/" + SummaryFile: "new", stagingDir + "/" + flowsFile: "new"})
}

func TestAKillDuringTheCommitIsFinishedByTheNextReader(t *testing.T) {
	staged := files{SummaryFile: `{"format": 1}`, flowsFile: "new", portsFile: "new"}
	for steps := range 4 {
		dir := t.TempDir()
		commitFiles(t, dir, files{SummaryFile: "old", flowsFile: "old", CaptureFile: "old"})
		folder := create(t, dir, staged)
		must(t, folder.seal())
		sealed := filepath.Join(dir, landingDir)
		must(t, os.Rename(folder.staging(), sealed))
		root, err := os.OpenRoot(dir)
		must(t, err)
		l, names := landing{root: root}, []string{flowsFile, portsFile, SummaryFile}
		if steps > 0 {
			must(t, l.makeRoom(names, readManifest(dir), readManifest(sealed)))
			must(t, l.move(names[:steps-1]))
			if _, err := root.Stat(SummaryFile); err == nil {
				t.Errorf("after %d steps the folder looks complete", steps)
			}
		}
		must(t, root.Close())
		die(t, folder)
		want := maps.Clone(staged)
		if steps == 1 {
			putFiles(t, dir, files{portsFile: "mine, since the kill"})
			want[portsFile+".orig"] = "mine, since the kill"
		}
		_, err = Open(dir)
		must(t, err)
		wantFiles(t, dir, want)
	}
}

func TestTwoRunsCannotShareAFolder(t *testing.T) {
	dir := t.TempDir()
	first := create(t, dir, files{SummaryFile: "first"})
	if _, err := Create(dir, true); err == nil || !strings.Contains(err.Error(), "another rocelab") {
		t.Errorf("got %v", err)
	}
	must(t, first.Commit())
	wantFiles(t, dir, files{SummaryFile: "first"})
}

func TestARunThatFailsLeavesNoFolder(t *testing.T) {
	parent := t.TempDir()
	create(t, filepath.Join(parent, "a", "b"), files{SummaryFile: "new"}).Close()
	if entries, _ := os.ReadDir(parent); len(entries) > 0 {
		t.Errorf("%v stayed", entries)
	}
}

func TestNewPathsDiffer(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := NewPath("some/incast.yaml")
	must(t, err)
	if second, err := NewPath("incast.yaml"); err != nil || first == second || !strings.HasPrefix(first, "results/incast-2") {
		t.Errorf("got %s and %s, %v", first, second, err)
	}
}

func TestAFullOrReadOnlyDiskHarmsNoEarlierResult(t *testing.T) {
	testenv.Root(t)
	dir, earlier := t.TempDir(), files{SummaryFile: "old", flowsFile: "old"}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64k"); err != nil {
		testenv.Lacks(t, "needs to mount a tmpfs: "+err.Error())
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) })
	commitFiles(t, dir, earlier)

	r, folder := eventfulRun(), create(t, dir, nil)
	for range 5000 {
		r.add(0, us, outcome.Finished)
	}
	if err := Write(folder, &r.Source, &r.Outcome, r.summary()); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "cannot write to "+dir) {
		t.Errorf("got %v", err)
	}
	folder.Close()
	wantFiles(t, dir, earlier)

	must(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	for _, out := range []string{dir, filepath.Join(dir, "new")} {
		if _, err := Create(out, true); !errors.Is(err, syscall.EROFS) {
			t.Errorf("got %v", err)
		}
	}
}

func TestUnderSudoNewFilesBelongToTheCaller(t *testing.T) {
	testenv.Root(t)
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "5678")
	parent := t.TempDir()
	commitFiles(t, filepath.Join(parent, "a", "b"), files{SummaryFile: "new", "figures/a.svg": "new"})
	must(t, filepath.Walk(parent, func(path string, info fs.FileInfo, err error) error {
		if owner := info.Sys().(*syscall.Stat_t); (owner.Uid == 1234 && owner.Gid == 5678) != (path != parent) {
			t.Errorf("%s belongs to %d:%d", path, owner.Uid, owner.Gid)
		}
		return err
	}))
}
