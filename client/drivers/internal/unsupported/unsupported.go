// Package unsupported owns the error with which a driver refuses what its system cannot do.
package unsupported

import (
	"errors"
	"fmt"
)

// Errorf returns an error that is errors.ErrUnsupported, without that error's words.
func Errorf(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return errors.ErrUnsupported }
