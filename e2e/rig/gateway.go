// Package rig runs the real things that end-to-end tests, chaos runs and benchmarks need: the built
// bin/outrigger with its Envoy, and a redis-server. Everything listens on free ports of 127.0.0.1.
package rig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

// Map is a part of a configuration file.
type Map = map[string]any

// Options describe a Gateway.
type Options struct {
	Config  Map      // the file, without listen and admin
	Env     []string // NAME=value, over the environment of the test; ENVOY_PATH picks another Envoy
	Workers int      // zero: two
}

// Gateway is a running `outrigger run`.
type Gateway struct {
	*child

	Addr, AdminAddr string

	dir string
}

// Start runs `outrigger run`, and returns once it serves.
func Start(options Options) (_ *Gateway, err error) {
	g := &Gateway{}
	if g.Addr, err = FreeAddr(); err != nil {
		return nil, err
	}
	if g.AdminAddr, err = FreeAddr(); err != nil {
		return nil, err
	}
	if g.dir, err = os.MkdirTemp("", "outrigger-rig-"); err != nil {
		return nil, err
	}
	if err := g.run(options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(g.dir))
	}
	return g, nil
}

func (g *Gateway) run(options Options) error {
	cmd, err := Command("run", "-c", g.configFile(), "--workers", strconv.Itoa(cmp.Or(options.Workers, 2)))
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, options.Env...)
	if err := g.write(options.Config); err != nil {
		return err
	}
	g.child, err = spawn(cmd, g.healthy)
	return err
}

// URL returns where clients call: the base URL of Anthropic's SDKs. OpenAI's take it with /v1.
func (g *Gateway) URL() string { return "http://" + g.Addr }

// Reload writes a configuration that differs from the last, and returns once the gateway has taken or refused it.
func (g *Gateway) Reload(config Map) error {
	before := len(g.Output())
	said := func(text string) bool { return strings.Contains(g.Output()[before:], text) }
	if err := g.write(config); err != nil {
		return err
	}
	Eventually(Patience, func() bool { return said("Reloaded") || said("Not reloaded") })
	if !said("Reloaded") {
		return fmt.Errorf("the gateway did not reload:\n%s", g.Output()[before:])
	}
	return nil
}

func (g *Gateway) write(config Map) error {
	file := Map{"listen": g.Addr, "admin": g.AdminAddr}
	maps.Copy(file, config)
	text, err := json.MarshalIndent(file, "", " ")
	if err != nil {
		return err
	}
	draft := g.configFile() + ".new"
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, g.configFile())
}

// Journal returns Outrigger's own log lines so far. They trail the replies that they speak of by a moment.
func (g *Gateway) Journal() []journal.Line {
	var lines []journal.Line
	for text := range strings.Lines(g.Output()) {
		var line journal.Line
		if strings.HasPrefix(text, journal.Start) && json.Unmarshal([]byte(text), &line) == nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// EnvoyPID returns the id of Envoy's process, for reading its memory and CPU time.
func (g *Gateway) EnvoyPID() (int, error) {
	children, err := g.children()
	if err != nil || len(children) != 1 {
		return 0, errors.Join(fmt.Errorf("outrigger has %d child processes, not one", len(children)), err)
	}
	return int(children[0].Pid), nil
}

// Stop has the gateway drain and end. It fails unless that goes well and Envoy is gone.
func (g *Gateway) Stop() error {
	envoys, _ := g.children() // none, if outrigger has already ended: stop reports that
	err := g.stop()
	for _, envoy := range envoys {
		if running, _ := envoy.IsRunning(); running {
			err = errors.Join(err, errors.New("outrigger left its Envoy behind"), envoy.Kill())
		}
	}
	return errors.Join(err, os.RemoveAll(g.dir))
}

func (g *Gateway) children() ([]*process.Process, error) {
	return (&process.Process{Pid: int32(g.cmd.Process.Pid)}).Children()
}

func (g *Gateway) configFile() string { return filepath.Join(g.dir, "outrigger.yaml") }

func (g *Gateway) healthy() bool {
	_, err := get(g.URL() + "/healthz")
	return err == nil
}
