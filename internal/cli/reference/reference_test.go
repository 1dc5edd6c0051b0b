package reference

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rocelab/rocelab/internal/spec/scenario"
)

func TestPagesAreCurrent(t *testing.T) {
	pages, err := Pages()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range pages {
		if got, err := os.ReadFile(filepath.Join("../../../docs", name)); string(got) != want {
			t.Errorf("docs/%s is out of date (%v); run go generate ./internal/cli/reference", name, err)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	fabric, err := scenario.Reference()
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range append(Schemes(fabric.Scale), Keys(fabric.Scale)...) {
		for _, entry := range topic.Entries {
			for _, key := range entry.Keys {
				if key.Doc == "" {
					t.Errorf("%s %s: %s has no doc tag", topic.Name, entry.Name, key.Name)
				}
			}
		}
	}
}
