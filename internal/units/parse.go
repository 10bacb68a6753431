package units

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
	"unicode"
)

var (
	countSuffixes = map[string]int64{"": 1, "k": 1e3, "m": 1e6}
	sizeSuffixes  = map[string]int64{
		"": 1, "b": 1, "byte": 1, "bytes": 1,
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": KiB, "mib": MiB, "gib": GiB, "tib": 1 << 40,
		"ki": KiB, "mi": MiB, "gi": GiB, "ti": 1 << 40,
	}
	durationSuffixes = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "μs": time.Microsecond,
		"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour, "days": 24 * time.Hour,
	}

	perSecond    = regexp.MustCompile(`\s*(msgs?|messages?)?\s*/\s*(s|sec|second)$`)
	bareMultiple = regexp.MustCompile(`^([0-9.]+) ?([kmgt])$`)

	errTooLarge = errors.New("is too large")
)

// ParseCount reads a whole number, such as "10000", "10_000", "10,000" or "10k".
func ParseCount(text string) (uint64, error) {
	number, err := scaled(normalize(text), countSuffixes)
	switch {
	case err != nil:
	case !number.IsInt():
		err = errors.New("is not a whole number")
	case !number.Num().IsUint64():
		err = errTooLarge
	default:
		return number.Num().Uint64(), nil
	}
	return 0, explain(text, err, "a whole number", "6 or 10k")
}

// ParseNumber reads a number that may have a fraction, such as "0.5" or "2.5k".
func ParseNumber(text string) (float64, error) {
	value, err := parseFloat(normalize(text))
	if err != nil {
		return 0, explain(text, err, "a number", "5 or 0.5")
	}
	return value, nil
}

// ParseRate reads messages a second, such as "20000", "20k" or "0.5 msg/s".
func ParseRate(text string) (float64, error) {
	value, err := parseFloat(perSecond.ReplaceAllString(normalize(text), ""))
	if err != nil {
		return 0, explain(text, err, "a rate in messages a second", "20000 or 20k")
	}
	return value, nil
}

// ParseShare reads a part of a whole, such as "0.5" or "50%".
func ParseShare(text string) (float64, error) {
	digits, percent := strings.CutSuffix(normalize(text), "%")
	value, err := parseFloat(strings.TrimSpace(digits))
	if percent {
		value /= 100
	}
	if err == nil && value > 1 {
		err = errNoNumber
	}
	if err != nil {
		return 0, explain(text, err, "a share from 0 to 1", "0.5 or 50%")
	}
	return value, nil
}

func parseFloat(text string) (float64, error) {
	number, err := scaled(text, countSuffixes)
	if err != nil {
		return 0, err
	}
	if number.Cmp(big.NewRat(1e18, 1)) > 0 {
		return 0, errTooLarge
	}
	value, _ := number.Float64()
	return value, nil
}

// ParseBytes reads a size, such as "100", "1 KiB" or "1.5MB". KiB, MiB, GiB and
// TiB are powers of 1024; KB, MB, GB and TB are powers of 1000.
func ParseBytes(text string) (int64, error) {
	clean := normalize(text)
	if match := bareMultiple.FindStringSubmatch(clean); match != nil {
		return 0, fmt.Errorf("%.60q is ambiguous; write %[2]s%[3]siB (powers of 1024) or %[2]s%[3]sB (powers of 1000)",
			text, match[1], strings.ToUpper(match[2]))
	}
	number, err := scaled(clean, sizeSuffixes)
	switch {
	case err != nil:
	case !number.IsInt():
		err = errors.New("is not a whole number of bytes")
	case !number.Num().IsInt64():
		err = errTooLarge
	default:
		return number.Num().Int64(), nil
	}
	return 0, explain(text, err, "a size", "100B, 1KiB or 2MB")
}

// ParseDuration reads a duration, such as "90s", "1m30s", "1.5 min" or "7d".
// Only zero may go without a unit.
func ParseDuration(text string) (time.Duration, error) {
	d, err := sumDurationParts(normalize(text))
	if err != nil {
		return 0, explain(text, err, "a duration", "500ms, 90s or 1m30s")
	}
	return d, nil
}

func sumDurationParts(text string) (time.Duration, error) {
	total := new(big.Rat)
	for rest, first := text, true; rest != "" || first; first = false {
		number, after, err := cutNumber(rest)
		if err != nil {
			return 0, err
		}
		if after == "" && first {
			if number.Sign() == 0 {
				return 0, nil
			}
			return 0, fmt.Errorf("has no unit; write %[1]ss, %[1]sms or %[1]sm", text)
		}
		rest = strings.TrimLeftFunc(after, unicode.IsLetter)
		unit, ok := durationSuffixes[strings.TrimSuffix(after, rest)]
		if !ok {
			return 0, errNoNumber
		}
		total.Add(total, number.Mul(number, big.NewRat(int64(unit), 1)))
		rest = strings.TrimSpace(rest)
	}
	nanoseconds := new(big.Int).Quo(total.Num(), total.Denom())
	if !nanoseconds.IsInt64() {
		return 0, errTooLarge
	}
	return time.Duration(nanoseconds.Int64()), nil
}
