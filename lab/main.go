// Package lab is rocelab for Go programs: it runs scenarios, brings up live labs, and is the command itself.
package lab

import (
	"os"

	"github.com/rocelab/rocelab/internal/cli"
)

// Main runs the rocelab command on the process's arguments, and exits.
// A program that registers schemes of its own and then calls Main is a rocelab that knows them.
func Main() {
	os.Exit(cli.Main(os.Args))
}
