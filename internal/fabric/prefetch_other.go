//go:build !amd64 && !arm64

package fabric

func prefetch(*frame, int) {}
