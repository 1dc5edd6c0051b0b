package results

import (
	"strings"
	"testing"
)

func TestTheManualNamesEveryKeyAndColumn(t *testing.T) {
	manual := content(t, "../../../docs/results.md")
	names := strings.Split(strings.Join([]string{flowColumns, portColumns, portSeriesColumns, flowSeriesColumns}, ","), ",")
	for _, value := range Keys(1) {
		if !strings.HasPrefix(value.Key, "timeouts.by_cause.") {
			names = append(names, strings.Split(strings.Replace(value.Key, ".0.", ".", 1), ".")...)
		}
	}
	for _, name := range names {
		if !strings.Contains(manual, "`"+name+"`") && !strings.Contains(manual, "."+name+"`") {
			t.Errorf("docs/results.md lacks %s", name)
		}
	}
}
