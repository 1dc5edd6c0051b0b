package machine

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestKernelsBeforeSixOneAreTooOld(t *testing.T) {
	for release, old := range map[string]bool{"5.15.0-91-generic": true, "6.0.19": true, "4.19": true, "6.1.0-59-amd64": false, "6.12.3": false, "7.0": false, "custom": false} {
		if err := judgeKernel(release).Err(); (err != nil) != old {
			t.Errorf("%s: got %v", release, err)
		}
	}
}

func TestEachRefusalOfBPFHasItsOwnFix(t *testing.T) {
	for errno, fix := range map[unix.Errno]string{unix.ENOSYS: "CONFIG_BPF_SYSCALL", unix.EPERM: "--privileged", unix.EINVAL: "distribution's kernel"} {
		if got := judgeBPF(fmt.Errorf("map create: %w", errno)).Fix; !strings.Contains(got, fix) {
			t.Errorf("%v: the fix is %q, want one with %q", errno, got, fix)
		}
	}
}
