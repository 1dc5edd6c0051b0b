// Command rocelab emulates a RoCEv2 fabric on one Linux machine.
package main

import "github.com/rocelab/rocelab/lab"

func main() { lab.Main() }
