package cli

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/live"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/study/runner"
)

// loadForLab loads the scenario for the live lab that --lab names, and returns the engine that runs it there.
func loadForLab(c *cli.Context, options scenario.Options) (*scenario.Scenario, runner.Engine, error) {
	folder, err := live.FolderOf(c.String("lab"))
	if err != nil {
		return nil, nil, err
	}
	if options.Base, err = folder.Fabric(); err != nil {
		return nil, nil, err
	}
	s, err := runner.Load(c.Context, c.Args().First(), options)
	if err != nil {
		return nil, nil, err
	}
	// The lab's remarks come while the progress bar still has the line.
	note := func(text string) { eraseLine(c.App.ErrWriter); fmt.Fprintln(c.App.ErrWriter, "note:", text) }
	return s, folder.Engine(s, note, func(warning string) { eraseLine(c.App.ErrWriter); warn(c, "%s", warning) }), nil
}

func eraseLine(out io.Writer) {
	if newProgress(out).terminal != nil {
		fmt.Fprint(out, "\r\x1b[K")
	}
}
