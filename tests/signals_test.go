package tests

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

var endingSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

// heedful lets a test start commands with SIGHUP at its default, even if nohup started the tests.
func heedful(t *testing.T) {
	t.Helper()
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(caught) })
}

func expectPartial(t *testing.T, run *exec.Cmd) {
	t.Helper()
	_ = run.Wait()
	summary := summaryIn(t, run.Dir, "out")
	if run.ProcessState.ExitCode() != 130 || !summary.Partial || summary.Flows.Finished != 1 || summary.Flows.Unfinished != 1 {
		t.Errorf("got status %d, partial %v and the flows %+v", run.ProcessState.ExitCode(), summary.Partial, summary.Flows)
	}
}

func TestASignalWritesPartialResults(t *testing.T) {
	heedful(t)
	for _, ending := range endingSignals {
		t.Run(ending.String(), func(t *testing.T) {
			run := startEndless(t, openFolder(t, endlessScenario))
			noError(t, run.Process.Signal(ending))
			expectPartial(t, run)
		})
	}
}

func TestAClosedTerminalWritesPartialResults(t *testing.T) {
	heedful(t)
	screen, terminal := pseudoTerminal(t)
	run := inFolder(openFolder(t, endlessScenario), rocelab(t, "run", "s.yaml", "--out", "out"))
	run.Stdin, run.Stdout, run.SysProcAttr = terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	startOn(t, run, screen, terminal)
	noError(t, screen.Close())
	expectPartial(t, run)
}

func TestUnderNohupAHangupStaysIgnored(t *testing.T) {
	t.Parallel()
	screen, terminal := pseudoTerminal(t)
	// nohup itself would take the terminal away, and the progress bar with it.
	run := exec.CommandContext(t.Context(), "sh", "-c", `trap "" HUP; exec "$0" run s.yaml --out out --no-report`, binary(t))
	startOn(t, inFolder(openFolder(t, endlessScenario), run), screen, terminal)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", run.Process.Pid))
	noError(t, err)
	// SIGHUP is the mask's lowest bit.
	if !regexp.MustCompile(`SigIgn:\s\w+[13579bdf]\n`).Match(status) {
		t.Errorf("SIGHUP is not ignored:\n%s", status)
	}
	noError(t, run.Process.Signal(os.Interrupt))
	expectPartial(t, run)
}

// paperFolder holds a sweep of two sizes, which is also a paper's one experiment.
func paperFolder(t *testing.T, sizes string) string {
	t.Helper()
	dir := openFolder(t, shortScenario)
	for name, text := range map[string]string{
		"sweep.yaml": "scenario: s.yaml\nvary: {workload.flow.size: [" + sizes + "]}\n",
		"paper.yaml": "title: Sizes\nexperiments:\n- {name: sizes, title: Sizes, sweep: sweep.yaml}\n",
	} {
		noError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func TestASignalLeavesASweepToResume(t *testing.T) {
	heedful(t)
	for _, verb := range []struct{ name, input, cells string }{{"sweep", "sweep.yaml", "out"}, {"reproduce", ".", "out/sizes"}} {
		for _, ending := range endingSignals {
			t.Run(verb.name+" "+ending.String(), func(t *testing.T) {
				dir := paperFolder(t, "1KB, 1000GB")
				var complaint strings.Builder
				command := inFolder(dir, rocelab(t, verb.name, verb.input, "--jobs", "1", "--out", "out"))
				command.Stderr = &complaint
				noError(t, command.Start())
				waitUntil(t, "a cell is done", func() bool { return len(finishedCells(t, dir, verb.cells)) == 1 })
				noError(t, command.Process.Signal(ending))
				if _ = command.Wait(); command.ProcessState.ExitCode() != 130 || !strings.Contains(complaint.String(), "to resume") {
					t.Errorf("got %v and %q", command.ProcessState, &complaint)
				}
			})
		}
	}
}

func TestTheFolderIsWrittenThoughNobodyReadsTheOutput(t *testing.T) {
	t.Parallel()
	for verb, input := range map[string]string{"run": "s.yaml", "sweep": "sweep.yaml", "reproduce": "."} {
		for name, open := range map[string]func(*testing.T) (reader, writer *os.File){"pipe": pipe, "terminal": pseudoTerminal} {
			t.Run(verb+" "+name, func(t *testing.T) {
				reader, writer := open(t)
				defer writer.Close()
				noError(t, reader.Close())
				command := inFolder(paperFolder(t, "1KB, 2KB"), rocelab(t, verb, input, "--out", "out"))
				command.Stdout, command.Stderr = writer, writer
				noError(t, command.Run())
				_, err := os.Stat(filepath.Join(command.Dir, "out", "report.html"))
				noError(t, err)
			})
		}
	}
}

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	noError(t, err)
	return reader, writer
}
