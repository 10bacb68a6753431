// Package host owns what brokerlab asks of the machine it runs on.
package host

import (
	"runtime"
	"runtime/debug"

	"github.com/brokerlab/brokerlab/internal/result"
)

// Machine describes this machine, as far as its system tells.
func Machine() result.Machine {
	m := result.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU()}
	describe(&m)
	return m
}

const ownModule = "github.com/brokerlab/brokerlab"

// Version returns the version of brokerlab in this binary.
func Version() string { return ModuleVersion(ownModule) }

// ModuleVersion returns the version of a Go module in this binary.
func ModuleVersion(path string) string {
	info, found := debug.ReadBuildInfo()
	if !found {
		return "unknown"
	}
	for _, module := range append(info.Deps, &info.Main) {
		switch {
		case module.Path != path:
		case module.Version == "" || module.Version == "(devel)":
			return "development build"
		default:
			return module.Version
		}
	}
	return "unknown"
}
