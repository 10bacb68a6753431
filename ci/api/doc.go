// Package api holds the test that keeps the promise of compatibility: whatever
// released.txt lists stays as it is, and whatever is exported is listed.
package api
