package api

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestTheExportedNamesAreThoseReleased(t *testing.T) {
	testenv.Released(t, "released.txt", surfaceOf(exportedPackages(t)...))
}

func TestOnlyAChangeThatCanBreakAProgramLosesALine(t *testing.T) {
	describe := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", "package p;"+source, 0)
		if err != nil {
			t.Fatal(err)
		}
		p, err := new(types.Config).Check(module+"p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return surfaceOf(p)
	}
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"type T struct{ A int }", "type T struct{ A, B, c int }; func (T) M() {}", false},
		{"func F(int) {}", "func F(int, ...int) {}", true},
		{"func F() {}", "func f() {}", true},
		{"const C = 1", "const C = 2", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type I interface{ A() }", "type I interface{ A(); B() }", true},
		{"type t struct{ A int }; func F() []*t { return nil }", "type t struct{ B int }; func F() []*t { return nil }", true},
	} {
		after := describe(c.after)
		if lost := slices.ContainsFunc(describe(c.before), func(line string) bool { return !slices.Contains(after, line) }); lost != c.breaks {
			t.Errorf("from %q to %q: a line is lost: %t", c.before, c.after, lost)
		}
	}
}
