// Package bpf holds the pipeline's C source and its compiled XDP and tc programs.
package bpf

import "embed"

// Source is the pipeline's C source. cgo does not watch headers in other folders, so it is this embedding
// that makes a changed header rebuild the native datapath.
//
//go:embed *.h lb/*.h
var Source embed.FS
