// Package examples holds small services for brokerlab to test, in Go, Python and
// Java. Each has a correct form, and a flag with which it makes a classic mistake.
package examples
