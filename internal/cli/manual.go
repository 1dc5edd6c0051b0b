package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/base/version"
)

func init() { register(manualCommand) }

// manualCommand prints the manual page, so that it cannot fall behind the commands. Installing calls it.
func manualCommand() *cli.Command {
	return &cli.Command{
		Name:   "manual",
		Usage:  "Print the manual page in roff",
		Hidden: true,
		Action: func(c *cli.Context) error {
			_, err := io.WriteString(c.App.Writer, manualPage(c.App))
			return err
		},
	}
}

const manualStart = `.TH ROCELAB 1 "" "rocelab %s" "User Commands"
.nh
.ad l
.SH NAME
rocelab, lab-up \- %s
.SH SYNOPSIS
.B rocelab
.I COMMAND
.RI [ ARGUMENTS ]
.RI [ FLAGS ]
.br
.B lab\-up
.RI [ FILE ]
.RI [ FLAGS ]
.SH DESCRIPTION
rocelab emulates a RoCEv2 fabric: hosts and switches are network namespaces, an XDP or tc program is each
switch's pipeline, and an agent is each host's NIC.
Flags work before and after arguments.
.B lab\-up
is
.BR "rocelab up" .
.SH COMMANDS
`

const manualEnd = `.SH EXIT STATUS
.IP 0
Done.
.IP 1
A flow failed, the run stalled, or an expect line was false.
.IP 2
Bad input.
.IP 3
The machine lacks something.
.B rocelab doctor
names it and the fix.
.IP 130
Interrupted.
.SH FILES
The full manual is in share/doc/rocelab under the installation's prefix, and scenarios to start from
are in share/rocelab/examples.
`

func manualPage(app *cli.App) string {
	var page strings.Builder
	fmt.Fprintf(&page, manualStart, version.Release, app.Usage)
	for _, command := range app.VisibleCommands() {
		fmt.Fprintf(&page, ".SS %s\n%s\n", roff("rocelab "+command.Name+" "+command.ArgsUsage), roff(command.Usage+". "+command.Description))
		for _, flag := range command.VisibleFlags() {
			spelling, meaning, _ := strings.Cut(flag.String(), "\t")
			spelling, _, repeats := strings.Cut(spelling, " [ ")
			if meaning = strings.TrimSuffix(meaning, " (default: false)"); repeats {
				meaning += " (repeatable)"
			}
			fmt.Fprintf(&page, ".TP\n.B %s\n%s\n", roff(spelling), roff(meaning))
		}
	}
	return page.String() + manualEnd
}

// roff makes text into one line that roff takes literally.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "µ", `\(mc`, "…", "...").Replace(strings.Join(strings.Fields(text), " "))
}
