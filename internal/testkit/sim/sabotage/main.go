// Command sabotage shows that the simulation bites. It breaks each rule in the real source, through a build
// overlay that leaves the files alone, and fails unless the simulation names that rule every time.
//
// Run it from the module's root. Arguments pick faults by a part of their names.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var breach = regexp.MustCompile(`(seed \d+): at \S+ rule "[^"]+" is broken: (.*)`)

func main() {
	missed := 0
	for _, f := range faults {
		if picks := os.Args[1:]; len(picks) > 0 && !slices.ContainsFunc(picks, func(p string) bool { return strings.Contains(f.name, p) }) {
			continue
		}
		if verdict, err := f.try(); err != nil {
			missed++
			fmt.Printf("MISSED  %-52s %v\n", f.name, err)
		} else {
			fmt.Printf("caught  %-52s %s\n", f.name, verdict)
		}
	}
	if missed > 0 {
		fmt.Printf("The simulation missed %d of the faults.\n", missed)
		os.Exit(1)
	}
}

// try runs the simulation with the fault in place, and returns the seed that caught it and what it saw.
func (f fault) try() (string, error) {
	dir, err := os.MkdirTemp("", "sabotage")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	overlay, err := f.writeOverlay(dir)
	if err != nil {
		return "", err
	}
	out, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-run", "TestTheRulesHold", "./internal/testkit/sim",
		"-rule", string(f.rule)).CombinedOutput()
	switch found := breach.FindSubmatch(out); {
	case err == nil:
		return "", errors.New("no world broke the rule: " + string(f.rule))
	case found == nil:
		return "", fmt.Errorf("the simulation did not run:\n%s", out)
	default:
		return fmt.Sprintf("%s: %s", found[1], found[2]), nil
	}
}

func (f fault) writeOverlay(dir string) (string, error) {
	path := filepath.Join("internal", f.file)
	source, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), f.sound); n != 1 {
		return "", fmt.Errorf("%s has %q %d times, not once; bring the fault up to date", path, f.sound, n)
	}
	broken, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	index, err := json.Marshal(map[string]map[string]string{"Replace": {path: broken}})
	return overlay, errors.Join(err,
		os.WriteFile(broken, []byte(strings.Replace(string(source), f.sound, f.broken, 1)), 0o600),
		os.WriteFile(overlay, index, 0o600))
}
