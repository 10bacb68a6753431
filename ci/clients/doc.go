// Package clients owns the checks in which another project's client judges the
// reference broker with its own tests. It has nothing to import.
package clients
