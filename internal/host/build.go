package host

import (
	"debug/buildinfo"
	"fmt"
	"os"
)

// BuildVersion returns the version of the brokerlab command in a file, without running it.
func BuildVersion(path string) (string, error) {
	// Opening a pipe would wait for its writer.
	if file, err := os.Stat(path); err != nil || !file.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil || info.Path != ownModule+"/cmd/brokerlab" {
		return "", fmt.Errorf("%s is not a build of the brokerlab command", path)
	}
	if info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "development build", nil
	}
	return info.Main.Version, nil
}
