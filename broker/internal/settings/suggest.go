package settings

import "fmt"

// maxSuggestBytes keeps a client's absurdly long name from costing time.
const maxSuggestBytes = 100

// suggest returns a clause that names the nearest known setting.
func suggest(unknown string, withBrokerNames bool) string {
	unknown = unknown[:min(len(unknown), maxSuggestBytes)]
	nearest, least := "", 0
	consider := func(name string) {
		if d := editDistance(unknown, name); name != "" && (nearest == "" || d < least) {
			nearest, least = name, d
		}
	}
	for _, s := range table {
		if withBrokerNames {
			consider(s.broker)
		}
		consider(s.topic)
	}
	return fmt.Sprintf("; the nearest is %q", nearest)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal, row[j+1] = row[j+1], min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
