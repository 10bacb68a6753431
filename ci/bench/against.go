package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// against gates the working tree's broker, uncommitted changes included. The
// working tree's generator loads both, so that only the broker differs.
func against(ctx context.Context, w workspace, revision string) error {
	root, err := git(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return err
	}
	commit, err := git(ctx, "rev-parse", "--verify", "--short", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return fmt.Errorf("finding the revision %q: %w", revision, err)
	}
	// An archive leaves the repository as it is, where a second worktree would not.
	archive, checkout := filepath.Join(w.dir, "source.tar"), filepath.Join(w.dir, "source")
	if _, err := git(ctx, "-C", root, "archive", "--prefix=source/", "--output", archive, commit); err != nil {
		return err
	}
	if out, err := command(ctx, "tar", "-xf", archive, "-C", w.dir).CombinedOutput(); err != nil {
		return fmt.Errorf("unpacking %s: %w: %s", commit, err, out)
	}
	baseline, err := w.build(ctx, "commit-"+commit, checkout, "-buildvcs=false")
	if err != nil {
		return err
	}
	gate := command(ctx, w.binary, slices.Concat([]string{"gate", "--baseline", baseline, "--candidate", w.binary}, w.passedOn)...)
	gate.Stdout, gate.Stderr = os.Stdout, os.Stderr
	return gate.Run()
}

func git(ctx context.Context, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := command(ctx, "git", args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
