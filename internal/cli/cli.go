// Package cli is the rocelab command, with one file per verb.
//
// A verb's file calls register from its init function. Its action writes results to c.App.Writer and
// progress and warnings to c.App.ErrWriter, watches c.Context for Ctrl-C, and returns errors marked by package exit.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/base/memory"
	"github.com/rocelab/rocelab/internal/base/version"
	"github.com/rocelab/rocelab/internal/study/runner"
)

// Headings of the help, for Command.Category.
const (
	categoryExperiments = "Experiments"
	categoryLiveLab     = "Live lab"
	categoryTools       = "Tools"
)

// verbs holds constructors, since a command keeps the state of one invocation.
var verbs []func() *cli.Command

func register(verb func() *cli.Command) { verbs = append(verbs, verb) }

// Main runs a command line, which starts with the program's name, and returns the exit status.
// The first Ctrl-C asks the verb to finish, and another a second later ends the process.
func Main(args []string) int {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restore()
	// One request can arrive twice at once: timeout(1) signals both its child and the child's group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, restore) })
	// A lab or an agent serves other programs, and must not end because those have filled the machine.
	if len(args) > 1 && args[1] != "up" && args[1] != "agent" {
		go func() { os.Exit(complain(os.Stderr, memory.Watch())) }()
	}
	return execute(ctx, args, os.Stdout, os.Stderr)
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := newApp()
	app.Writer, app.ErrWriter = stdout, stderr
	args, err := flagsFirst(app, args)
	if err == nil {
		err = app.RunContext(ctx, args)
	}
	return complain(stderr, err)
}

// complain prints an error, if there is one, and returns its exit status.
func complain(stderr io.Writer, err error) int {
	if err != nil && err.Error() != "" {
		// Only a signal cancels a verb.
		fmt.Fprintln(stderr, "rocelab:", strings.ReplaceAll(err.Error(), context.Canceled.Error(), runner.ErrInterrupted.Error()))
	}
	return exit.Status(err)
}

func newApp() *cli.App {
	app := &cli.App{
		Name:                      "rocelab",
		Usage:                     "a RoCEv2 fabric on one Linux machine",
		UsageText:                 "rocelab COMMAND [ARGUMENTS] [FLAGS]",
		Version:                   version.String(),
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // execute prints errors, and its caller exits
	}
	for _, verb := range verbs {
		command := verb()
		command.HideHelpCommand = true // else a file named "h" or "help" could not be an argument
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error {
			return usageError(command, strings.NewReplacer("for flag -", "for --", ": parse error", "").Replace(err.Error()))
		}
		app.Commands = append(app.Commands, command)
	}
	slices.SortFunc(app.Commands, func(a, b *cli.Command) int { return strings.Compare(a.Name, b.Name) })
	return app
}

func usageError(command *cli.Command, cause string) error {
	return exit.BadInput(fmt.Errorf("%s (see rocelab %s --help)", cause, command.Name))
}

// wantArguments checks the number of positional arguments. A negative most sets no upper bound.
func wantArguments(c *cli.Context, least, most int) error {
	switch {
	case c.NArg() < least:
		return usageError(c.Command, c.Command.Name+" needs "+c.Command.ArgsUsage)
	case most >= 0 && c.NArg() > most:
		return usageError(c.Command, fmt.Sprintf("unexpected argument %q", c.Args().Get(most)))
	}
	return nil
}

// warn prints a warning on standard error.
func warn(c *cli.Context, format string, args ...any) {
	fmt.Fprintf(c.App.ErrWriter, "warning: "+format+"\n", args...)
}
