// Command lab-up is "rocelab up".
package main

import (
	"os"

	"github.com/rocelab/rocelab/internal/cli"
)

func main() { os.Exit(cli.Main(append([]string{os.Args[0], "up"}, os.Args[1:]...))) }
