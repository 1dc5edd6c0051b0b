package tests

import (
	"context"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// browse returns a page as Chromium has it after loading, with no way to any network.
func browse(t *testing.T, page string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return succeed(t, exec.CommandContext(ctx, testenv.Program(t, "chromium"), "--headless", "--no-sandbox", "--disable-gpu",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--user-data-dir="+t.TempDir(),
		"--window-size=1100,900", "--dump-dom", "file://"+page))
}

// layoutProbe lists each text that sticks out of its figure or lies on another, as the browser has laid them out.
const layoutProbe = `<script>
const faults = [];
for (const svg of document.querySelectorAll("svg")) {
	const frame = svg.getBoundingClientRect(), name = svg.closest("figure").id;
	if (frame.width < 300 || frame.height < 60) faults.push(name + " is tiny");
	const texts = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
	texts.forEach(([words, a], i) => {
		if (a.left < frame.left - 2 || a.right > frame.right + 2 || a.top < frame.top - 2 || a.bottom > frame.bottom + 2) faults.push(name + " cuts " + words);
		for (const [others, b] of texts.slice(0, i)) {
			if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 5) faults.push(name + " has " + words + " on " + others);
		}
	});
}
if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
document.title = document.querySelectorAll("svg").length + " figures: " + (faults.join("; ") || "fine");
</script>`

func TestReportsInABrowser(t *testing.T) {
	testenv.Program(t, "chromium")
	const name = `<img src=x>&"'`
	dir := t.TempDir()
	run, sweep := filepath.Join(dir, name), filepath.Join(dir, "sweep")
	example := filepath.Join(testenv.Repository(t), "examples", "incast.yaml")
	succeed(t, rocelab(t, "run", example, "--datapath", "native", "--out", run, "--no-report"))
	succeed(t, rocelab(t, "report", run))
	file := filepath.Join(dir, "sweep.yaml")
	variants := "scenario: " + example + "\nseeds: 2\nset: {workload: [{poisson: {sizes: storage, load: 20%, duration: 400us}}]}\n" +
		"variants:\n  '" + strings.ReplaceAll(name, "'", "''") + "': {system: irn}\n  plain: {}\n"
	if err := os.WriteFile(file, []byte(variants), 0o644); err != nil {
		t.Fatal(err)
	}
	succeed(t, rocelab(t, "sweep", file, "--out", sweep))

	for _, folder := range []string{run, sweep} {
		page, err := os.ReadFile(filepath.Join(folder, "report.html"))
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`(?:src|href)="([^"#][^"]*)"`).FindAllStringSubmatch(string(page), -1) {
			if _, err := os.Stat(filepath.Join(folder, link[1])); err != nil {
				t.Errorf("the page refers to %s, which is not in its folder", link[1])
			}
		}
		// The copy is alone in its folder, and lacks the page's ban on scripts.
		copied := filepath.Join(t.TempDir(), "report.html")
		probed := regexp.MustCompile(`<meta http-equiv.*>`).ReplaceAllString(string(page), "") + layoutProbe
		if err := os.WriteFile(copied, []byte(probed), 0o644); err != nil {
			t.Fatal(err)
		}
		dom := browse(t, copied)
		if title := regexp.MustCompile(`<title>.*</title>`).FindString(dom); !regexp.MustCompile(`>([7-9]|1\d) figures: fine<`).MatchString(title) {
			t.Errorf("%s: %s", folder, title)
		}
		if strings.Contains(dom, "<img") || !strings.Contains(html.UnescapeString(dom), ">"+name+"<") {
			t.Errorf("%s: the name did not stay text", folder)
		}
	}
}
