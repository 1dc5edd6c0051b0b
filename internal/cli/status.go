package cli

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/live"
)

func init() { register(statusCommand) }

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:     "status",
		Usage:    "Show a live lab's counters and faults",
		Category: categoryLiveLab,
		Flags: []cli.Flag{
			nameFlag(),
			&cli.BoolFlag{Name: "json", Usage: "print JSON; with --watch, one object a line"},
			&cli.BoolFlag{Name: "watch", Usage: "refresh every second until Ctrl-C"},
			&cli.BoolFlag{Name: "all", Usage: "list idle ports and hosts of a large lab too"},
		},
		Action: showStatus,
	}
}

func showStatus(c *cli.Context) error {
	folder, err := chosenLab(c, 0, 0)
	if err != nil {
		return err
	}
	for {
		status, err := folder.Status(c.Context)
		if err == nil {
			err = printStatus(c, status)
		}
		if !c.Bool("watch") || err != nil && c.Context.Err() == nil {
			return err
		}
		select {
		case <-c.Context.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}

func printStatus(c *cli.Context, status *live.Status) error {
	const clearScreen = "\x1b[H\x1b[2J"
	var page bytes.Buffer
	if c.Bool("json") {
		encoder := json.NewEncoder(&page)
		encoder.SetEscapeHTML(false)
		if !c.Bool("watch") {
			encoder.SetIndent("", "  ")
		}
		if err := encoder.Encode(status); err != nil {
			return err
		}
	} else {
		if c.Bool("watch") && newProgress(c.App.Writer).terminal != nil {
			page.WriteString(clearScreen)
		}
		status.Print(&page, c.Bool("all"))
	}
	_, err := page.WriteTo(c.App.Writer)
	for _, warning := range status.Warnings {
		warn(c, "%s", warning)
	}
	return err
}
