package sweep

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rocelab/rocelab/internal/exit"
)

// mostTasks keeps an array within Slurm's default MaxArraySize. In a larger sweep, a task runs several cells.
const mostTasks = 1000

func findSlurm() error {
	for _, program := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(program); err != nil {
			return exit.Lacking(fmt.Errorf("--slurm needs %s, which is not on the PATH; run it on the cluster's login node", program))
		}
	}
	return nil
}

// slurmJob is named after the sweep's folder, so that a sweep that is resumed finds the job that it left running.
type slurmJob struct{ dir, name string }

func (w *work) runOnSlurm(ctx context.Context) error {
	dir, err := filepath.Abs(w.Out)
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(dir))
	job := slurmJob{dir, fmt.Sprintf("rocelab-%x", sum[:6])}
	if err = w.await(ctx, job); err == nil {
		if err = w.submit(ctx, job); err == nil {
			err = w.await(ctx, job)
		}
	}
	if ctx.Err() != nil {
		if _, err := slurm(context.WithoutCancel(ctx), "", "scancel", job.filter()...); err != nil {
			w.warnOnce(fmt.Sprintf("the job %s may still be running: %v", job.name, err))
		}
	}
	return err
}

func (j slurmJob) filter() []string {
	return []string{"--name=" + j.name, "--user=" + strconv.Itoa(os.Getuid())}
}

func slurm(ctx context.Context, input, program string, args ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	// A user's defaults for squeue and scancel would hide the job.
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SQUEUE_") || strings.HasPrefix(setting, "SCANCEL_")
	})
	output, err := command.Output()
	if err != nil {
		return "", exit.Lacking(fmt.Errorf("%s failed (%w): %s", program, err, bytes.TrimSpace(complaint.Bytes())))
	}
	return strings.TrimSpace(string(output)), nil
}

func (w *work) submit(ctx context.Context, job slurmJob) error {
	pending := w.pending()
	if len(pending) == 0 {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	for _, index := range pending {
		if err := os.Remove(logPath(w.Out, index)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	array := arraySpec(pending)
	if w.Jobs > 0 {
		array += "%" + strconv.Itoa(w.Jobs)
	}
	script := fmt.Sprintf(`#!/bin/sh
cell=$SLURM_ARRAY_TASK_ID
while [ "$cell" -lt %d ]; do
	%s %s . "$cell" >"%s/$cell.log" 2>&1 || echo "exit status $?" >>"%[4]s/$cell.log"
	cell=$((cell + %d))
done
`, w.plan.cellCount(), shellWord(program), CellVerb, logsDir, mostTasks)
	args := slices.Concat(w.Sbatch, []string{
		"--job-name=" + job.name, "--array=" + array, "--chdir=" + job.dir, "--output=" + logsDir + "/slurm.log", "--open-mode=append",
	})
	_, err = slurm(ctx, script, "sbatch", args...)
	return err
}

func shellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// arraySpec lists the tasks that have one of the cells, as "0-3,7".
func arraySpec(cells []int) string {
	var wanted [mostTasks + 1]bool
	for _, cell := range cells {
		wanted[cell%mostTasks] = true
	}
	var ranges []string
	for task := 0; task < mostTasks; task++ {
		if !wanted[task] {
			continue
		}
		first := task
		for wanted[task+1] {
			task++
		}
		if first == task {
			ranges = append(ranges, strconv.Itoa(first))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, task))
		}
	}
	return strings.Join(ranges, ",")
}

// await returns when Slurm has no task of the job left. It asks less and less often, to spare the controller.
func (w *work) await(ctx context.Context, job slurmJob) error {
	const firstWait, longestWait, mostFailures = 500 * time.Millisecond, 30 * time.Second, 20
	answered, failures, pending := false, 0, w.pending()
	for wait := firstWait; ; wait = min(wait+wait/8, longestWait) {
		tasks, err := slurm(ctx, "", "squeue", append(job.filter(), "--noheader", "--all", "--format=%i")...)
		pending = slices.DeleteFunc(pending, func(index int) bool { return isDone(w.Out, w.plan, index) })
		w.report(len(pending))
		switch failures++; {
		case err == nil && tasks == "":
			return nil
		case err == nil:
			answered, failures = true, 0
		case !answered || failures > mostFailures:
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
