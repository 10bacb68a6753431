package containers

import (
	"archive/tar"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// Program is the name on the PATH, in an image from Build, of its one program.
const Program = "brokerlab"

func (e *Engine) ownImage() string { return "brokerlab-run:" + e.run }

// Fetch pulls an image unless the engine has it. It tries once, where
// testcontainers-go would keep trying for a quarter of an hour.
func (e *Engine) Fetch(ctx context.Context, image string) error {
	_, err := e.api.ImageInspect(ctx, image)
	if errdefs.IsNotFound(err) {
		var pull client.ImagePullResponse
		if pull, err = e.api.ImagePull(ctx, image, client.ImagePullOptions{}); err == nil {
			err = pull.Wait(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("getting the image %q: %w; if it needs a login, docker pull it first", image, err)
	}
	return nil
}

// Build makes an image from scratch that holds the binary, and returns its name.
// It is imported in one step, since a builder that is interrupted leaves layers.
func (e *Engine) Build(binary string) (string, error) {
	files, err := filesFor(binary)
	if err == nil {
		err = call(func(ctx context.Context) error { return e.importFiles(ctx, files) })
	}
	if err != nil {
		return "", fmt.Errorf("making an image of %s: %w", binary, err)
	}
	return e.ownImage(), nil
}

func (e *Engine) importFiles(ctx context.Context, files map[string]string) error {
	archive, writer := io.Pipe()
	defer func() { _ = archive.Close() }()
	go func() { _ = writer.CloseWithError(writeArchive(writer, files)) }()
	progress, err := e.api.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, e.ownImage(),
		client.ImageImportOptions{Changes: []string{"LABEL " + e.Label(), "ENV PATH=/bin"}})
	if err != nil {
		return err
	}
	defer func() { _ = progress.Close() }()
	said, err := io.ReadAll(io.LimitReader(progress, 64<<10))
	if _, missing := e.api.ImageInspect(ctx, e.ownImage()); err == nil && missing != nil {
		err = fmt.Errorf("the engine said %q", said)
	}
	return err
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// filesFor maps paths in the image to files of this machine. A binary that was
// built with cgo, as go run does by default, needs the C library with it.
func filesFor(binary string) (map[string]string, error) {
	program, err := elf.Open(binary)
	if err != nil {
		return nil, fmt.Errorf("it is not a Linux program (%w); build an image from brokerlab's Dockerfile, and name it with --image", err)
	}
	defer func() { _ = program.Close() }()
	files := map[string]string{"bin/" + Program: binary}
	if !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return files, nil
	}
	listing, err := exec.Command("ldd", binary).Output()
	if err != nil {
		return nil, fmt.Errorf("listing its libraries: %w; build it with CGO_ENABLED=0", err)
	}
	for _, match := range libraryPath.FindAllStringSubmatch(string(listing), -1) {
		files[strings.TrimPrefix(match[1], "/")] = match[1]
	}
	return files, nil
}

func writeArchive(w io.Writer, files map[string]string) error {
	archive := tar.NewWriter(w)
	for name, source := range files {
		if err := addFile(archive, name, source); err != nil {
			return err
		}
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, name, source string) (err error) {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()})
	}
	if err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}
