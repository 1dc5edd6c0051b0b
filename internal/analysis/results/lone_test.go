package results

import (
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

func TestALoneFileGoesOnlyIfItIsOursAndUnchanged(t *testing.T) {
	dir := t.TempDir()
	if err := unix.Setxattr(dir, sumAttribute, nil, 0); err != nil {
		testenv.Lacks(t, "needs extended attributes: "+err.Error())
	}
	for _, name := range []string{"same", "edited"} {
		file, err := os.Create(filepath.Join(dir, name))
		must(t, err)
		_, err = file.WriteString("frames")
		sum := sha256.Sum256([]byte("frames"))
		must(t, errors.Join(err, FinishFile(file, sum[:]), file.Close()))
	}
	putFiles(t, dir, files{"edited": "framed", "other": "frames"})
	for _, name := range []string{"same", "edited", "other"} {
		_, err := FreeName(filepath.Join(dir, name))
		must(t, err)
	}
	wantFiles(t, dir, files{"edited.orig": "framed", "other.orig": "frames"})
}
