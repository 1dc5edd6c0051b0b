// Command extend is rocelab with more schemes. docs/extending.md goes through them.
package main

import "github.com/rocelab/rocelab/lab"

func main() { lab.Main() }
