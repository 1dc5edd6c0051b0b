package pipeline

/*
#cgo CFLAGS: -I${SRCDIR}/../../../bpf

#include "crossing.h"
#include "pipeline.h"

#define NAME(name) #name " "
static const char *policy_names(void) { return PATH_POLICIES(NAME); }
static const char *classifier_names(void) { return CLASSIFIERS(NAME); }
*/
import "C"

import (
	"strings"
	"unsafe"

	_ "github.com/rocelab/rocelab/bpf" // its embedded source makes a changed header rebuild this package
)

//go:generate go run ./generate ../../..

// MaxPortFaults is the most faults that can act on one link direction.
const MaxPortFaults = C.MAX_PORT_FAULTS

// AlphaOne is 1.0 in the fixed point of the alphas.
const AlphaOne = C.ONE_Q16

const (
	stageParams    = C.STAGE_PARAMS
	arenaSlack     = C.ARENA_SLACK
	routeCountBits = C.ROUTE_COUNT_BITS
)

// Each of these fails to compile if a C structure has changed its size. Run "make generate".
var (
	_ [C.sizeof_struct_lab]byte      = [unsafe.Sizeof(labState{})]byte{}
	_ [C.sizeof_struct_node]byte     = [unsafe.Sizeof(NodeState{})]byte{}
	_ [C.sizeof_struct_port]byte     = [unsafe.Sizeof(PortState{})]byte{}
	_ [C.sizeof_struct_fault]byte    = [unsafe.Sizeof(Fault{})]byte{}
	_ [C.sizeof_struct_verdict]byte  = [unsafe.Sizeof(Verdict{})]byte{}
	_ [C.sizeof_struct_crossing]byte = [unsafe.Sizeof(Crossing{})]byte{}
	_ [C.sizeof_struct_wire]byte     = [unsafe.Sizeof(WireState{})]byte{}
)

func policyNames() []string { return strings.Fields(C.GoString(C.policy_names())) }

// classifierNames starts with the name of no classifier.
func classifierNames() []string {
	return append([]string{""}, strings.Fields(C.GoString(C.classifier_names()))...)
}
