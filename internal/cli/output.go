package cli

import (
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/rocelab/rocelab/internal/analysis/results"
)

// outputFlags are those of every verb that makes a results folder.
func outputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "out", Usage: "write the results to `DIR` (default: a new folder under results/)", TakesFile: true},
		&cli.BoolFlag{Name: "force", Usage: "replace earlier results in that folder; other files stay"},
		&cli.BoolFlag{Name: "no-report", Usage: "leave out report.html"},
	}
}

// outputPath returns the folder that --out names, or a new one. tidy removes a new one that stayed empty.
func outputPath(c *cli.Context, input string) (path string, tidy func(), err error) {
	if c.IsSet("out") {
		if c.String("out") == "" {
			return "", nil, usageError(c.Command, "--out is empty")
		}
		return c.String("out"), func() {}, nil
	}
	if path, err = results.NewPath(input); err != nil {
		return "", nil, err
	}
	// os.Remove would also take a link that the user made to a larger disk.
	return path, func() { _, _ = syscall.Rmdir(path), syscall.Rmdir(results.DefaultRoot) }, nil
}

// commit puts a folder's new files in place, and tells of the user's own that were in their way.
func commit(c *cli.Context, folder *results.Folder) error {
	defer folder.Close()
	err := folder.Commit()
	if len(folder.SetAside) > 0 {
		warn(c, "%s", results.SetAsideWarning(folder.Path, folder.SetAside))
	}
	return err
}

// addReport adds the report to complete results, unless --no-report was given.
func addReport(c *cli.Context, dir string) error {
	if c.Bool("no-report") {
		return nil
	}
	folder, err := results.Extend(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := renderReport(c, dir, folder); err != nil {
		return err
	}
	return commit(c, folder)
}
