package config_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-dev/outrigger/config"
)

const schemaFile = "outrigger.schema.json"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// validate checks a file as an editor would.
func validate(t *testing.T, text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}

func TestTheCommittedSchemaIsCurrent(t *testing.T) {
	if read(t, schemaFile) != string(config.Schema()) {
		t.Errorf("run: go run ./cmd/outrigger schema > config/%s", schemaFile)
	}
}

func TestTheSchemaRefusesMistakes(t *testing.T) {
	for _, text := range []string{
		"listen: 127.0.0.1:1", two + "rotues: []", two + "retry: {base: 5}", two + "hold: always", two + "fallback_on: [bad_request]",
		two + "max_body: lots", two + "routes: [{model: m}]", two + "routes: [{targets: [openai], timeouts: {connect: 1s}}]",
		provider("rpm: 0"), provider("key_env: sk-1"), targets(""), targets("{model: m}"), targets("[[openai]]"),
	} {
		if validate(t, text) == nil {
			t.Errorf("the schema accepts:\n%s", text)
		}
	}
}

func TestTheManualNamesEveryKey(t *testing.T) {
	manual := read(t, "../docs/configuration.md")
	var walk func(name, node gjson.Result) bool
	walk = func(name, node gjson.Result) bool {
		if name.Str == "properties" {
			for key := range node.Map() {
				if !regexp.MustCompile("[`.{]" + key + "[`:.]").MatchString(manual) {
					t.Errorf("docs/configuration.md does not name %s", key)
				}
			}
		}
		if node.Type == gjson.JSON {
			node.ForEach(walk)
		}
		return true
	}
	gjson.ParseBytes(config.Schema()).ForEach(walk)
}

var (
	fence           = regexp.MustCompile("(?ms)^( *)```(?:yaml|yml|json)\n(.*?)^ *```")
	isConfiguration = regexp.MustCompile(`(?m)^providers:`)
)

// published returns each configuration in the README, docs/ and examples/, by where it stands.
func published(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(strings.TrimPrefix(path, "../"), "/")
		isExample, _ := filepath.Match("outrigger*.yaml", filepath.Base(path))
		switch {
		case err != nil:
			return err
		case entry.IsDir() && top != ".." && top != "docs" && top != "examples":
			return fs.SkipDir
		case isExample && top == "examples":
			found[path] = read(t, path)
		case strings.HasSuffix(path, ".md"):
			for i, block := range fence.FindAllStringSubmatch(read(t, path), -1) {
				if text := strings.ReplaceAll("\n"+block[2], "\n"+block[1], "\n")[1:]; isConfiguration.MatchString(text) {
					found[path+"#"+strconv.Itoa(i+1)] = text
				}
			}
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d configurations: %v", len(found), err)
	}
	return found
}

func TestEveryPublishedConfigurationLoadsAndFitsTheSchema(t *testing.T) {
	files := published(t)
	files["the sample"] = sample(t)
	for name, text := range files {
		if _, err := config.Parse(name, []byte(text)); err != nil {
			t.Error(err)
		}
		if err := validate(t, text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
