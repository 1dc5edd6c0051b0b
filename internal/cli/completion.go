package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/base/param"
)

func init() { register(completionCommand) }

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "Print a script that completes commands and flags",
		ArgsUsage: "bash|zsh|fish",
		Category:  categoryTools,
		Action:    printCompletion,
	}
}

func printCompletion(c *cli.Context) error {
	if err := wantArguments(c, 1, 1); err != nil {
		return err
	}
	var script string
	switch shell := c.Args().First(); shell {
	case "bash":
		script = fillCompletion(bashCompletion, c.App)
	case "zsh":
		script = fillCompletion(zshCompletion, c.App)
	case "fish":
		var err error
		if script, err = c.App.ToFishCompletion(); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unknown shell %q; %s", shell, param.Suggest(shell, []string{"bash", "zsh", "fish"}))
	}
	_, err := fmt.Fprint(c.App.Writer, script)
	return err
}

// The scripts are tables, so that completing runs no program. Whatever they do not know is a file name.
const bashCompletion = `_rocelab() {
	local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} flags= choices=
	[[ ${COMP_WORDS[0]} == *lab-up ]] && verb=up
	case $verb in
%[2]s	esac
	if [[ $COMP_CWORD == 1 && ${COMP_WORDS[0]} != *lab-up ]]; then
		choices='%[1]s'
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --datapath ]]; then
		choices='xdp tc native'
	elif [[ $word == -* ]]; then
		choices=$flags
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _rocelab rocelab lab-up
`

const zshCompletion = `#compdef rocelab lab-up
local verb=$words[2] flags=
[[ $words[1] == *lab-up ]] && verb=up
case $verb in
%[2]sesac
if [[ $CURRENT == 2 && $words[1] != *lab-up ]]; then
	compadd -- %[1]s
elif [[ $words[CURRENT-1] == --datapath ]]; then
	compadd -- xdp tc native
elif [[ $words[CURRENT] == -* ]]; then
	compadd -- ${=flags}
else
	_files
fi
`

func fillCompletion(script string, app *cli.App) string {
	var verbs []string
	var cases strings.Builder
	for _, command := range app.VisibleCommands() {
		flags := []string{"--help"}
		for _, flag := range command.VisibleFlags() {
			flags = append(flags, "--"+flag.Names()[0])
		}
		verbs = append(verbs, command.Name)
		fmt.Fprintf(&cases, "\t%s) flags='%s' ;;\n", command.Name, strings.Join(flags, " "))
	}
	return fmt.Sprintf(script, strings.Join(verbs, " "), cases.String())
}
