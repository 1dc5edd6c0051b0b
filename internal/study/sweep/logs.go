package sweep

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/results"
)

// Runs write their output to scratchDir, where no file of the user's can be. What is worth keeping is copied to logsDir.
const (
	scratchDir = ".rocelab-scratch"
	slurmLog   = "slurm.log"
)

func logName(index int) string { return fmt.Sprintf("%d.log", index) }

// reasonInLog returns the first line of a cell's log, which for a crash is the panic's message.
func reasonInLog(dir string, index int) string {
	text, err := os.ReadFile(filepath.Join(dir, scratchDir, logName(index)))
	if err != nil {
		text, _ = os.ReadFile(filepath.Join(dir, logsDir, logName(index))) // a missing log says the same as an empty one
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	if line == "" {
		return "it did not run to its end"
	}
	return strings.TrimPrefix(line, "rocelab: ")
}

// keepLogs stages the logs that have something to say.
func (r *Result) keepLogs(folder *results.Folder) error {
	names := []string{slurmLog}
	for index, cell := range r.Cells {
		if cell.Status == Broken && cell.Variant.Refused == "" {
			names = append(names, logName(index))
		}
	}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(r.Dir, scratchDir, name))
		if len(text) > 0 {
			err = folder.Write(filepath.Join(logsDir, name), func(out io.Writer) error { _, err := out.Write(text); return err })
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
