package results

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestALockCoversItsSubfolderAndNoOther(t *testing.T) {
	dir := t.TempDir()
	lock, err := LockFolder(dir, "runs")
	must(t, err)
	defer lock.Release()
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(dir, link))
	for _, path := range []string{dir, dir + "/runs", dir + "/runs/a/seed-1", link + "/runs/a"} {
		if _, err := Create(path, true); !errors.Is(err, errBusy) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if exists(filepath.Join(dir, "runs")) {
		t.Error("a refused run left its folder")
	}
	commitFiles(t, filepath.Join(dir, "other"), files{SummaryFile: "new"})
}

func TestAPartThatIsBeingWrittenKeepsTheWholeFromBeingReplaced(t *testing.T) {
	dir := t.TempDir()
	whole := create(t, dir, nil)
	whole.AddPart("runs/a", "plan")
	must(t, whole.Commit())
	whole.Close()
	part, err := CreatePart(filepath.Join(dir, "runs/a"), "plan")
	must(t, err)
	defer part.Close()
	if _, err := Create(dir, true); !errors.Is(err, errBusy) {
		t.Errorf("got %v", err)
	}
}

func TestOfManyThatComeAtOnceNoTwoHoldTheLock(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	var holders atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for held := 0; held < 10; {
				lock, err := LockFolder(dir, "")
				if err != nil {
					continue
				}
				if held++; holders.Add(1) > 1 {
					t.Error("two hold the lock")
				}
				time.Sleep(time.Millisecond)
				holders.Add(-1)
				lock.Release()
			}
		})
	}
	group.Wait()
}

func TestAnotherMachinesLockLastsWhileItIsTouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		theirs := filepath.Join(dir, locksDir, "elsewhere.1.1.0.")
		must(t, errors.Join(os.Mkdir(filepath.Dir(theirs), 0o777), os.WriteFile(theirs, nil, 0o666)))
		touch := func() { must(t, os.Chtimes(theirs, time.Now(), time.Now())) }
		touch()
		time.AfterFunc(lease-beat, touch)
		if err := requireUnlocked(dir, "."); !errors.Is(err, errBusy) {
			t.Errorf("got %v", err)
		}
		must(t, requireUnlocked(dir, "."))
	})
}

func TestAHolderTouchesItsLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock, err := LockFolder(t.TempDir(), "")
		must(t, err)
		defer lock.Release()
		must(t, os.Chtimes(lock.file, time.Unix(1, 0), time.Unix(1, 0)))
		time.Sleep(2 * beat)
		if touched, err := lastBeat(lock.file); err != nil || touched.Unix() == 1 {
			t.Errorf("got %v, %v", touched, err)
		}
	})
}

func TestAWriterThatLostItsLockChangesNothing(t *testing.T) {
	dir := t.TempDir()
	first := create(t, dir, files{SummaryFile: "first"})
	must(t, os.Remove(first.lock.file))
	second := create(t, dir, files{SummaryFile: "second"})
	if err := first.Commit(); !errors.Is(err, errLockLost) {
		t.Errorf("got %v", err)
	}
	first.Close()
	must(t, second.Commit())
	wantFiles(t, dir, files{SummaryFile: "second"})
}
