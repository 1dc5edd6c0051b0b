package machine

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// cures pairs what the kernel answers to a step of building a lab with what the user can do about it.
var cures = []struct {
	step  string
	errno unix.Errno
	fix   string
}{
	{"", unix.EMFILE, `raise the limit on file descriptors with "ulimit -n" in a root shell`},
	{"", unix.ENOMEM, "free some memory, or use a smaller topology"},
	{"namespace", unix.ENOSPC, "raise the sysctl user.max_net_namespaces"},
	{"namespace", unix.EINVAL, "boot a kernel built with CONFIG_NET_NS"},
	{"veth", unix.EOPNOTSUPP, `load the module with "modprobe veth"`},
	{"packet socket", unix.EAFNOSUPPORT, "boot a kernel built with CONFIG_PACKET"},
	{"clsact", unix.ENOENT, `load the module with "modprobe sch_ingress"`},
	{"tc program", unix.ENOENT, `load the module with "modprobe cls_bpf"`},
	{"XDP program", unix.ERANGE, "this kernel's veth cannot run XDP on frames so long; lower mtu, or use the tc datapath"},
	{"/run/", unix.ENOSPC, "free some space in /run"},
	{"/run/", unix.EROFS, runFolderFix},
	{"", unix.EROFS, "start the container with --privileged"},
	{"", unix.EPERM, "run as the machine's real root, or start the container with --privileged"},
}

// Explain adds the fix to an error from building a lab, if it knows one and the error does not have it yet.
func Explain(err error) error {
	for _, cure := range cures {
		if !errors.Is(err, cure.errno) || !strings.Contains(err.Error(), cure.step) {
			continue
		}
		if strings.Contains(err.Error(), cure.fix) {
			return err
		}
		return fmt.Errorf("%w; %s", err, cure.fix)
	}
	return err
}
