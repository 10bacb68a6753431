package spec

import "github.com/brokerlab/brokerlab/internal/yamlfile"

// searchRate stands where a rate would, to ask for the highest that holds.
const searchRate = "search"

func orSearch(search *bool, rate codec) codec {
	return codec{
		read: func(text string) error {
			if _, *search = yamlfile.Match(text, []string{searchRate}); *search {
				return nil
			}
			return rate.read(text)
		},
		write: func() string {
			if *search {
				return searchRate
			}
			return rate.write()
		},
	}
}
