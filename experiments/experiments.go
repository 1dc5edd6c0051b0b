// Package experiments holds the files that rocelab reproduce runs, with a folder for each paper.
package experiments

import "embed"

// Files has NAME/paper.yaml for each paper, beside the sweeps and scenarios that it names.
//
//go:embed */*
var Files embed.FS
