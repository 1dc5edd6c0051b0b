package param

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest finishes an "unknown name" message with the nearest known spelling, or else the known names.
func Suggest(word string, known []string) string {
	const longestWord, longestList = 64, 24
	if len(known) == 0 {
		return "none is known here"
	}
	word = strings.ToLower(fmt.Sprintf("%.*s", longestWord, word))
	best, bestDistance := "", max(1, utf8.RuneCountInString(word)/3)+1
	for _, candidate := range known {
		if d := distance(word, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(known) > longestList {
		return "known: " + strings.Join(known[:longestList], ", ") + ", ..."
	}
	return "known: " + strings.Join(known, ", ")
}

// distance counts the same letters in another order as one slip.
func distance(a, b string) int {
	if a != b && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return levenshtein.ComputeDistance(a, b)
}
