// Command release builds an archive of brokerlab for each system, and a file of their checksums.
//
//	go run ./ci/release [-out dist] [-only linux/amd64]
//
// Go stamps the version from git: the commit's tag, if it has one.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const allSystems = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"

func main() {
	out := flag.String("out", "dist", "the `folder` for the archives")
	only := flag.String("only", allSystems, "the `systems` to build for")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*out, strings.Split(*only, ",")); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(out string, systems []string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, system := range systems {
		goos, goarch, _ := strings.Cut(system, "/")
		name, archive, err := pack(goos, goarch)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", system, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

// pack returns an archive of one folder, which holds the command, the manual and the examples.
func pack(goos, goarch string) (name string, archive []byte, err error) {
	scratch, err := os.MkdirTemp("", "brokerlab-release-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	name = fmt.Sprintf("brokerlab-%s-%s", goos, goarch)
	folder := filepath.Join(scratch, name)
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", folder+string(filepath.Separator), "./cmd/brokerlab")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := build.Run(); err != nil {
		return "", nil, fmt.Errorf("building, which must begin at the top of a clone: %w", err)
	}
	if err := addManual(folder); err != nil {
		return "", nil, err
	}
	suffix, write := ".tar.gz", tarOf
	if goos == "windows" {
		suffix, write = ".zip", zipOf
	}
	archive, err = write(os.DirFS(scratch))
	return name + suffix, archive, err
}

func addManual(folder string) error {
	for _, dir := range []string{"docs", "examples"} {
		if err := os.CopyFS(filepath.Join(folder, dir), os.DirFS(dir)); err != nil {
			return err
		}
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "README.md"), readme, 0o666)
}
