package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/rocelab/rocelab/internal/results"
	"github.com/rocelab/rocelab/internal/runner"
	"github.com/rocelab/rocelab/internal/scenario"
	"github.com/rocelab/rocelab/loader"
)

// CellVerb is the hidden verb that calls RunCell with its two arguments.
const CellVerb = "sweep-cell"

// Options says where and how a sweep runs.
type Options struct {
	Out string
	// Force starts afresh in a folder that holds other files or another sweep.
	Force bool
	// Jobs is the most cells that run at once. 0 means one for each CPU, or under Slurm no limit.
	Jobs int
	// Datapath is native if empty.
	Datapath loader.Kind
	// Isolate runs each cell in a process of this program, which must have CellVerb, so that a crash costs one cell.
	Isolate bool
	// Slurm submits the cells as a job array, with Sbatch as further arguments of sbatch.
	Slurm  bool
	Sbatch []string
	// Progress, if set, is told first of the cells that need no run, and then as others end. Calls do not overlap.
	Progress func(done, total int)
	Warn     func(string)

	warned map[string]bool
}

func (o *Options) warnOnce(warning string) {
	if o.Warn != nil && !o.warned[warning] {
		o.warned[warning] = true
		o.Warn(warning)
	}
}

// Run runs the cells that the folder does not hold yet, and writes sweep.csv and table.csv.
// A cell that fails is in the result, and is no error.
func Run(ctx context.Context, spec *Spec, options Options) (*Result, error) {
	options.warned, options.Datapath = map[string]bool{}, cmp.Or(options.Datapath, loader.Native)
	if err := options.check(); err != nil {
		return nil, err
	}
	plan, lock, err := begin(ctx, spec, &options)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	for _, variant := range plan.Variants {
		if variant.Refused != "" {
			options.warnOnce(fmt.Sprintf("%s cannot run: %s", variant.Name(), variant.Refused))
		}
	}
	w := &work{Options: &options, plan: plan}
	if options.Slurm {
		err = w.runOnSlurm(ctx)
	} else {
		w.runHere(ctx)
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w with %d of %d runs left; to resume, repeat the command with --out %s",
			runner.ErrInterrupted, len(w.pending()), plan.cellCount(), options.Out)
	}
	if err != nil {
		return nil, err
	}
	result := gather(options.Out, plan)
	result.tidyLogs()
	return result, result.write()
}

func (o *Options) check() error {
	switch {
	case o.Jobs < 0:
		return errors.New("--jobs must not be negative")
	case o.Slurm && o.Datapath != loader.Native:
		return fmt.Errorf("--slurm runs on the native datapath, not on %s", o.Datapath)
	case o.Slurm:
		return findSlurm()
	case len(o.Sbatch) > 0:
		return errors.New("--sbatch needs --slurm")
	}
	return runner.CheckMachine(o.Datapath)
}

// begin puts the plan in the folder, and returns it with the lock that keeps a second sweep out.
func begin(ctx context.Context, spec *Spec, options *Options) (*Plan, *os.File, error) {
	folder, err := results.Create(options.Out, true)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Close()
	earlier, err := readPlan(options.Out)
	if errors.Is(err, fs.ErrNotExist) {
		err = folder.RequireEmpty(runsDir, logsDir)
	}
	if err != nil && !options.Force {
		return nil, nil, err
	}
	plan, err := freeze(ctx, spec, folder, options)
	if err != nil {
		return nil, nil, err
	}
	if earlier != nil && !options.Force {
		if err := plan.conflict(earlier); err != nil {
			return nil, nil, fmt.Errorf("%s holds a different sweep: %w; choose another --out, or add --force to start afresh", options.Out, err)
		}
	}
	lock, err := lockRuns(options.Out)
	if err != nil {
		return nil, nil, err
	}
	if options.Force || earlier == nil {
		err = removeCells(options.Out)
	}
	if err == nil {
		err = folder.Commit()
	}
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return plan, lock, nil
}

