package tests

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

const (
	apiFile      = "testdata/api.txt"
	modulePrefix = "github.com/rocelab/rocelab/"
)

// The file lists the names that the user docs and the examples show. Any other name may come and go.
func TestThePromisedAPIRemains(t *testing.T) {
	var api apiListing
	for _, p := range publicPackages(t) {
		api.addPackage(p)
	}
	text, err := os.ReadFile(apiFile)
	noError(t, err)
	for line := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n") {
		name, _, _ := strings.Cut(line, " ")
		i := slices.IndexFunc(api.lines, func(now string) bool { return strings.HasPrefix(now, name+" ") })
		switch {
		case i < 0:
			t.Errorf("was promised, and has gone: %s", line)
		case api.lines[i] != line:
			t.Errorf("was promised as\n%s\nand is now\n%s", line, api.lines[i])
		case slices.Contains(api.unnameable, line):
			t.Errorf("needs a type that another module cannot name: %s", line)
		}
	}
}

func TestTheListingHoldsWhatCouldBreakAProgram(t *testing.T) {
	const source = `package p
		const C uint8 = 3
		type hidden int
		type S struct { A []*S; hidden; b int }
		func (s *S) M(renamed int, rest ...string) (err error) { return nil }
		type I interface { Y(); X(int) bool }
		func F[T any](func(n T) map[string]hidden) {}
		var V I`
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, 0)
	noError(t, err)
	p, err := new(types.Config).Check(modulePrefix+"p", files, []*ast.File{file}, nil)
	noError(t, err)
	var api apiListing
	api.addPackage(p)
	want := []string{
		"p.C const uint8 = 3",
		"p.F func[T any](func(T) map[string]p.hidden)",
		"p.I type interface{X(int) bool; Y()}",
		"p.S type struct",
		"p.S.A field []*p.S",
		"p.S.M pointer method func(int, ...string) error",
		"p.V var p.I",
	}
	if diff := cmp.Diff(want, api.lines) + cmp.Diff(want[1:2], api.unnameable); diff != "" {
		t.Error(diff)
	}
}

// publicPackages reads the compiler's description of every package that another module can import.
func publicPackages(t *testing.T) (public []*types.Package) {
	t.Helper()
	list := exec.Command("go", "list", "-export", "-buildvcs=false", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`, "./...")
	exports := map[string]string{}
	for line := range strings.Lines(succeed(t, inFolder(testenv.Repository(t), list))) {
		if path, file, _ := strings.Cut(strings.TrimSpace(line), " "); file != "" && !strings.Contains(path+"/", "/internal/") {
			exports[path] = file
		}
	}
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for path := range exports {
		p, err := reader.Import(path)
		noError(t, err)
		public = append(public, p)
	}
	return public
}

// apiListing has a line for each exported name. A compatible change only adds lines.
type apiListing struct{ lines, unnameable []string }

var unnameableType = regexp.MustCompile(`\binternal[/.]|\w\.[a-z_]\w*([^\w/.]|$)`)

func (a *apiListing) add(name, format string, args ...any) {
	description := fmt.Sprintf(format, args...)
	a.lines = append(a.lines, name+" "+description)
	if typeOnly, _, _ := strings.Cut(description, " = "); unnameableType.MatchString(typeOnly) {
		a.unnameable = append(a.unnameable, name+" "+description)
	}
}

func (a *apiListing) addPackage(p *types.Package) {
	for _, short := range p.Scope().Names() {
		if !token.IsExported(short) {
			continue
		}
		name := packageText(p) + "." + short
		switch object := p.Scope().Lookup(short).(type) {
		case *types.Const:
			a.add(name, "const %s = %s", typeText(object.Type()), object.Val().ExactString())
		case *types.Var:
			a.add(name, "var %s", typeText(object.Type()))
		case *types.Func:
			a.add(name, "%s", typeText(object.Type()))
		case *types.TypeName:
			if object.IsAlias() {
				a.add(name, "alias %s", typeText(types.Unalias(object.Type())))
			} else {
				a.addType(name, object.Type())
			}
		}
	}
}

func (a *apiListing) addType(name string, t types.Type) {
	switch under := t.Underlying().(type) {
	case *types.Interface:
		// One line holds all methods, since a new one breaks every implementation.
		var methods []string
		for method := range under.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(typeText(method.Type()), "func"))
		}
		a.add(name, "type interface{%s}", strings.Join(methods, "; "))
	case *types.Struct:
		a.add(name, "type struct")
		for field := range under.Fields() {
			if field.Exported() {
				a.add(name+"."+field.Name(), "%s %s", map[bool]string{false: "field", true: "embedded"}[field.Embedded()], typeText(field.Type()))
			}
		}
	default:
		a.add(name, "type %s", typeText(under))
	}
	ofValues := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method := selection.Obj(); method.Exported() {
			onValue := ofValues.Lookup(nil, method.Name()) != nil
			a.add(name+"."+method.Name(), "%s %s", map[bool]string{true: "method", false: "pointer method"}[onValue], typeText(method.Type()))
		}
	}
}

func packageText(p *types.Package) string { return strings.TrimPrefix(p.Path(), modulePrefix) }

// typeText leaves out the names of parameters and results, which may change.
func typeText(t types.Type) string {
	signature, isFunction := t.(*types.Signature)
	if !isFunction {
		return types.TypeString(t, packageText)
	}
	list := func(variables *types.Tuple) (texts []string) {
		for variable := range variables.Variables() {
			texts = append(texts, typeText(variable.Type()))
		}
		return texts
	}
	text, parameters, results := "func", list(signature.Params()), strings.Join(list(signature.Results()), ", ")
	for parameter := range signature.TypeParams().TypeParams() {
		text += fmt.Sprintf("[%s %s]", parameter, typeText(parameter.Constraint()))
	}
	if last := len(parameters) - 1; signature.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	if signature.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace(text + "(" + strings.Join(parameters, ", ") + ") " + results)
}
