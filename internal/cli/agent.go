package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/rdma/agent"
	"github.com/rocelab/rocelab/internal/rdma/preload"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/units"
)

func init() { register(agentCommand) }

func agentCommand() *cli.Command {
	return &cli.Command{
		Name:      "agent",
		Usage:     "Put one RDMA NIC on an existing interface, for a peer outside any lab",
		ArgsUsage: "[-- PROGRAM [ARGUMENTS]]",
		Description: "With a program, it runs that with the NIC as its RDMA device, and exits with its status.\n" +
			"Without one, it prints the environment that programs need, and serves them until Ctrl-C.",
		Category: categoryLiveLab,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "interface", Usage: "use the interface `IF` and its first IPv4 address"},
			&cli.StringFlag{Name: "rate", Usage: "send no faster than `RATE`", DefaultText: "the interface's speed"},
			&cli.StringSliceFlag{Name: "set", Usage: "choose a scheme or a parameter by a scenario's `KEY=VALUE`, as in congestion=none"},
		},
		Action: runAgent,
	}
}

func runAgent(c *cli.Context) error {
	endOnHangup(c)
	a, device, err := openAgent(c)
	if err != nil {
		return err
	}
	defer a.Close()
	var inherited []string
	if c.NArg() > 0 {
		inherited = os.Environ()
	}
	variables, err := preload.With(inherited, a.Socket())
	if err != nil {
		return err
	}
	if c.NArg() > 0 {
		err = serveProgram(c, a, variables)
	} else {
		fmt.Fprintf(c.App.ErrWriter, "rocelab0 is up on %s, as %v. In a root shell, give programs this environment:\n", device.Name, device.Address)
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			fmt.Fprintf(c.App.Writer, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
		}
		err = a.Run(c.Context)
	}
	n := &a.Counts
	fmt.Fprintf(c.App.ErrWriter, "frames: %d sent, %d of them again; %d received, %d of them refused; timeouts: %d\n",
		n.Sent, n.Retransmissions, n.Received, n.Refused, n.Timeouts)
	if n.Unsent > 0 {
		warn(c, "the kernel did not send %d frames: %v", n.Unsent, n.Trouble)
	}
	return err
}

func openAgent(c *cli.Context) (*agent.Agent, *agent.Interface, error) {
	if c.String("interface") == "" {
		return nil, nil, usageError(c.Command, "agent needs --interface")
	}
	device, err := agent.FindInterface(c.String("interface"))
	if err != nil {
		return nil, nil, exit.BadInput(err)
	}
	if c.IsSet("rate") {
		if device.Rate, err = units.ParseRate(c.String("rate")); err != nil || device.Rate <= 0 {
			return nil, nil, usageError(c.Command, fmt.Sprintf("--rate %s is no rate such as 1Gbps", c.String("rate")))
		}
	}
	// Schemes take their defaults from a fabric, so the agent assumes one switch nearby.
	text := fmt.Appendf(nil, "topology: {star: {hosts: 2, rate: %dbps, delay: 10us}}\nmtu: %d\n", device.Rate, device.MTU)
	s, err := scenario.Parse("the agent", text, scenario.Options{Set: c.StringSlice("set")})
	if err != nil {
		return nil, nil, err
	}
	a, err := agent.Open(device, &s.Setup)
	return a, device, err
}

func serveProgram(c *cli.Context, a *agent.Agent, variables []string) error {
	// The agent stays a little longer than the program, to repeat a lost last ACK and to end its connections.
	const farewell = 300 * time.Millisecond
	program := exec.CommandContext(c.Context, c.Args().First(), c.Args().Tail()...)
	program.Env, program.Stdin, program.Stdout, program.Stderr = variables, os.Stdin, c.App.Writer, c.App.ErrWriter
	program.Cancel = func() error { return program.Process.Signal(syscall.SIGTERM) }
	if err := program.Start(); err != nil {
		return cannotExec(err)
	}
	serving, stop := context.WithCancel(context.WithoutCancel(c.Context))
	defer stop()
	served := make(chan error, 1)
	go func() { served <- a.Run(serving) }()
	err := program.Wait()
	time.AfterFunc(farewell, stop)
	if exited, found := errors.AsType[*exec.ExitError](err); found {
		err = &exit.Error{Status: exited.ExitCode()}
		if status := exited.Sys().(syscall.WaitStatus); status.Signaled() {
			err = &exit.Error{Status: 128 + int(status.Signal())}
		}
	}
	return errors.Join(<-served, err)
}