func lockRuns(dir string) (*os.File, error) {
	if err := errors.Join(results.MakeFolder(filepath.Join(dir, runsDir)), results.MakeFolder(filepath.Join(dir, logsDir))); err != nil {
		return nil, err
	}
	lock, err := results.Lock(filepath.Join(dir, runsDir))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return lock, nil
}

// removeCells removes the results of every cell in the folder, so that none can pass for one of a new plan.
func removeCells(dir string) error {
	cells, err := fs.Glob(os.DirFS(dir), runsDir+"/*/seed-*")
	for _, cell := range cells {
		err = errors.Join(err, results.Remove(filepath.Join(dir, cell)))
	}
	return err
}

// work is a sweep in progress.
type work struct {
	*Options
	plan *Plan
}

func isDone(dir string, plan *Plan, index int) bool {
	_, err := results.Open(filepath.Join(dir, plan.cellFolder(index)))
	return err == nil
}

func (w *work) pending() []int {
	var pending []int
	for index := range w.plan.cellCount() {
		if variant, _ := w.plan.cell(index); variant.Refused == "" && !isDone(w.Out, w.plan, index) {
			pending = append(pending, index)
		}
	}
	return pending
}

func (w *work) report(left int) {
	if w.Progress != nil {
		w.Progress(w.plan.cellCount()-left, w.plan.cellCount())
	}
}

func (w *work) runHere(ctx context.Context) {
	pending := w.pending()
	left := len(pending)
	w.report(left)
	var group errgroup.Group
	var progress sync.Mutex
	group.SetLimit(cmp.Or(w.Jobs, runtime.GOMAXPROCS(0)))
	for _, index := range pending {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			w.runLogged(ctx, index)
			progress.Lock()
			defer progress.Unlock()
			if left--; ctx.Err() == nil {
				w.report(left)
			}
			return nil
		})
	}
	_ = group.Wait() // a cell's error is in its log
}

// runLogged leaves the reason in the cell's log if the cell leaves no results.
func (w *work) runLogged(ctx context.Context, index int) {
	log, err := os.Create(logPath(w.Out, index))
	if err != nil {
		return // gather reports that the cell left neither results nor a log
	}
	defer log.Close()
	results.GiveToCaller(log.Name())
	if w.Isolate {
		err = runChild(ctx, w.Out, index, log)
	} else {
		err = runCell(ctx, w.Out, w.plan, index)
	}
	if err != nil && ctx.Err() == nil {
		fmt.Fprintln(log, err)
	}
}

func runChild(ctx context.Context, dir string, index int, log *os.File) error {
	// The child dies with the thread that started it, and so with a sweep that is killed.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// This path stays the same program even if it is rebuilt meanwhile.
	child := exec.CommandContext(ctx, "/proc/self/exe", CellVerb, "--", dir, strconv.Itoa(index))
	child.Args[0], child.Stdout, child.Stderr = os.Args[0], log, log
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return child.Run()
}

// RunCell runs one cell of the sweep in dir, unless it is done. An interrupted cell leaves no results.
func RunCell(ctx context.Context, dir string, index int) error {
	plan, err := readPlan(dir)
	switch {
	case err != nil:
		return err
	case index < 0 || index >= plan.cellCount():
		return fmt.Errorf("the sweep has no cell %d", index)
	case plan.Build != buildID():
		return fmt.Errorf("the sweep was planned by the build %s, and this is %s", plan.Build, buildID())
	}
	return runCell(ctx, dir, plan, index)
}

func runCell(ctx context.Context, dir string, plan *Plan, index int) error {
	variant, seed := plan.cell(index)
	if variant.Refused != "" || isDone(dir, plan, index) {
		return nil
	}
	s, err := runner.Load(ctx, filepath.Join(dir, runsDir, variant.Folder, results.ScenarioFile), scenario.Options{Seed: &seed})
	if err != nil {
		return err
	}
	folder, err := results.Create(filepath.Join(dir, plan.cellFolder(index)), true)
	if err != nil {
		return err
	}
	defer folder.Close()
	summary, err := runner.Run(ctx, s, folder, runner.Options{Datapath: plan.Datapath})
	switch {
	case err != nil:
		return err
	case summary.Partial:
		return runner.ErrInterrupted
	}
	return folder.Commit()
}
