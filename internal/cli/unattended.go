package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
)

// endOnHangup makes a closed terminal act as Ctrl-C, unless nohup started the process. A hangup often comes
// twice, from the kernel and from the shell, so a second one does not end the process.
func endOnHangup(c *cli.Context) {
	if !signal.Ignored(syscall.SIGHUP) {
		c.Context, _ = signal.NotifyContext(c.Context, syscall.SIGHUP) // for the rest of the process
	}
}

// outliveReader lets a verb whose product is a folder go on when nobody reads its output any more.
func outliveReader(c *cli.Context) {
	// Unlike an ignored signal, a caught one is not inherited by the programs that the verb starts.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if file, isFile := c.App.Writer.(*os.File); isFile {
		c.App.Writer = dispensable{file}
	}
}

// dispensable drops what is written to a pipe, a socket or a terminal whose other end has gone.
type dispensable struct{ file *os.File }

func (d dispensable) Write(text []byte) (int, error) {
	n, err := d.file.Write(text)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EIO) && d.isTerminal() {
		return len(text), nil
	}
	return n, err
}

// isTerminal goes by the file's type, since a terminal that has hung up answers no ioctl.
func (d dispensable) isTerminal() bool {
	info, err := d.file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice != 0
}
