package yamlfile

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// fold removes letter case, letter width and the separators between words. A
// leading dash stays, since it is a sign.
func fold(word string) string {
	var folded strings.Builder
	for i, r := range strings.TrimSpace(norm.NFKC.String(word)) {
		if i == 0 || r != '_' && r != '-' && !unicode.IsSpace(r) {
			folded.WriteRune(unicode.ToLower(r))
		}
	}
	return folded.String()
}

// Match returns the name that word spells, in any letter case and with any
// separators: "Batch-Size" and "batchSize" both match "batch_size".
func Match(word string, names []string) (string, bool) {
	word = fold(word)
	for _, name := range names {
		if fold(name) == word {
			return name, true
		}
	}
	return "", false
}

// Nearest returns the name that word most likely misspells or shortens, if any is close.
func Nearest(word string, names []string) (string, bool) {
	typed := []rune(fold(word))
	if len(typed) > maxKeyBytes {
		return "", false
	}
	best, bestDistance := "", len(typed)/4+2
	for _, name := range names {
		folded := []rune(fold(name))
		// Replacing most of a short word is no typo.
		if distance := editDistance(typed, folded); distance < bestDistance && 2*distance <= min(len(typed), len(folded)) {
			best, bestDistance = name, distance
		}
	}
	if best != "" {
		return best, true
	}
	for _, name := range names {
		a, b := string(typed), fold(name)
		if min(len(a), len(b)) >= 3 && (strings.HasPrefix(b, a) || strings.HasPrefix(a, b) || strings.HasSuffix(a, b)) {
			return name, true
		}
	}
	return "", false
}

// Suggest ends an error about a word that is none of the names: it asks about
// the nearest one, or else lists them all.
func Suggest(word string, names []string) string {
	if nearest, ok := Nearest(word, names); ok {
		return "did you mean " + nearest + "?"
	}
	last := len(names) - 1
	if last < 1 {
		return "use " + strings.Join(names, "")
	}
	return "use " + strings.Join(names[:last], ", ") + " or " + names[last]
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b []rune) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			if i == 0 || j == 0 {
				cost[i][j] = i + j
				continue
			}
			replace := cost[i-1][j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			cost[i][j] = min(replace, cost[i-1][j]+1, cost[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				cost[i][j] = min(cost[i][j], cost[i-2][j-2]+1)
			}
		}
	}
	return cost[len(a)][len(b)]
}
