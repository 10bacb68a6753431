package units

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxTextBytes keeps exact arithmetic cheap, yet fits any float64 written in full.
const maxTextBytes = 400

var (
	leadingNumber = regexp.MustCompile(`^(\.?[0-9](?:[_,.' ]?[0-9])*)(e[+-]?[0-9]{1,2})?`)
	plainDigits   = regexp.MustCompile(`^[0-9_]*(\.[0-9_]+)?$`)
	groupedDigits = regexp.MustCompile(`^[1-9][0-9]{0,2}([,' ][0-9]{3})+(\.[0-9]+)?$`)
	separators    = strings.NewReplacer("_", "", ",", "", "'", "", " ", "")

	errNoNumber = errors.New("no number")
)

// normalize removes the differences that carry no meaning: letter case, outer
// and no-break spaces, full-width digits and a plus sign.
func normalize(text string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(norm.NFKC.String(text))), "+")
}

// cutNumber splits normalized text into its leading number and the rest. The
// number is exact, so that "1.1k" is 1100 and no large count is rounded.
func cutNumber(text string) (number *big.Rat, rest string, err error) {
	if strings.HasPrefix(text, "-") {
		return nil, "", errors.New("is negative")
	}
	match := leadingNumber.FindStringSubmatch(text)
	if match == nil || len(text) > maxTextBytes {
		return nil, "", errNoNumber
	}
	digits, exponent := match[1], match[2]
	if !plainDigits.MatchString(digits) && !groupedDigits.MatchString(digits) {
		return nil, "", errors.New("has unclear separators; use a point for decimals and _ between thousands, as in 1.5 or 10_000")
	}
	number, ok := new(big.Rat).SetString(separators.Replace(digits) + exponent)
	if !ok {
		return nil, "", errNoNumber
	}
	return number, strings.TrimSpace(text[len(match[0]):]), nil
}

// scaled reads a number followed by one of the suffixes, which multiplies it.
func scaled(text string, suffixes map[string]int64) (*big.Rat, error) {
	if err := refuseThousandsPoint(text); err != nil {
		return nil, err
	}
	number, suffix, err := cutNumber(text)
	if err != nil {
		return nil, err
	}
	factor, ok := suffixes[suffix]
	if !ok {
		return nil, errNoNumber
	}
	return number.Mul(number, big.NewRat(factor, 1)), nil
}

var thousandsPoint = regexp.MustCompile(`^([1-9][0-9]{0,2})\.([0-9]{2}0)$`)

// refuseThousandsPoint refuses "20.000", which is twenty thousand in much of the world.
func refuseThousandsPoint(text string) error {
	match := thousandsPoint.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	decimal := strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	return fmt.Errorf("is ambiguous; write %s%s or %s", match[1], match[2], decimal)
}

// explain turns a failure to read text into a sentence about that text. The
// kind, such as "a size", and the examples serve when no better cause is known.
func explain(text string, cause error, kind, examples string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fmt.Errorf("has no value; write %s such as %s", kind, examples)
	case errors.Is(cause, errNoNumber):
		return fmt.Errorf("%.60q is not %s; write one such as %s", text, kind, examples)
	}
	return fmt.Errorf("%.60q %w", text, cause)
}
