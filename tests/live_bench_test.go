package tests

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// BenchmarkDefaultLab should show a median round trip of 2.0 to 2.5 ms, and 90 to 100 Mb/s.
func BenchmarkDefaultLab(b *testing.B) {
	for _, datapath := range []string{"xdp", "tc"} {
		b.Run(datapath, func(b *testing.B) {
			l := upLab(b, "--datapath", datapath)
			for b.Loop() {
				trips := l.ping("h0", "h3", 200, "-i", "0.01")
				b.ReportMetric(trips[len(trips)/2], "ping-median-ms")
				b.ReportMetric(iperf(b, l.in, "h0", "h3", "h3", "--time", "3").End.Received.Rate/1e6, "tcp-Mb/s")
				late := l.status().Lateness
				b.ReportMetric(float64(late.P50)/1000, "late-p50-us")
				b.ReportMetric(float64(late.P99)/1000, "late-p99-us")
			}
		})
	}
}

// BenchmarkLiveAgainstVirtual should show a mean FCT equal to the virtual clock's.
func BenchmarkLiveAgainstVirtual(b *testing.B) {
	for _, c := range []struct{ name, links, duration, timeScale string }{
		{"100Mbps", "rate: 100Mbps, delay: 250us", "4s", "1"},
		{"100Gbps-1000-times-slower", "rate: 100Gbps, delay: 1us", "4ms", "1000"},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := fmt.Sprintf("topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, %s}}\n"+
				"workload: [{poisson: {sizes: 50KB, load: 30%%, duration: %s}}]\n", c.links, c.duration)
			file := scenarioFile(b, text)
			l := upLab(b, file, "--time-scale", c.timeScale)
			for b.Loop() {
				var virtual liveSummary
				noError(b, json.Unmarshal([]byte(succeed(b, rocelab(b, "run", file, "--datapath", "native", "--json", "--out", filepath.Join(b.TempDir(), "out")))), &virtual))
				wall := l.run(text)
				if wall.Flows != virtual.Flows {
					b.Fatalf("flows: %+v live, %+v virtual", wall.Flows, virtual.Flows)
				}
				b.ReportMetric(wall.FCT.Mean/virtual.FCT.Mean, "x-virtual-FCT")
				b.ReportMetric(float64(wall.Flows.Finished), "flows")
			}
		})
	}
}

// routedChain joins five namespaces by four veth links, and lets the kernel route from the first to the last.
func routedChain(b *testing.B) (in func(node string, args ...string) *exec.Cmd, lastAddress string) {
	const links = 4
	ip, prefix := testenv.Program(b, "ip"), labName(b)+".chain"
	in = func(node string, args ...string) *exec.Cmd {
		return exec.CommandContext(b.Context(), ip, append([]string{"netns", "exec", prefix + node}, args...)...)
	}
	configure := func(node int, format string, args ...any) {
		succeed(b, in(fmt.Sprint(node), strings.Fields(ip+" "+fmt.Sprintf(format, args...))...))
	}
	for node := range links + 1 {
		name := fmt.Sprint(prefix, node)
		succeed(b, exec.Command(ip, "netns", "add", name))
		b.Cleanup(func() { succeed(b, exec.Command(ip, "netns", "del", name)) })
		succeed(b, in(fmt.Sprint(node), "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"))
	}
	for link := range links {
		configure(link, "link add right type veth peer name left netns %s%d", prefix, link+1)
		for end, device := range []string{"right", "left"} {
			configure(link+end, "address add 198.19.%d.%d/24 dev %s", link, end+1, device)
			configure(link+end, "link set %s up", device)
		}
		configure(link, "route add 198.19.0.0/16 via 198.19.%d.2", link)
		if link > 0 {
			configure(link+1, "route add 198.19.0.0/24 via 198.19.%d.1", link)
		}
	}
	return in, fmt.Sprintf("198.19.%d.2", links-1)
}

// BenchmarkUnshapedAgainstRoutedUDP should show RDMA WRITE at 1.5 times the frames a second of UDP.
// Both cross four links in frames of 1082 bytes. A busy machine starves iperf3 more than the lab, and so
// flatters the ratio: it counts only if the UDP sender had a whole core.
func BenchmarkUnshapedAgainstRoutedUDP(b *testing.B) {
	const packets, udpPayload = 400_000, 1082 - 42
	for _, datapath := range []string{"xdp", "tc"} {
		b.Run(datapath, func(b *testing.B) {
			l := upLab(b, append([]string{"--datapath", datapath}, unshaped...)...)
			in, address := routedChain(b)
			for b.Loop() {
				udp := iperf(b, in, "0", "4", address, "--udp", "--bitrate", "0", "--length", fmt.Sprint(udpPayload), "--time", "3").End
				rdma := l.run(fmt.Sprintf("workload: [{flow: {src: h0, dst: h3, size: %d}}]", packets*1024))
				udpRate, rdmaRate := udp.Received.Bytes/udpPayload/udp.Received.Seconds, packets/(rdma.FCT.Mean/1e9)
				b.ReportMetric(rdmaRate, "rdma-frames/s")
				b.ReportMetric(udpRate, "udp-frames/s")
				b.ReportMetric(rdmaRate/udpRate, "x-udp")
				b.ReportMetric(udp.Received.Lost, "udp-lost-%")
				b.ReportMetric(udp.CPU.Client, "udp-sender-CPU-%")
			}
		})
	}
}
