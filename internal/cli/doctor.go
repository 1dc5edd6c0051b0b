package cli

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/base/machine"
	"github.com/rocelab/rocelab/loader"
)

func init() { register(doctorCommand) }

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:     "doctor",
		Usage:    "Say what this machine lacks, and the fix",
		Category: categoryTools,
		Flags:    []cli.Flag{&cli.UintFlag{Name: "nodes", Value: 144, Usage: "check for a lab of `N` hosts and switches"}},
		Action:   examineMachine,
	}
}

func examineMachine(c *cli.Context) error {
	if err := wantArguments(c, 0, 0); err != nil {
		return err
	}
	table, healthy := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0), true
	show := func(subject, state string, ok bool) {
		healthy = healthy && ok
		fmt.Fprintf(table, "%s\t%s\t%s\n", map[bool]string{true: "ok", false: "FAIL"}[ok], subject, state)
	}
	report := func(finding machine.Finding) {
		show(finding.Subject, finding.State, finding.Fix == "")
		if finding.Fix != "" {
			fmt.Fprintf(table, "\t\tfix: %s\n", finding.Fix)
		}
	}
	for _, finding := range machine.Examine(int(min(c.Uint("nodes"), 1<<24))) {
		report(finding)
	}
	kinds := []loader.Kind{loader.Native}
	if healthy {
		kinds = append(kinds, loader.XDP, loader.TC)
	}
	for _, kind := range kinds {
		if err := loader.Probe(kind); err != nil {
			show(string(kind), err.Error(), false)
		} else {
			show(string(kind), "a frame crossed a link", true)
		}
	}
	if err := c.Err(); err != nil {
		return err
	}
	runsInKernel := healthy
	if runsInKernel {
		report(machine.CheckRunFolder())
	}
	if err := table.Flush(); err != nil || healthy {
		return err
	}
	if runsInKernel {
		return exit.Lacking(errors.New("until that is fixed, everything works but live labs"))
	}
	return exit.Lacking(errors.New(`until that is fixed, "rocelab run --datapath native" gives the same results`))
}
