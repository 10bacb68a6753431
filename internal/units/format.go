package units

import (
	"strconv"
	"strings"
	"time"
)

// Sizes in bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
)

var binaryUnits = []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}

// FormatBytes rounds a size for people to read, as in "1.5 GiB".
func FormatBytes(n int64) string {
	value, unit := float64(n), 0
	// From 1023.95 on, rounding would print "1024".
	for value >= 1023.95 || value <= -1023.95 {
		value /= 1024
		unit++
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + binaryUnits[unit]
}

// ExactBytes writes a size that ParseBytes reads back unchanged, as in "64MiB".
func ExactBytes(n int64) string {
	unit := 0
	for n != 0 && n%1024 == 0 && binaryUnits[unit] != "TiB" {
		n /= 1024
		unit++
	}
	return strconv.FormatInt(n, 10) + binaryUnits[unit]
}

// FormatCount groups digits for people to read, as in "50,000".
func FormatCount(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// FormatNumber writes a number in full, without an exponent.
func FormatNumber(f float64) string {
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// FormatDuration writes a duration exactly, in ASCII and without trailing zero
// parts: "5m" where the standard library has "5m0s".
func FormatDuration(d time.Duration) string {
	text := strings.Replace(d.String(), "µ", "u", 1)
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
