// Package format owns how figures and foreign text are written for people, so
// that every report spells a value the same way and none rounds it into a lie.
package format

import (
	"math"
	"strconv"
	"strings"
)

var byteUnits = []string{"B", "KiB", "MiB", "GiB", "TiB"}

// Count writes n exactly, with thousands separated.
func Count(n int64) string {
	return group(strconv.FormatInt(n, 10))
}

// Counted writes n and a noun whose plural ends in s.
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Number writes v with at least three significant digits and no trailing zeros.
func Number(v float64) string {
	return group(trimZeros(significant(v)))
}

// Micros writes a latency to three significant digits.
func Micros(us int64) string {
	switch {
	case us == 0:
		return "<1 µs"
	case us < 1000:
		return Count(us) + " µs"
	case us < 999_500:
		return significant(float64(us)/1e3) + " ms"
	default:
		return group(significant(float64(us)/1e6)) + " s"
	}
}

// Seconds writes a length of time to the millisecond.
func Seconds(s float64) string {
	if s > 0 && s < 0.001 {
		return "<1 ms"
	}
	return group(trimZeros(strconv.FormatFloat(s, 'f', 3, 64))) + " s"
}

// Bytes writes a size in binary units.
func Bytes(n float64) string {
	units := byteUnits
	for n >= 1024 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return Number(n) + " " + units[0]
}

// ExactBytes writes a size in the largest binary unit that needs no rounding.
func ExactBytes(n int64) string {
	units := byteUnits
	for n != 0 && n%1024 == 0 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return Count(n) + " " + units[0]
}

// Percent writes part as a share of whole, which must be positive. It adds
// digits as needed, so that only all reads as 100% and only none as 0%.
func Percent(part, whole float64) string {
	share := part / whole * 100
	exact := part == 0 || part == whole
	for decimals := 1; decimals <= 4; decimals++ {
		text := trimZeros(strconv.FormatFloat(share, 'f', decimals, 64))
		if exact || (text != "0" && text != "100") {
			return group(text) + "%"
		}
	}
	switch {
	case share < 1:
		return "<0.0001%"
	case part < whole:
		return ">99.9999%"
	default:
		return "just over 100%"
	}
}

// Percentile names a percentile below 100, keeping its distance from 100 visible.
func Percentile(p float64) string {
	decimals := max(1, 2-int(math.Floor(math.Log10(max(100-p, 1e-10)))))
	return "p" + trimZeros(strconv.FormatFloat(p, 'f', decimals, 64))
}

func significant(v float64) string {
	if v == 0 {
		return "0"
	}
	// The exponent is that of the rounded value, so 9.996 is 10.0 and not 10.00.
	_, suffix, _ := strings.Cut(strconv.FormatFloat(v, 'e', 2, 64), "e")
	exponent, _ := strconv.Atoi(suffix)
	return strconv.FormatFloat(v, 'f', max(0, 2-exponent), 64)
}

func trimZeros(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

func group(number string) string {
	start := len(number) - len(strings.TrimPrefix(number, "-"))
	end := strings.IndexByte(number+".", '.')
	for i := end - 3; i > start; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}
