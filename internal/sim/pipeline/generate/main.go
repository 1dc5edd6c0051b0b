// Command generate writes the Go declarations of what Go shares with the C in bpf/. Its argument is the repository's root.
//
// It reads them from the C compiler's debugging information, and uses nothing of that but names, sizes and values.
// So the text is the same with gcc and clang, on any 64-bit machine.
package main

import (
	"bytes"
	"debug/dwarf"
	"fmt"
	"go/format"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// shared is a C type and its name in Go. An enum's constants lose their prefix.
type shared struct{ c, name, prefix string }

var sharedTypes = []shared{
	{c: "hop", name: "Hop"},
	{c: "buffer_mode", name: "BufferMode", prefix: "BUFFER_"},
	{c: "protection_flags", name: "Protection"},
	{c: "lab", name: "labState"},
	{c: "node", name: "NodeState"},
	{c: "route_range", name: "routeRange"},
	{c: "port_flags", name: "PortFlags"},
	{c: "port", name: "PortState"},
	{c: "fault_action", name: "FaultAction"},
	{c: "frame_kind", name: "FrameKinds"},
	{c: "fault_tests", name: "FaultTests"},
	{c: "fault", name: "Fault"},
	{c: "action", name: "Action", prefix: "ACTION_"},
	{c: "drop_reason", name: "DropReason"},
	{c: "verdict_flags", name: "VerdictFlags", prefix: "VERDICT_"},
	{c: "verdict", name: "Verdict"},
	{c: "crossing", name: "Crossing"},
	{c: "wire_flags", name: "WireFlags"},
	{c: "wire", name: "WireState"},
	{c: "record_kind", name: "ReportKind", prefix: "RECORD_"},
	{c: "record", name: "Record"},
}

// signedInGo lists the typedefs that C keeps unsigned, since BPF divides no signed number.
var signedInGo = map[string]string{"picoseconds": "int64", "tally": "int64", "port_id": "int32"}

var initialisms = strings.Fields("ACK CNP ICRC NAK NS3 PSN PSNs QPN")

func main() {
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(root string) error {
	types, err := compile(filepath.Join(root, "bpf"), "crossing.h", "pipeline.h")
	if err != nil {
		return err
	}
	var state bytes.Buffer
	for _, s := range sharedTypes {
		switch t := types[s.c].(type) {
		case *dwarf.StructType:
			writeStruct(&state, s, t)
		case *dwarf.EnumType:
			writeEnum(&state, s, t)
		default:
			return fmt.Errorf("bpf/ has no struct or enum %s", s.c)
		}
	}
	policies, err := compile(filepath.Join(root, "bpf"), "lb/policies.h")
	if err != nil {
		return err
	}
	maps.DeleteFunc(types, func(tag string, _ dwarf.Type) bool { return policies[tag] != nil })
	state.Write(stageConstants(types))
	if err := save(filepath.Join(root, "internal/sim/pipeline"), state.Bytes()); err != nil {
		return err
	}
	return save(filepath.Join(root, "lb"), stageConstants(policies))
}

func writeStruct(w *bytes.Buffer, s shared, t *dwarf.StructType) {
	fmt.Fprintf(w, "\n// %s is struct %s.\ntype %[1]s struct {\n", s.name, s.c)
	for _, field := range t.Field {
		name := camel(field.Name)
		if strings.HasPrefix(field.Name, "unused") {
			name = "_"
		}
		fmt.Fprintln(w, name, goType(field.Type))
	}
	fmt.Fprintln(w, "}")
}

func writeEnum(w *bytes.Buffer, s shared, t *dwarf.EnumType) {
	fmt.Fprintf(w, "\n// %s is enum %s.\ntype %[1]s uint%[3]d\n\nconst (\n", s.name, s.c, 8*t.Size())
	for _, value := range t.Val {
		fmt.Fprintln(w, camel(strings.TrimPrefix(value.Name, s.prefix)), s.name, "=", value.Val)
	}
	fmt.Fprintln(w, ")")
}

// stageConstants returns the enums in which path policies and classifiers number their parameters and size their tables.
func stageConstants(types map[string]dwarf.Type) []byte {
	var w bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(types)) {
		t, isEnum := types[name].(*dwarf.EnumType)
		if !isEnum || !strings.HasSuffix(name, "_param") && !strings.HasSuffix(name, "_size") {
			continue
		}
		fmt.Fprintf(&w, "\n// From enum %s.\nconst (\n", name)
		for _, value := range t.Val {
			first, rest, _ := strings.Cut(value.Name, "_")
			fmt.Fprintln(&w, strings.ToLower(first)+camel(rest), "=", value.Val)
		}
		fmt.Fprintln(&w, ")")
	}
	return w.Bytes()
}

func goType(t dwarf.Type) string {
	switch t := t.(type) {
	case *dwarf.TypedefType:
		if name, found := signedInGo[t.Name]; found {
			return name
		}
		return goType(t.Type)
	case *dwarf.ArrayType:
		return fmt.Sprintf("[%d]%s", t.Count, goType(t.Type))
	case *dwarf.UintType, *dwarf.UcharType:
		return fmt.Sprint("uint", 8*t.Size())
	case *dwarf.IntType:
		return fmt.Sprint("int", 8*t.Size())
	}
	for _, s := range sharedTypes {
		if s.c == tagOf(t) {
			return s.name
		}
	}
	log.Fatalf("Go has no name for %v; add it to sharedTypes", t)
	return ""
}

func camel(snake string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(snake, "_") {
		if i := slices.IndexFunc(initialisms, func(s string) bool { return strings.EqualFold(s, word) }); i >= 0 {
			name.WriteString(initialisms[i])
		} else {
			name.WriteString(strings.ToUpper(word[:1]) + strings.ToLower(word[1:]))
		}
	}
	return name.String()
}

func save(folder string, declarations []byte) error {
	const head = "// Code generated from the headers in bpf/, which explain it. DO NOT EDIT.\n\npackage %s\n%s"
	text, err := format.Source(fmt.Appendf(nil, head, filepath.Base(folder), declarations))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "generated.go"), text, 0o644)
}
