package cli

import (
	"fmt"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/base/version"
)

func init() { register(versionCommand) }

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:     "version",
		Usage:    "Print the version",
		Category: categoryTools,
		Action: func(c *cli.Context) error {
			if err := wantArguments(c, 0, 0); err != nil {
				return err
			}
			_, err := fmt.Fprintf(c.App.Writer, "rocelab %s (%s, %s, %s)\n",
				version.String(), runtime.Version(), runtime.GOARCH, version.Kernel())
			return err
		},
	}
}
