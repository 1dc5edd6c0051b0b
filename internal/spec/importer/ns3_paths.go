package importer

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inputPath is a file that a config names.
type inputPath struct {
	*setting
	written string
}

func newInputPath(s *setting) inputPath {
	return inputPath{s, strings.ReplaceAll(s.values[0].Text, `\`, "/")}
}

func (p inputPath) beside(folder string) string {
	return filepath.Join(folder, filepath.Base(p.written))
}

// from returns the file that a simulator which started in that folder would read.
func (p inputPath) from(folder string) string {
	if filepath.IsAbs(p.written) {
		return p.written
	}
	return filepath.Join(folder, p.written)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// sameContent is false if either file cannot be read.
func sameContent(a, b string) bool {
	sum := func(path string) []byte {
		file, err := os.Open(path)
		if err != nil {
			return nil
		}
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, io.LimitReader(file, int64(maxFlowFile))); err != nil {
			return nil
		}
		return hash.Sum(nil)
	}
	if a == b {
		return true
	}
	first := sum(a)
	return first != nil && bytes.Equal(first, sum(b))
}

// locate returns the absolute path of the file that each of the keys names. It has none for a key that is absent.
func (c *config) locate(keys ...string) map[string]string {
	found := map[string]string{}
	var inputs []inputPath
	for _, key := range keys {
		s := c.settings[key]
		switch {
		case s == nil:
			continue
		case len(s.values) == 0:
			c.fail(s.name.Errorf("%s takes a path", key))
			return nil
		}
		input := newInputPath(s)
		if s.name.Line > 0 {
			inputs = append(inputs, input)
		} else if found[key], _ = filepath.Abs(input.written); !isFile(found[key]) {
			c.fail(s.name.Errorf("there is no such file"))
		}
	}
	if len(inputs) > 0 && c.err == nil {
		for i, path := range c.search(inputs) {
			found[inputs[i].Key] = path
		}
	}
	return found
}

// isFound reports whether there is any file that a key could mean. One from the command line always counts.
func (c *config) isFound(key string) bool {
	s := c.settings[key]
	if s == nil || len(s.values) == 0 {
		return false
	}
	input, folders := newInputPath(s), c.startFolders()
	return s.name.Line == 0 || isFile(input.beside(folders[0])) ||
		slices.ContainsFunc(folders, func(folder string) bool { return isFile(input.from(folder)) })
}

// startFolders lists where the simulator may have been started: the config's folder, the working folder,
// and those above the config.
func (c *config) startFolders() []string {
	folder, _ := filepath.Abs(filepath.Dir(c.file.Path))
	working, _ := os.Getwd()
	folders := []string{folder, working}
	for folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}

// search finds the inputs. The simulator reads them all from the one folder that it starts in, which the config
// does not name, so files from different folders are never put together.
func (c *config) search(inputs []inputPath) (paths []string) {
	folders := c.startFolders()
	starts := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool {
		return slices.ContainsFunc(inputs, func(input inputPath) bool { return !isFile(input.from(folder)) })
	})
	if len(starts) == 0 {
		return c.searchBeside(inputs, folders)
	}
	// A user who stands in the config's folder, and has its files there, has said where the simulator starts.
	start, rivals := starts[0], starts[1:]
	if own, working := folders[0], folders[1]; start == own && own == working {
		rivals = nil
	}
	for _, input := range inputs {
		path := input.from(start)
		for _, rival := range rivals {
			if other := input.from(rival); !sameContent(path, other) {
				c.fail(input.values.Errorf("%s could be %s or %s, which differ; give --set %s=PATH", input.Key, path, other, input.Key))
				return nil
			}
		}
		if path != input.from(folders[0]) && !slices.Contains(starts, folders[1]) {
			c.assume("%s is %s, as if the simulator started in %s; --set %s=PATH chooses", input.Key, path, start, input.Key)
		}
		paths = append(paths, path)
	}
	return paths
}

// searchBeside serves a config that was copied out of the simulator's tree together with its inputs. If any of
// that tree is here, a file of the same name beside the config may well be another experiment's.
func (c *config) searchBeside(inputs []inputPath, folders []string) (paths []string) {
	anywhere := func(input inputPath, test func(string) bool) int {
		return slices.IndexFunc(folders, func(folder string) bool { return test(input.from(folder)) })
	}
	for _, input := range inputs {
		beside := input.beside(folders[0])
		if isFile(beside) && anywhere(input, func(path string) bool { return exists(filepath.Dir(path)) }) < 0 {
			paths = append(paths, beside)
		}
	}
	if len(paths) == len(inputs) {
		for i, input := range inputs {
			c.assume("%s is %s, the file of that name beside the config, since %s was not found", input.Key, paths[i], input.written)
		}
		return paths
	}
	for _, input := range inputs {
		if anywhere(input, isFile) < 0 {
			c.fail(input.values.Errorf("%s %s was not found from the config's folder, the working folder or a folder above the config; give --set %s=PATH",
				input.Key, input.written, input.Key))
			return nil
		}
	}
	first, last := inputs[0], inputs[len(inputs)-1]
	c.fail(last.values.Errorf("%s is found from %s and %s from %s, but the simulator reads both from one folder; give --set %s=PATH",
		first.Key, folders[anywhere(first, isFile)], last.Key, folders[anywhere(last, isFile)], last.Key))
	return nil
}
