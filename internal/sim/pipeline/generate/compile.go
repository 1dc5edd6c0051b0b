package main

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// compile returns the structs and enums that some headers declare, by their tags.
func compile(folder string, headers ...string) (map[string]dwarf.Type, error) {
	scratch, err := os.MkdirTemp("", "rocelab-generate")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	object := filepath.Join(scratch, "headers.o")
	command := append(strings.Fields(cmp.Or(os.Getenv("CC"), "cc")), "-g", "-fno-eliminate-unused-debug-types", "-c", "-o", object)
	for _, header := range headers {
		command = append(command, "-include", filepath.Join(folder, header))
	}
	if output, err := exec.Command(command[0], append(command[1:], "-x", "c", os.DevNull)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compile the headers: %w\n%s", err, output)
	}
	file, err := elf.Open(object)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	debug, err := file.DWARF()
	if err != nil {
		return nil, err
	}
	types := map[string]dwarf.Type{}
	for entries := debug.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil {
			return types, err
		}
		if entry.Tag == dwarf.TagStructType || entry.Tag == dwarf.TagEnumerationType {
			t, err := debug.Type(entry.Offset)
			if err != nil {
				return nil, err
			}
			types[tagOf(t)] = t
		}
	}
}

func tagOf(t dwarf.Type) string {
	switch t := t.(type) {
	case *dwarf.StructType:
		return t.StructName
	case *dwarf.EnumType:
		return t.EnumName
	}
	return ""
}
