package pipeline

/*
#cgo CFLAGS: -I${SRCDIR}/../../../bpf

#include "pipeline.h"

#define POLICY_NAME(name) #name " "
static const char *policy_names(void) { return PATH_POLICIES(POLICY_NAME); }
*/
import "C"

import (
	"strings"
	"unsafe"

	_ "github.com/rocelab/rocelab/bpf" // its embedded source makes a changed header rebuild this package
)

// MaxPortFaults is the most faults that can act on one link direction.
const MaxPortFaults = C.MAX_PORT_FAULTS

const (
	arenaSlack     = C.ARENA_SLACK
	routeCountBits = C.ROUTE_COUNT_BITS
	lossWays       = C.LOSS_WAYS
	lossEntrySize  = C.sizeof_struct_loss_entry
)

// Each of these fails to compile if a Go structure and its C original differ in size.
var (
	_ [C.sizeof_struct_lab]byte     = [unsafe.Sizeof(labState{})]byte{}
	_ [C.sizeof_struct_node]byte    = [unsafe.Sizeof(NodeState{})]byte{}
	_ [C.sizeof_struct_port]byte    = [unsafe.Sizeof(PortState{})]byte{}
	_ [C.sizeof_struct_fault]byte   = [unsafe.Sizeof(Fault{})]byte{}
	_ [C.sizeof_struct_verdict]byte = [unsafe.Sizeof(Verdict{})]byte{}
)

func policyNames() []string { return strings.Fields(C.GoString(C.policy_names())) }
