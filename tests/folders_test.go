package tests

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// visibleFiles returns the text of each file below dir that is not in a hidden folder.
func visibleFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	noError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(filepath.Dir(name), ".rocelab-") {
			texts[name] = textOf(t, dir, name)
		}
		return err
	}))
	return texts
}

func interruptAndCompare(t *testing.T, command *exec.Cmd, earlier map[string]string) {
	t.Helper()
	noError(t, command.Process.Signal(os.Interrupt))
	if _ = command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("got %v", command.ProcessState)
	}
	if diff := cmp.Diff(earlier, visibleFiles(t, filepath.Join(command.Dir, "out"))); diff != "" {
		t.Error(diff)
	}
}

func TestAnInterruptedForcedRunKeepsCompleteResults(t *testing.T) {
	t.Parallel()
	dir := openFolder(t, endlessScenario)
	succeed(t, inFolder(dir, rocelab(t, "run", "s.yaml", "--out", "out", "--no-report", "--set", "stop=1ms")))
	earlier := visibleFiles(t, filepath.Join(dir, "out"))
	interruptAndCompare(t, startEndless(t, dir, "--force"), earlier)
}

func TestAnInterruptedForcedPaperKeepsEveryExperiment(t *testing.T) {
	t.Parallel()
	dir := paperFolder(t, "1KB")
	noError(t, os.WriteFile(filepath.Join(dir, "paper.yaml"), []byte(`title: Sizes
experiments:
- {name: first, title: First, sweep: sweep.yaml, full: {set: {mtu: 512}}}
- {name: second, title: Second, sweep: sweep.yaml, full: {vary: {workload.flow.size: [2KB, 1000GB]}}}
`), 0o644))
	succeed(t, inFolder(dir, rocelab(t, "reproduce", ".", "--no-report", "--out", "out")))
	earlier := visibleFiles(t, filepath.Join(dir, "out"))
	forced := inFolder(dir, rocelab(t, "reproduce", ".", "--full", "--force", "--jobs", "1", "--out", "out"))
	noError(t, forced.Start())
	waitUntil(t, "the second experiment has a run", func() bool { return len(finishedCells(t, dir, "out/second/.rocelab-next")) > 0 })
	for _, out := range []string{"out", "out/first"} {
		got := invoke(t, inFolder(dir, rocelab(t, "run", "s.yaml", "--force", "--out", out)))
		if got.status != 2 || !strings.Contains(got.stderr, "another rocelab is writing there") {
			t.Errorf("a run into %s got %+v", out, got)
		}
	}
	interruptAndCompare(t, forced, earlier)
}

func TestALinkCalledResultsStays(t *testing.T) {
	t.Parallel()
	dir := openFolder(t, shortScenario)
	noError(t, os.Symlink(t.TempDir(), filepath.Join(dir, "results")))
	succeed(t, inFolder(dir, rocelab(t, "run", "s.yaml", "--datapath", "native", "--no-report")))
	_, err := os.Readlink(filepath.Join(dir, "results"))
	noError(t, err)
}

func TestForceLosesNothingOfAFolderWithoutSums(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	noError(t, os.CopyFS(dir, os.DirFS("testdata/releases/0.1.0")))
	for _, command := range [][]string{{"run", "scenario.yaml"}, {"sweep", "sweep.yaml"}} {
		out := filepath.Join(dir, command[0])
		earlier := visibleFiles(t, out)
		got := invoke(t, inFolder(dir, rocelab(t, append(command, "--datapath", "native", "--no-report", "--force", "--out", out)...)))
		if !strings.Contains(got.stderr, "may be yours") {
			t.Errorf("got %+v", got)
		}
		now := visibleFiles(t, out)
		for name, text := range earlier {
			if name != ".rocelab-files" && now[name+".orig"] != text && now[strings.Replace(name, "/seed-", "/orig.seed-", 1)] != text {
				t.Errorf("%s lost %s", command[0], name)
			}
		}
	}
}

// standInSlurm has the one cluster "far", on which a job runs its first task once the file "go" exists.
// Like the real one, its squeue names the cluster even if that has no job.
var standInSlurm = map[string]string{
	"sbatch": `for word; do case $word in --chdir=*) dir=${word#*=};; esac; done
cat >"$SLURM/job.$$"
(
	while [ -e "$SLURM/job.$$" ] && [ ! -e "$SLURM/go" ]; do sleep 0.05; done
	cd "$dir" && eval "$ON_NODE" && SLURM_ARRAY_TASK_ID=0 sh "$SLURM/job.$$"
	echo $? >"$SLURM/status.$$"
	rm -f "$SLURM/job.$$"
) </dev/null >/dev/null 2>&1 &`,
	"squeue":  `case "$*" in *--clusters=far*) echo "CLUSTER: far"; ls "$SLURM" | sed -n 's/^job\.//p';; esac`,
	"scancel": `case "$*" in *--clusters=far*) rm -f "$SLURM"/job.*;; esac`,
}

func onStandInSlurm(t *testing.T, dir string) (state string, sweep func(onNode string, more ...string) *exec.Cmd) {
	t.Helper()
	state = t.TempDir()
	for name, script := range standInSlurm {
		// A script that this process wrote may still be open in a child that another test is starting.
		install := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, filepath.Join(state, name))
		install.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
		succeed(t, install)
	}
	return state, func(onNode string, more ...string) *exec.Cmd {
		command := inFolder(dir, rocelab(t, append([]string{"sweep", "s.yaml", "--slurm", "--no-report", "--out", "out"}, more...)...))
		command.Env = append(os.Environ(), "SLURM="+state, "ON_NODE="+onNode, "PATH="+state+":"+os.Getenv("PATH"))
		return command
	}
}

func TestForceCancelsTheEarlierJobOnItsCluster(t *testing.T) {
	t.Parallel()
	dir := openFolder(t, shortScenario)
	state, sweep := onStandInSlurm(t, dir)
	jobs := func() []string { jobs, _ := filepath.Glob(state + "/job.*"); return jobs }
	first := sweep("", "--sbatch=-Mfar")
	noError(t, first.Start())
	waitUntil(t, "the job is queued", func() bool { return len(jobs()) > 0 })
	noError(t, first.Process.Kill())
	_ = first.Wait()
	old := jobs()[0]

	forced := sweep("", "--sbatch=--clusters=far", "--force", "--set", "workload.flow.size=1234")
	noError(t, forced.Start())
	waitUntil(t, "only the new job is queued", func() bool { now := jobs(); return len(now) == 1 && now[0] != old })
	noError(t, os.WriteFile(state+"/go", nil, 0o644))
	noError(t, forced.Wait())
	if flows := textOf(t, dir, "out/runs/scenario/seed-1/flows.csv"); !strings.Contains(flows, ",1234,") {
		t.Errorf("got %s", flows)
	}
}

func TestATaskWhoseRunLeftNoResultsFails(t *testing.T) {
	t.Parallel()
	state, sweep := onStandInSlurm(t, openFolder(t, shortScenario))
	noError(t, os.WriteFile(state+"/go", nil, 0o644))
	got := invoke(t, sweep("rm runs/scenario/scenario.yaml", "--sbatch=--clusters=far"))
	if statuses, _ := filepath.Glob(state + "/status.*"); got.status != 1 || len(statuses) != 1 || textOf(t, statuses[0]) != "2\n" {
		t.Errorf("got %+v, and the tasks %q", got, statuses)
	}
}
