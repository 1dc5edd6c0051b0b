package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/analysis/report"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/study/runner"
	"github.com/rocelab/rocelab/internal/study/sweep"
)

func init() { register(reportCommand) }

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "Write report.html and its figures for a run, a sweep, or several runs side by side",
		ArgsUsage: "DIR...",
		Description: "Each figure is also written as SVG, PDF and CSV. For one run the scenario runs again, to follow its\n" +
			"worst flow packet by packet.",
		Category: categoryExperiments,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write to `DIR` (default: the one folder given, or else a new one under results/)", TakesFile: true},
			&cli.BoolFlag{Name: "force", Usage: "write to --out although it holds files"},
			&cli.IntFlag{Name: "flow", Base: 10, Usage: "follow the flow `ID`", DefaultText: "the worst"},
			&cli.BoolFlag{Name: "no-trace", Usage: "do not run the scenario again, and follow no flow"},
		},
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	if err := wantArguments(c, 1, -1); err != nil {
		return err
	}
	out, oneRun := c.Args().First(), c.NArg() == 1 && !sweep.Holds(c.Args().First())
	switch {
	case c.IsSet("flow") && (!oneRun || c.Bool("no-trace")):
		return usageError(c.Command, "--flow needs the folder of one run, and its scenario to run again")
	case filepath.Ext(c.String("out")) == ".html":
		return usageError(c.Command, "--out names a folder, which gets "+report.PageFile+" and its figures")
	}
	for _, dir := range c.Args().Slice() {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			_, err = results.Open(dir)
			return err
		}
	}
	var err error
	if c.IsSet("out") || c.NArg() > 1 {
		var tidy func()
		if out, tidy, err = outputPath(c, "report"); err != nil {
			return err
		}
		defer tidy()
	}
	// Whatever results the folder holds must stay, also with --force.
	folder, err := results.Extend(out)
	if err != nil {
		return err
	}
	defer folder.Close()
	if isOwn := c.NArg() == 1 && filepath.Clean(out) == filepath.Clean(c.Args().First()); !isOwn && !c.Bool("force") {
		if err := results.RequireEmpty(out); err != nil {
			return err
		}
	}
	// Under the lock, the results cannot be replaced between their reading and their report.
	page, err := pageOf(c, oneRun)
	if err != nil {
		return err
	}
	if err := page.Write(folder, true); err != nil {
		return err
	}
	if err := commit(c, folder); err != nil {
		return err
	}
	fmt.Fprintf(c.App.Writer, "report:  %s\nfigures: %s\n", filepath.Join(out, report.PageFile), filepath.Join(out, report.FiguresDir))
	return nil
}

func pageOf(c *cli.Context, oneRun bool) (*report.Page, error) {
	if c.NArg() == 1 && !oneRun {
		return pageOfSweep(c.Args().First())
	}
	var runs []*results.Run
	for _, dir := range c.Args().Slice() {
		run, err := openRun(dir)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	if !oneRun {
		return report.OfRuns(runs)
	}
	bar := newProgress(c.App.ErrWriter)
	defer bar.clear()
	options := report.Options{Warn: func(warning string) { warn(c, "%s", warning) }}
	if !c.Bool("no-trace") {
		options.Follow = runner.Follower(c.Context, runs[0], func(share float64) { bar.show(share, "running the scenario again") })
	}
	if c.IsSet("flow") {
		options.Flow = new(c.Int("flow"))
	}
	return report.OfRun(runs[0], options)
}

func pageOfSweep(dir string) (*report.Page, error) {
	result, err := sweep.Open(dir)
	if err != nil {
		return nil, err
	}
	return result.Page()
}

// renderReport stages the report that comes with fresh results. A run's must add little to the run's time,
// so it has no files of figures, and follows a flow only if the run was short.
func renderReport(c *cli.Context, dir string, into *results.Folder) error {
	const shortRunHops = 200_000
	if sweep.Holds(dir) {
		page, err := pageOfSweep(dir)
		if err != nil {
			return err
		}
		return page.Write(into, true)
	}
	run, err := results.Open(dir)
	if err != nil {
		return err
	}
	var options report.Options
	if run.Summary.Frames.Hops <= shortRunHops {
		options.Follow = runner.Follower(c.Context, run, nil)
	}
	page, err := report.OfRun(run, options)
	if err != nil {
		return err
	}
	return page.Write(into, false)
}
