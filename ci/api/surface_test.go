package api

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/brokerlab/brokerlab/"

// surface has a line for each thing that a program outside the module can rely on,
// so written that an addition which breaks no program changes no line.
type surface struct {
	lines []string
	seen  map[*types.TypeName]bool
}

func exportedPackages(t *testing.T) (packages []*types.Package) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f={{.ImportPath}} {{.Name}} {{.Export}}", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	var public []string
	for line := range strings.Lines(string(listed)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		if files[fields[0]] = fields[2]; strings.HasPrefix(fields[0], module) && fields[1] != "main" && !strings.Contains(fields[0], "/internal") {
			public = append(public, fields[0])
		}
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for _, path := range public {
		p, err := from.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

func surfaceOf(packages ...*types.Package) []string {
	s := surface{seen: map[*types.TypeName]bool{}}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				s.object(object)
			}
		}
	}
	slices.Sort(s.lines)
	return slices.Compact(s.lines)
}

func (s *surface) add(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

func pathOf(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }

func (s *surface) object(object types.Object) {
	name := pathOf(object.Pkg()) + "." + object.Name()
	switch o := object.(type) {
	case *types.Const:
		s.add("%s const %s = %s", name, s.text(o.Type()), o.Val().ExactString())
	case *types.Var:
		s.add("%s var %s", name, s.text(o.Type()))
	case *types.Func:
		s.add("%s %s", name, s.text(o.Type()))
	case *types.TypeName:
		if o.IsAlias() {
			s.add("%s = %s", name, s.text(types.Unalias(o.Type())))
		} else if !s.seen[o] {
			s.seen[o] = true
			s.named(name, o.Type())
		}
	}
}

func (s *surface) named(name string, t types.Type) {
	switch under := t.Underlying().(type) {
	case *types.Interface:
		// One line, since a further method breaks whoever implements it.
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name()+strings.TrimPrefix(s.text(m.Type()), "func"))
		}
		s.add("%s interface { %s }", name, strings.Join(methods, "; "))
		return
	case *types.Struct:
		s.add("%s struct", name)
		if types.Comparable(t) {
			s.add("%s is comparable", name)
		}
		s.fields(name, under)
	default:
		s.add("%s %s", name, s.text(under))
	}
	onValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if receiver := "pointer"; m.Obj().Exported() {
			if onValue.Lookup(m.Obj().Pkg(), m.Obj().Name()) != nil {
				receiver = "value"
			}
			s.add("%s.%s %s method %s", name, m.Obj().Name(), receiver, s.text(m.Type()))
		}
	}
}

func (s *surface) fields(name string, of *types.Struct) {
	for f := range of.Fields() {
		if f.Exported() {
			s.add("%s.%s field %s", name, f.Name(), s.text(f.Type()))
		} else if inner, is := f.Type().Underlying().(*types.Struct); is && f.Embedded() {
			s.fields(name, inner)
		}
	}
}

// text leaves out the names of parameters, and also describes any of the module's types that t mentions.
func (s *surface) text(t types.Type) string {
	switch t := t.(type) {
	case *types.Alias:
		return s.text(types.Unalias(t))
	case *types.Named:
		if p := t.Obj().Pkg(); p != nil && strings.HasPrefix(p.Path(), module) {
			s.object(t.Obj())
		}
	case *types.Pointer:
		return "*" + s.text(t.Elem())
	case *types.Slice:
		return "[]" + s.text(t.Elem())
	case *types.Map:
		return "map[" + s.text(t.Key()) + "]" + s.text(t.Elem())
	case *types.Signature:
		return strings.TrimSuffix(fmt.Sprintf("func(%s) (%s)", s.tuple(t.Params(), t.Variadic()), s.tuple(t.Results(), false)), " ()")
	}
	return types.TypeString(t, pathOf)
}

func (s *surface) tuple(of *types.Tuple, variadic bool) string {
	var parts []string
	for v := range of.Variables() {
		parts = append(parts, s.text(v.Type()))
	}
	if last := len(parts) - 1; variadic {
		parts[last] = "..." + strings.TrimPrefix(parts[last], "[]")
	}
	return strings.Join(parts, ", ")
}
