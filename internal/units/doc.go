// Package units owns how sizes, rates, counts and durations are written: it
// reads them as people type them, and formats them for people and for files.
//
// No quantity is negative. An error quotes the text and says what to write
// instead; the caller adds the place.
package units
