package host

import (
	"bufio"
	"os/exec"
	"slices"
	"testing"
)

func TestATreeHasItsDescendants(t *testing.T) {
	// The child does the work, and then stops using CPU.
	script := exec.CommandContext(t.Context(), "sh", "-c", `sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; echo done; read line'; true`)
	in, inErr := script.StdinPipe()
	out, outErr := script.StdoutPipe()
	if err := script.Start(); inErr != nil || outErr != nil || err != nil {
		t.Fatal(inErr, outErr, err)
	}
	defer func() { _, _ = in.Close(), script.Wait() }()
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	pid := script.Process.Pid
	children := childrenOf(pid)
	if len(children) != 1 || !slices.Equal(searchForChildren(pid), children) {
		t.Fatalf("its children are %v and, by a search, %v", children, searchForChildren(pid))
	}
	parent, parentErr := processUse(pid)
	child, childErr := processUse(children[0])
	tree, err := TreeUse(pid)
	if parentErr != nil || childErr != nil || err != nil || child.CPU <= 0 || tree.CPU < parent.CPU+child.CPU || tree.ResidentBytes <= parent.ResidentBytes {
		t.Errorf("the parent has %+v (%v), the child %+v (%v) and the tree %+v (%v)", parent, parentErr, child, childErr, tree, err)
	}
}
