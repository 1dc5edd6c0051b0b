package sweep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rocelab/rocelab/internal/base/exit"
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

// jobFile, in scratchDir, describes the job that was submitted, so that a later command finds it whatever its own options.
const jobFile = "job.json"

// slurmJob is named after the sweep's folder.
type slurmJob struct {
	Name string `json:"name"`
	// Clusters is empty for the one that the commands use by default.
	Clusters string `json:"clusters"`
}

func (w *Work) newJob(dir string) (slurmJob, error) {
	dir, err := filepath.Abs(dir)
	sum := sha256.Sum256([]byte(dir))
	return slurmJob{fmt.Sprintf("rocelab-%x", sum[:6]), clustersOf(w.options.Sbatch)}, err
}

// clustersOf returns where sbatch sends a job with these options (sbatch(1), --clusters and its input variables).
func clustersOf(options []string) string {
	clusters := cmp.Or(os.Getenv("SBATCH_CLUSTERS"), os.Getenv("SLURM_CLUSTERS"))
	for i, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if short, found := strings.CutPrefix(option, "-M"); found {
			value = short
		} else if name != "--clusters" && name != "--cluster" {
			continue
		}
		if clusters = strings.TrimSpace(value); value == "" && i+1 < len(options) {
			clusters = options[i+1]
		}
	}
	return clusters
}

// earlierJob returns the job that a sweep in dir may have left running, and whether one is on record.
func (w *Work) earlierJob(dir string) (job slurmJob, recorded bool, err error) {
	text, err := os.ReadFile(filepath.Join(dir, scratchDir, jobFile))
	if err == nil && json.Unmarshal(text, &job) == nil && job.Name != "" {
		return job, true, nil
	}
	job, err = w.newJob(dir)
	return job, false, err
}

// endJob cancels the job of an earlier sweep in dir, and returns when its tasks can write no more.
func (w *Work) endJob(ctx context.Context, dir string) error {
	job, recorded, err := w.earlierJob(dir)
	if err != nil || !w.options.Slurm && (!recorded || findSlurm() != nil) {
		return err
	}
	if _, err := slurm(ctx, "", "scancel", job.filter()...); err != nil {
		return err
	}
	return job.await(ctx, func() {})
}

func (w *Work) runOnSlurm(ctx context.Context) error {
	progress := func() {
		w.dropDone()
		w.report(len(w.pending))
	}
	job, _, err := w.earlierJob(w.dir)
	if err == nil {
		err = job.await(ctx, progress)
	}
	if err == nil && len(w.pending) > 0 {
		if job, err = w.newJob(w.dir); err == nil {
			err = w.submit(ctx, job)
		}
		if err == nil {
			err = job.await(ctx, progress)
		}
	}
	if ctx.Err() != nil {
		if _, err := slurm(context.WithoutCancel(ctx), "", "scancel", job.filter()...); err != nil {
			w.options.warnOnce(fmt.Sprintf("the job %s may still be running: %v", job.Name, err))
		}
	}
	return err
}

func (j slurmJob) filter() []string {
	filter := []string{"--name=" + j.Name, "--user=" + strconv.Itoa(os.Getuid())}
	if j.Clusters != "" {
		filter = append(filter, "--clusters="+j.Clusters)
	}
	return filter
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

func (w *Work) submit(ctx context.Context, job slurmJob) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(w.dir)
	if err != nil {
		return err
	}
	for _, index := range w.pending {
		if err := os.Remove(filepath.Join(dir, scratchDir, logName(index))); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	record, err := json.Marshal(job)
	if err != nil {
		return err
	}
	recordPath := filepath.Join(dir, scratchDir, jobFile)
	if err := os.WriteFile(recordPath, record, 0o666); err != nil {
		return err
	}
	array := arraySpec(w.pending)
	if w.options.Jobs > 0 {
		array += "%" + strconv.Itoa(w.options.Jobs)
	}
	script := fmt.Sprintf(`#!/bin/sh
export GOMAXPROCS="${SLURM_CPUS_PER_TASK:-1}"
cell=$SLURM_ARRAY_TASK_ID
status=0
while [ "$cell" -lt %d ]; do
	%s %s . "$cell" >"%s/$cell.log" 2>&1 || { status=$?; echo "exit status $status" >>"%[4]s/$cell.log"; }
	cell=$((cell + %d))
done
exit $status
`, w.plan.cellCount(), shellWord(program), CellVerb, scratchDir, mostTasks)
	args := slices.Concat(w.options.Sbatch, []string{
		"--job-name=" + job.Name, "--array=" + array, "--chdir=" + dir, "--output=" + scratchDir + "/" + slurmLog, "--open-mode=append",
	})
	if _, err = slurm(ctx, script, "sbatch", args...); err != nil && ctx.Err() == nil {
		// A cluster that does not exist would fail every later squeue.
		return errors.Join(err, os.Remove(recordPath))
	}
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

// taskLine tells a task from the line "CLUSTER: name", which squeue prints for each cluster.
var taskLine = regexp.MustCompile(`(?m)^\s*\d`)

// await returns when Slurm has no task of the job left. It asks less and less often, to spare the controller.
func (j slurmJob) await(ctx context.Context, asked func()) error {
	const firstWait, longestWait, mostFailures = 500 * time.Millisecond, 30 * time.Second, 20
	answered, failures := false, 0
	for wait := firstWait; ; wait = min(wait+wait/8, longestWait) {
		tasks, err := slurm(ctx, "", "squeue", append(j.filter(), "--noheader", "--all", "--format=%i")...)
		asked()
		switch failures++; {
		case err == nil && !taskLine.MatchString(tasks):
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
