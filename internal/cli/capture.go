package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/rocelab/rocelab/internal/analysis/capture"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/live"
)

func init() { register(captureCommand) }

func captureCommand() *cli.Command {
	return &cli.Command{
		Name:      "capture",
		Usage:     "Record a live lab's frames as pcapng, dropped ones included",
		ArgsUsage: "[FILE]",
		Description: "It runs until Ctrl-C. With no file, or -, it writes to standard output:\n" +
			"sudo rocelab capture --from h0 --both | wireshark -k -i -",
		Category: categoryLiveLab,
		Flags: []cli.Flag{
			nameFlag(),
			&cli.StringFlag{Name: "from", Value: "*", Usage: "frames that leave `NODE`, or a glob"},
			&cli.StringFlag{Name: "to", Value: "*", Usage: "frames for the neighbour `NODE`, or a glob"},
			&cli.BoolFlag{Name: "both", Usage: "also the opposite directions"},
			&cli.UintFlag{Name: "count", Usage: "stop after `N` frames", DefaultText: "no limit"},
			&cli.DurationFlag{Name: "duration", Usage: "stop after `TIME`", DefaultText: "no limit"},
			&cli.StringFlag{Name: "out", Aliases: []string{"w"}, Usage: "another way to give `FILE`"},
			&cli.BoolFlag{Name: "force", Usage: "replace an earlier capture; any other file is renamed"},
		},
		Action: captureFrames,
	}
}

var errEnoughFrames = errors.New("enough frames")

func captureFrames(c *cli.Context) error {
	folder, err := chosenLab(c, 0, 1)
	if err != nil {
		return err
	}
	path := c.Args().First() + c.String("out")
	switch {
	case c.NArg() > 0 && c.IsSet("out"):
		return usageError(c.Command, "give the file once")
	case c.IsSet("duration") && c.Duration("duration") <= 0, c.IsSet("count") && c.Uint("count") == 0:
		return usageError(c.Command, "--count and --duration must be above zero")
	case (path == "" || path == "-") && term.IsTerminal(int(os.Stdout.Fd())):
		return usageError(c.Command, "give a file, or pipe the capture into a program")
	}
	// A reader that closes the pipe, as Wireshark does, is a normal end.
	signal.Ignore(syscall.SIGPIPE)
	endOnHangup(c)
	ctx, stop := context.WithCancel(c.Context)
	defer stop()
	sink := captureSink{c: c, path: path, stop: stop, hash: sha256.New()}
	missed, err := folder.Capture(ctx, live.Links{From: c.String("from"), To: c.String("to"), Both: c.Bool("both")}, sink.begin, sink.write)
	if errors.Is(err, errEnoughFrames) || errors.Is(err, syscall.EPIPE) {
		err = nil
	}
	if sink.file != nil {
		err = errors.Join(err, sink.close())
	}
	if sink.frames != nil {
		fmt.Fprintf(c.App.ErrWriter, "%d frames captured\n", sink.count)
	}
	if missed > 0 {
		warn(c, "%d frames are missing from the capture, which was read too slowly; choose fewer links", missed)
	}
	return err
}

// captureSink makes its file only once the lab has accepted the request.
type captureSink struct {
	c      *cli.Context
	path   string
	stop   func()
	file   *os.File
	hash   hash.Hash // of what was written
	frames *capture.Writer
	count  uint
}

func (s *captureSink) begin(ports []string) error {
	out, err := s.open()
	if err != nil {
		return err
	}
	s.frames = capture.NewWriter(io.MultiWriter(out, s.hash), ports)
	fmt.Fprintln(s.c.App.ErrWriter, "capturing")
	if s.c.IsSet("duration") {
		time.AfterFunc(s.c.Duration("duration"), s.stop)
	}
	return s.frames.Flush()
}

func (s *captureSink) open() (_ io.Writer, err error) {
	if s.path == "" || s.path == "-" {
		return s.c.App.Writer, nil
	}
	if info, err := os.Stat(s.path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if err := s.freePath(); err != nil {
			return nil, err
		}
	}
	s.file, err = os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		results.GiveToCaller(s.path)
	} else if errors.Is(err, fs.ErrExist) {
		// A named pipe or an empty file has no contents to lose.
		s.file, err = os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	return s.file, err
}

func (s *captureSink) freePath() (err error) {
	if !s.c.Bool("force") {
		return exit.BadInput(fmt.Errorf("%s exists; choose another file, or add --force", s.path))
	}
	// A link, such as /dev/stdout, must stay.
	if s.path, err = filepath.EvalSymlinks(s.path); err != nil {
		return err
	}
	aside, err := results.FreeName(s.path)
	if err == nil && aside != "" {
		warn(s.c, "%s was in the way, and is now %s", s.path, aside)
	}
	return err
}

func (s *captureSink) close() error {
	info, err := s.file.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = results.FinishFile(s.file, s.hash.Sum(nil))
	}
	return errors.Join(err, s.file.Close())
}

func (s *captureSink) write(frames []live.Frame) error {
	for _, frame := range frames {
		s.frames.Write(int(frame.Port), frame.At, frame.Data, frame.Dropped)
		if s.count++; s.count == s.c.Uint("count") {
			if err := s.frames.Flush(); err != nil {
				return err
			}
			return errEnoughFrames
		}
	}
	return s.frames.Flush()
}
