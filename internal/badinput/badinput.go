// Package badinput tells the errors that a user can fix in what they asked for
// from those of a run that could not be made.
package badinput

import "errors"

// Err is wrapped by every marked error.
var Err = errors.New("bad input")

// Mark makes err wrap Err, and leaves its text alone.
func Mark(err error) error { return marked{err} }

type marked struct{ error }

func (e marked) Unwrap() []error { return []error{e.error, Err} }
