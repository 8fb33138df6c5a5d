package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-isatty"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/cli/launch"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

// console is what run prints: words for people, and the journal as JSON for programs.
type console struct{ people, programs io.Writer }

func newConsole() console {
	if isatty.IsTerminal(os.Stdout.Fd()) {
		return console{os.Stderr, io.Discard}
	}
	return console{os.Stderr, os.Stdout}
}

func (c console) say(text string) { fmt.Fprintln(c.people, time.Now().Format(time.TimeOnly), text) }

func (c console) envoy(text string) { c.say("envoy: " + text) }

func (c console) journal(line journal.Line) {
	fmt.Fprintln(c.programs, line)
	c.say(describe(line))
}

func (c console) welcome(cfg *config.Config) {
	base := launch.URL(cfg.Listen)
	text := fmt.Sprintf("Outrigger is serving %s on %s. Point your SDK at it:\n\n", cfg.Name, cfg.Listen) +
		fmt.Sprintf("  export OPENAI_BASE_URL=%s/v1\n  export ANTHROPIC_BASE_URL=%[1]s\n", base)
	if slices.ContainsFunc(cfg.Plan.Providers, func(p plan.Provider) bool { return p.Bases[0].API == plan.Gemini }) {
		text += fmt.Sprintf("  export GOOGLE_GEMINI_BASE_URL=%s\n", base)
	}
	fmt.Fprintf(c.people, "%s\nMetrics: %s/stats/prometheus\n", text, launch.URL(cfg.Admin))
}

// describe puts a journal line into words.
func describe(line journal.Line) string {
	headlines := map[journal.Event]string{
		journal.AttemptFailed:    fmt.Sprintf("attempt %d on %s failed", line.Attempt, line.Target),
		journal.PassedOver:       line.Target + " was passed over",
		journal.Raced:            line.Target + " is silent, so " + line.To + " is asked as well",
		journal.Stalled:          "a reply of " + line.Target + " stalled",
		journal.KeyUnset:         "a key is missing",
		journal.CredentialFailed: "a credential cannot be had",
		journal.CredentialBack:   "a credential is back",
		journal.BreakerOpened:    "the breaker of " + line.Target + " opened",
		journal.BreakerClosed:    "the breaker of " + line.Target + " closed",
		journal.RedisLost:        "Redis is out of reach",
		journal.RedisBack:        "Redis is back",
		journal.Panic:            "the filter panicked",
		journal.CannotFallBack:   "calls on " + line.Route + " could not fall back to " + line.Target,
	}
	if line.Call != nil {
		headlines[journal.CallEnded] = describeCall(line)
	}
	text, known := headlines[line.Event]
	if !known {
		text = strings.TrimSpace(string(line.Event) + " " + line.Target)
	}
	add := func(format, part string) {
		if part != "" && part != "0" {
			text += fmt.Sprintf(format, part)
		}
	}
	add(": %s", line.Class)
	add(" (%s)", fmt.Sprint(line.Status))
	add(": %s", line.Reason)
	add(", asked to wait %s", line.Wait)
	add("; %s", nextStep(line))
	add(" [%s]", line.RequestID)
	// Parts of it come from clients and providers, and must not steer the terminal.
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

func describeCall(line journal.Line) string {
	text := "a call"
	if line.Client != "" {
		text += " of " + line.Client
	}
	if line.Target != "" {
		text += " to " + line.Target
	}
	text += fmt.Sprint(" ended after ", time.Duration(line.MS)*time.Millisecond)
	if tokens := line.Input + line.CacheRead + line.CacheWrite + line.Output; tokens > 0 {
		text += fmt.Sprintf(", %d tokens", tokens)
	}
	if line.CostUSD != nil {
		text += fmt.Sprintf(", $%.4f", *line.CostUSD)
	}
	return text + ": " + line.Result
}

func nextStep(line journal.Line) string {
	step := map[journal.Next]string{
		journal.Retry:     "retrying",
		journal.Fallback:  "falling back to " + line.To,
		journal.Race:      "another attempt is still under way",
		journal.Cache:     "answering from the cache",
		journal.Reply:     "answering with the fixed reply",
		journal.GiveUp:    "giving up",
		journal.Cancelled: "the client has hung up",
	}[line.Next]
	if step != "" && line.DelayMS != nil && *line.DelayMS > 0 {
		step += fmt.Sprint(" in ", time.Duration(*line.DelayMS)*time.Millisecond)
	}
	return step
}
