package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/analysis/capture"
	"github.com/rocelab/rocelab/internal/study/runner"
)

func init() { register(decodeCommand) }

func decodeCommand() *cli.Command {
	return &cli.Command{
		Name:        "decode",
		Usage:       "Print a line for each RoCE frame of a capture, with its ICRC checked",
		ArgsUsage:   "FILE",
		Description: "FILE is pcap or pcapng, plain or gzipped, or - for standard input.",
		Category:    categoryTools,
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "also print frames that are not RoCE, such as PFC"}},
		Action:      decodeCapture,
	}
}

func decodeCapture(c *cli.Context) error {
	if err := wantArguments(c, 1, 1); err != nil {
		return err
	}
	name, file := "standard input", os.Stdin
	if path := c.Args().First(); path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return err
		}
		defer opened.Close()
		name, file = path, opened
	}
	// A read from a quiet pipe must not keep Ctrl-C waiting.
	counts, err := runner.Await(c.Context, func() (map[capture.Verdict]int, error) {
		out := bufio.NewWriter(c.App.Writer)
		counts, err := printFrames(c.Context, out, flushingReader{file, out}, c.Bool("all"))
		return counts, errors.Join(err, out.Flush())
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	fmt.Fprintln(c.App.ErrWriter, tallyVerdicts(counts))
	return nil
}

// flushingReader prints what is decoded before it waits for more, so that a live capture can be piped in.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(b []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(b)
}

func printFrames(ctx context.Context, out io.Writer, file io.Reader, all bool) (map[capture.Verdict]int, error) {
	counts := map[capture.Verdict]int{}
	for record, err := range capture.Records(file) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		line, verdict, err := capture.Describe(record)
		if err != nil {
			return nil, err
		}
		counts[verdict]++
		if all || verdict != capture.NotRoCE {
			fmt.Fprintln(out, line)
		}
	}
	return counts, nil
}

func tallyVerdicts(counts map[capture.Verdict]int) string {
	parts := []string{fmt.Sprintf("frames: %d with a valid ICRC", counts[capture.ICRCOK])}
	for _, kind := range []struct {
		verdict capture.Verdict
		words   string
	}{
		{capture.ICRCBad, "with a bad one"},
		{capture.ICRCNone, "trimmed by a switch"},
		{capture.ICRCUnknown, "captured only in part"},
		{capture.NotRoCE, "not RoCEv2"},
	} {
		if count := counts[kind.verdict]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, kind.words))
		}
	}
	return strings.Join(parts, ", ")
}
