package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

func init() { register(downCommand) }

func downCommand() *cli.Command {
	return &cli.Command{
		Name:        "down",
		Usage:       "Take a live lab down",
		Description: "This also clears what a killed lab left. Programs that still run in its hosts go on, without a network.",
		Category:    categoryLiveLab,
		Flags:       []cli.Flag{nameFlag()},
		Action: func(c *cli.Context) error {
			folder, err := chosenLab(c, 0, 0)
			if err != nil {
				return err
			}
			found, err := folder.Down(c.Context)
			if err != nil {
				return err
			}
			format := "The lab %q is down.\n"
			if !found {
				format = "No lab named %q is up.\n"
			}
			_, err = fmt.Fprintf(c.App.Writer, format, c.String("name"))
			return err
		},
	}
}
