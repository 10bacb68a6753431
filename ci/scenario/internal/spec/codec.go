package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// codec moves one field between text and a Scenario.
type codec struct {
	// read checks the text and stores it. It is nil where resolve has a step of its own.
	read func(text string) error
	// write returns the value as YAML, or nothing to leave the key out.
	write func() string
}

// bounded is the codec of a quantity with limits.
func bounded[T, P ~int | ~int64 | ~uint64 | ~float64](field *T, parse func(string) (P, error), format func(P) string, least, most P) codec {
	return codec{
		read: func(text string) error {
			value, err := parse(text)
			switch {
			case err != nil:
				return err
			case value < least:
				return fmt.Errorf("%s is below the limit of %s", format(value), format(least))
			case value > most:
				return fmt.Errorf("%s is above the limit of %s", format(value), format(most))
			}
			*field = T(value)
			return nil
		},
		write: func() string { return format(P(*field)) },
	}
}

func count(field *int, least, most uint64) codec {
	grouped := func(n uint64) string {
		if n > 1<<62 {
			return strconv.FormatUint(n, 10)
		}
		return units.FormatCount(int64(n))
	}
	c := bounded(field, units.ParseCount, grouped, least, most)
	c.write = func() string { return strconv.Itoa(*field) }
	return c
}

func seed(field *uint64, drawn *bool) codec {
	const drawnBelow = 1e9 // short enough to type again
	c := bounded(field, units.ParseCount, func(n uint64) string { return strconv.FormatUint(n, 10) }, 0, 1<<64-1)
	return codec{write: c.write, read: func(text string) error {
		if _, *drawn = yamlfile.Match(text, []string{"random"}); *drawn {
			*field = rand.Uint64N(drawnBelow)
		} else if err := c.read(text); err != nil {
			return fmt.Errorf("%w (this key also takes random)", err)
		}
		return nil
	}}
}

func size[T int | int64](field *T, least, most int64) codec {
	return bounded(field, units.ParseBytes, units.ExactBytes, least, most)
}

func duration(field *time.Duration, least, most time.Duration) codec {
	return bounded(field, units.ParseDuration, units.FormatDuration, least, most)
}

func share(field *float64) codec { return bounded(field, units.ParseShare, units.FormatNumber, 0, 1) }

func rate(field *float64) codec {
	return bounded(field, units.ParseRate, units.FormatNumber, minRate, maxRate)
}

// zeroAs gives the zero value a word of its own, such as "max".
func zeroAs[T int | int64 | float64 | time.Duration](word string, field *T, c codec) codec {
	return codec{
		read: func(text string) error {
			if _, ok := yamlfile.Match(text, []string{word}); ok {
				return nil
			}
			if err := c.read(text); err != nil {
				return fmt.Errorf("%w (this key also takes %s)", err, word)
			}
			return nil
		},
		write: func() string {
			if *field == 0 {
				return word
			}
			return c.write()
		},
	}
}

func text(field *string) codec {
	return codec{
		read:  func(text string) error { *field = text; return nil },
		write: func() string { return yamlfile.Quote(*field) },
	}
}

func choose(text string, choices ...string) (string, error) {
	if name, ok := yamlfile.Match(text, choices); ok {
		return name, nil
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("has no value; " + yamlfile.Suggest(text, choices))
	}
	return "", fmt.Errorf("unknown value %.60q; %s", text, yamlfile.Suggest(text, choices))
}

func choice(field *string, choices ...string) codec {
	c := text(field)
	c.read = func(text string) (err error) {
		*field, err = choose(text, choices...)
		return err
	}
	return c
}

// synonym accepts another word for a value.
func synonym(word, means string, c codec) codec {
	return codec{write: c.write, read: func(text string) error {
		if strings.TrimSpace(text) == word {
			text = means
		}
		return c.read(text)
	}}
}

// onlyIf leaves a key out of a scenario to which it does not apply.
func onlyIf(applies func() bool, c codec) codec {
	return codec{read: c.read, write: func() string {
		if !applies() {
			return ""
		}
		return c.write()
	}}
}

// orDefault is a choice that may be left to the system, and is then empty.
func orDefault(field *string, choices ...string) codec {
	const word = "default"
	return codec{
		read: func(text string) (err error) {
			if *field, err = choose(text, append([]string{word}, choices...)...); *field == word {
				*field = ""
			}
			return err
		},
		write: func() string { return cmp.Or(*field, word) },
	}
}

func parseBool(text string) (bool, error) {
	if _, ok := yamlfile.Match(text, []string{"yes", "on", "y", "1"}); ok {
		return true, nil
	}
	if _, ok := yamlfile.Match(text, []string{"no", "off", "n", "0"}); ok {
		return false, nil
	}
	word, err := choose(text, "true", "false")
	return word == "true", err
}

func boolean(field *bool) codec {
	return codec{
		read: func(text string) (err error) {
			*field, err = parseBool(text)
			return err
		},
		write: func() string { return strconv.FormatBool(*field) },
	}
}

func version() codec {
	return codec{
		read: func(text string) error {
			n, err := units.ParseCount(text)
			if err == nil && n != FormatVersion {
				return fmt.Errorf("this release reads version %d of the format, not %d; a later version needs a newer brokerlab", FormatVersion, n)
			}
			return err
		},
		write: func() string { return strconv.Itoa(FormatVersion) },
	}
}

// list reads words with commas between them, each once.
func list[T ~string](field *[]T, choices []T) codec {
	return codec{
		read: func(text string) error {
			if _, none := yamlfile.Match(text, []string{"none"}); none {
				return nil
			}
			for word := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
				if strings.TrimSpace(word) == "" {
					continue
				}
				name, err := choose(word, plain(choices)...)
				if err != nil {
					return err
				}
				if !slices.Contains(*field, T(name)) {
					*field = append(*field, T(name))
				}
			}
			return nil
		},
		write: func() string { return "[" + strings.Join(plain(*field), ", ") + "]" },
	}
}

// settings writes a section of the broker's own settings, a line for each that is no secret.
func settings(field *map[string]string) codec {
	return codec{write: func() string {
		var lines strings.Builder
		for _, name := range slices.Sorted(maps.Keys(*field)) {
			if !login.IsSecretName(name) {
				lines.WriteString("\n    " + yamlfile.Quote(name) + ": " + yamlfile.Quote((*field)[name]))
			}
		}
		return cmp.Or(lines.String(), "{}")
	}}
}
