// Package formats holds the tests that keep the promise about stored files. Each folder
// of testdata is what a release wrote, is never changed, and must always open whole.
package formats
