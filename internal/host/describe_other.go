//go:build !linux && !darwin

package host

import "github.com/brokerlab/brokerlab/internal/result"

func describe(*result.Machine) {}
