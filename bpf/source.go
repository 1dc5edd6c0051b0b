// Package bpf holds the pipeline's C source and its compiled XDP and tc programs.
package bpf

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cilium/ebpf"
)

//go:generate ./generate.sh

// source is the pipeline's C source. cgo does not watch headers in other folders, so it is this embedding
// that makes a changed header rebuild the native datapath.
//
//go:embed *.h entry.c lb/*.h
var source embed.FS

// compiledSum identifies the source that the programs were compiled from.
//
//go:embed programs.sum
var compiledSum string

// Programs returns the compiled programs and their maps. It refuses ones that are older than their source,
// which would give other results than the native datapath.
func Programs() (*ebpf.CollectionSpec, error) {
	sum := sha256.New()
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := source.ReadFile(path)
		sum.Write(text)
		return err
	})
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(compiledSum, fmt.Sprintf("%x", sum.Sum(nil))) {
		return nil, errors.New(`the C source in bpf/ has changed since it was compiled; run "make generate" and build again`)
	}
	return loadPrograms()
}
