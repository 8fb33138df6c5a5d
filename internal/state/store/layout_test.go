package store

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module      = "github.com/outrigger-dev/outrigger"
	thisPackage = module + "/internal/state/store"
)

var pin = flag.Bool("pin", false, "record the layout of a new version")

// During an upgrade, the old module and the new one read each other's bytes. So every type that the module hands
// to this package is found in the source, and held to the layout that was pinned for the version in prefix.
func TestALayoutNeverChangesWithinAVersion(t *testing.T) {
	layouts := map[string]string{}
	for _, stored := range storedTypes(t) {
		describe(t, stored, layouts)
	}
	var got strings.Builder
	for _, name := range slices.Sorted(maps.Keys(layouts)) {
		fmt.Fprintf(&got, "%s %s\n", name, layouts[name])
	}

	path := filepath.Join("testdata", prefix+"layout")
	want, err := os.ReadFile(path)
	if os.IsNotExist(err) && *pin {
		want = []byte(got.String())
		err = os.WriteFile(path, want, 0o644)
	}
	if err != nil || string(want) != got.String() {
		t.Errorf("The stored records are not those of %s. Raise the version in prefix, delete that file, and run\n"+
			"go test ./internal/state/store -pin\nThey are now:\n%s", path, &got)
	}
}

// describe returns a type as it lies in memory, and adds the named types within it to layouts.
func describe(t *testing.T, typ types.Type, layouts map[string]string) string {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		name := typ.Obj().Pkg().Name() + "." + typ.Obj().Name()
		layouts[name] = describe(t, typ.Underlying(), layouts)
		return name
	case *types.Struct:
		var fields []string
		for field := range typ.Fields() {
			fields = append(fields, field.Name()+" "+describe(t, field.Type(), layouts))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case *types.Array:
		return fmt.Sprintf("[%d]%s", typ.Len(), describe(t, typ.Elem(), layouts))
	case *types.Basic:
		if typ.Info()&(types.IsNumeric|types.IsBoolean) != 0 {
			return typ.Name()
		}
	case *types.TypeParam: // its arguments are described where they are given
		return "T"
	}
	t.Errorf("a stored record holds a %v, which is not plain data", typ)
	return ""
}

// storedTypes returns the type arguments of every use of Plain, Append and AppendAll.
func storedTypes(t *testing.T) (stored []types.Type) {
	for _, instances := range typeCheckUsers(t) {
		var found []types.Type
		for generic, uses := range instances {
			for _, args := range uses {
				switch generic.Pkg().Path() + "." + generic.Name() {
				case thisPackage + ".Plain", thisPackage + ".Append":
					found = append(found, args...)
				case thisPackage + ".AppendAll":
					found = append(found, args[1])
				}
			}
		}
		stored = append(append(stored, found...), passedOn(instances, found)...)
	}
	return stored
}

// passedOn returns what a package's own generic types are given for the parameters that they store.
func passedOn(instances instances, stored []types.Type) (found []types.Type) {
	for generic, uses := range instances {
		named, isType := generic.Type().(*types.Named)
		for i := 0; isType && i < named.TypeParams().Len(); i++ {
			if slices.Contains(stored, types.Type(named.TypeParams().At(i))) {
				for _, args := range uses {
					found = append(found, args[i])
				}
			}
		}
	}
	return found
}

// instances holds, for each generic that a package uses, the type arguments of every use.
type instances map[types.Object][][]types.Type

type listed struct {
	ImportPath, Dir, Export string
	GoFiles, Imports        []string
}

// typeCheckUsers type-checks this package and those that import it.
func typeCheckUsers(t *testing.T) (all []instances) {
	out, err := exec.Command("go", "list", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles,Imports", module+"/internal/filter").Output()
	must(t, err)
	files, exports := token.NewFileSet(), map[string]string{}
	config := types.Config{Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
	for list := json.NewDecoder(bytes.NewReader(out)); list.More(); {
		var p listed
		must(t, list.Decode(&p))
		exports[p.ImportPath] = p.Export
		if p.ImportPath != thisPackage && !slices.Contains(p.Imports, thisPackage) {
			continue
		}
		var syntax []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(files, filepath.Join(p.Dir, name), nil, 0)
			must(t, err)
			syntax = append(syntax, file)
		}
		info, used := types.Info{Instances: map[*ast.Ident]types.Instance{}, Uses: map[*ast.Ident]types.Object{}}, instances{}
		_, err := config.Check(p.ImportPath, files, syntax, &info)
		must(t, err)
		for name, instance := range info.Instances {
			used[info.Uses[name]] = append(used[info.Uses[name]], slices.Collect(instance.TypeArgs.Types()))
		}
		all = append(all, used)
	}
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
