// Package machine finds what a machine lacks for the kernel datapaths, and says how to fix it.
package machine

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Finding is the result of one check.
type Finding struct {
	Subject string
	// State says what was found.
	State string
	// Fix is empty if all is well.
	Fix string
}

// Err returns nil if all is well, and otherwise the cause and the fix.
func (f Finding) Err() error {
	if f.Fix == "" {
		return nil
	}
	return fmt.Errorf("%s; %s", f.State, f.Fix)
}

// Examine checks what a kernel datapath needs for a lab of so many hosts and switches.
func Examine(nodes int) []Finding {
	privileges := checkPrivileges()
	findings := []Finding{checkKernel(), privileges, checkDescriptors(nodes, 0)}
	// Without privileges a probe would only say the same again.
	if privileges.Fix == "" {
		findings = append(findings, checkBPF(), checkBPFFS())
	}
	return findings
}

// Require returns the first fault that Examine finds.
func Require(nodes int) error { return firstFault(Examine(nodes)) }

// RequireLive is Require for a live lab, which needs more.
func RequireLive(nodes, hosts int) error {
	// Of two limits on descriptors the user must hear the higher.
	findings := append([]Finding{checkKernel(), checkPrivileges(), checkDescriptors(nodes, hosts)}, Examine(nodes)...)
	return firstFault(append(findings, CheckRunFolder()))
}

func firstFault(findings []Finding) error {
	for _, finding := range findings {
		if err := finding.Err(); err != nil {
			return err
		}
	}
	return nil
}

const oldestMajor, oldestMinor = 6, 1

func checkKernel() Finding {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	return judgeKernel(unix.ByteSliceToString(name.Release[:]))
}

func judgeKernel(release string) Finding {
	finding := Finding{Subject: "kernel", State: "Linux " + release}
	var major, minor int
	// A release that cannot be read is left to the probes.
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err == nil && (major < oldestMajor || major == oldestMajor && minor < oldestMinor) {
		finding.State += " is too old"
		finding.Fix = fmt.Sprintf("boot Linux %d.%d or later, here or in a VM", oldestMajor, oldestMinor)
	}
	return finding
}

func checkPrivileges() Finding {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // a failure leaves the sets empty
	var missing []string
	for _, capability := range []struct {
		name string
		bit  int
	}{{"CAP_SYS_ADMIN", unix.CAP_SYS_ADMIN}, {"CAP_NET_ADMIN", unix.CAP_NET_ADMIN}, {"CAP_NET_RAW", unix.CAP_NET_RAW}} {
		if sets[0].Effective&(1<<capability.bit) == 0 {
			missing = append(missing, capability.name)
		}
	}
	switch {
	case len(missing) == 0:
		return Finding{Subject: "privileges", State: "may make namespaces and send raw frames"}
	case os.Geteuid() != 0:
		return Finding{"privileges", "namespaces and BPF need root", "run the command with sudo"}
	}
	return Finding{"privileges", "root lacks " + strings.Join(missing, ", ") + " here, as in most containers", "start the container with --privileged"}
}

// Each node has a namespace and a packet socket. A live host also listens for RDMA programs.
const descriptorsPerNode, descriptorsPerLiveHost, spareDescriptors = 2, 3, 64

func checkDescriptors(nodes, liveHosts int) Finding {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // Go has raised it to the hard limit
	if need := uint64(descriptorsPerNode*nodes + descriptorsPerLiveHost*liveHosts + spareDescriptors); limit.Cur < need {
		return Finding{
			"descriptors", fmt.Sprintf("%d hosts and switches need %d file descriptors, but the limit is %d", nodes, need, limit.Cur),
			fmt.Sprintf("raise it with \"ulimit -n %d\" in a root shell", max(need+spareDescriptors, 4096)),
		}
	}
	free := limit.Cur - spareDescriptors
	return Finding{Subject: "descriptors", State: fmt.Sprintf("%d, enough for %d hosts and switches, or %d in a live lab",
		limit.Cur, free/descriptorsPerNode, free/(descriptorsPerNode+descriptorsPerLiveHost))}
}

const runFolderFix = `mount a writable /run, as with "mount -t tmpfs tmpfs /run"`

// CheckRunFolder checks the place of a live lab's files and of its namespaces' names.
func CheckRunFolder() Finding {
	if err := unix.Access("/run", unix.W_OK); err != nil {
		return Finding{"live labs", fmt.Sprintf("a live lab keeps its files in /run, which cannot be written (%v)", err), runFolderFix}
	}
	return Finding{Subject: "live labs", State: "may keep their files in /run"}
}

func checkBPF() Finding {
	ring, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.RingBuf, MaxEntries: uint32(os.Getpagesize())})
	if err == nil {
		err = ring.Close()
	}
	return judgeBPF(err)
}

func judgeBPF(err error) Finding {
	switch {
	case err == nil:
		return Finding{Subject: "BPF", State: "the kernel makes maps and ring buffers"}
	case errors.Is(err, unix.ENOSYS):
		return Finding{"BPF", "this kernel has no BPF", "boot one built with CONFIG_BPF_SYSCALL, as every distribution's is"}
	case errors.Is(err, os.ErrPermission):
		return Finding{"BPF", "the kernel refuses BPF to this process, as it does in a user namespace or under a seccomp filter", "run as the machine's real root, or start the container with --privileged"}
	}
	return Finding{"BPF", "the kernel cannot make a BPF ring buffer (" + err.Error() + ")", "boot a distribution's kernel, here or in a VM"}
}

// checkBPFFS never fails: a lab's process holds its BPF objects, so that none can outlive it.
func checkBPFFS() Finding {
	var mounted unix.Statfs_t
	if unix.Statfs("/sys/fs/bpf", &mounted) == nil && uint32(mounted.Type) == unix.BPF_FS_MAGIC {
		return Finding{Subject: "bpffs", State: "mounted"}
	}
	return Finding{Subject: "bpffs", State: `not mounted, which is fine: rocelab pins nothing (to mount it: "mount -t bpf bpf /sys/fs/bpf")`}
}
