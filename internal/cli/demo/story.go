package demo

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

// style is an ANSI escape code.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// story puts the demo into words. Its timeline may be written to from anywhere, between begin and end.
type story struct {
	out   io.Writer
	color bool

	mu    sync.Mutex
	began time.Time // zero outside the timeline
}

func (s *story) paint(with style, text string) string {
	if !s.color {
		return text
	}
	return "\x1b[" + string(with) + "m" + text + "\x1b[0m"
}

func (s *story) introduce(file string) {
	fmt.Fprintf(s.out, "%s\n\nStarting real Envoy, with two fake providers on this machine:\n\n", s.paint(bold, "Outrigger rides out an outage"))
	for line := range strings.Lines(file) {
		fmt.Fprintln(s.out, "   ", s.paint(faint, strings.TrimSuffix(line, "\n")))
	}
	fmt.Fprintf(s.out, `
A client streams from Anthropic's API through Outrigger, a call about every
second. Its twin calls %s directly. Both retry as the official SDKs do.
`, primary)
}

// aside passes on what Envoy or its download has to say.
func (s *story) aside(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintln(s.out, s.paint(faint, "envoy: "+text))
}

func (s *story) begin() { s.setClock(time.Now()) }

func (s *story) end() { s.setClock(time.Time{}) }

func (s *story) setClock(began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.began = began
}

// tell adds a line to the timeline, after a gap of blank lines if one is given.
func (s *story) tell(gap, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.began.IsZero() {
		fmt.Fprintf(s.out, "%s%s  %s\n", gap, s.paint(faint, fmt.Sprintf("%5.1fs", time.Since(s.began).Seconds())), text)
	}
}

func (s *story) event(call string, with style, mark, text string) {
	s.tell("", fmt.Sprintf("%-8s %s %s", call, s.paint(with, mark), text))
}

func (s *story) act(news string) { s.tell("\n", s.paint(bold, news)) }

func (s *story) outcome(o outcome) {
	if o.err != nil {
		s.event(callName(o.number), red, "✗", "lost: "+o.err.Error())
		return
	}
	text := fmt.Sprintf("%q from %s", o.text, providerOf(o.target))
	if o.attempts != "1" {
		text += s.paint(faint, ", on attempt "+o.attempts)
	}
	s.event(callName(o.number), green, "✓", text)
}

func (s *story) journal(line journal.Line) {
	provider := providerOf(line.Target)
	switch line.Event {
	case journal.AttemptFailed:
		s.event(line.RequestID, yellow, "·", s.paint(yellow, failure(line))+": "+remedy(line))
	case journal.BreakerOpened:
		s.event("", cyan, "■", s.paint(cyan, "breaker open")+": calls skip "+provider+", but for a probe now and then")
	case journal.BreakerClosed:
		s.event("", cyan, "□", s.paint(cyan, "breaker closed")+": the probe got through, "+provider+" is back")
	default: // the other events have no part in this story
	}
}

func failure(line journal.Line) string {
	text := fmt.Sprint(line.Status, " ", strings.ReplaceAll(line.Class, "_", " "))
	if line.Wait != "" {
		text += fmt.Sprintf(" (asks to wait %s s)", line.Wait)
	}
	return text
}

func remedy(line journal.Line) string {
	switch {
	case line.Next == journal.Retry && line.DelayMS != nil:
		return fmt.Sprintf("retry in %.2f s", float64(*line.DelayMS)/1000)
	case line.Next == journal.Fallback:
		return "fall back to " + providerOf(line.To) + ", translating"
	default:
		return strings.ReplaceAll(string(line.Next), "_", " ")
	}
}

func providerOf(target string) string {
	provider, _, _ := strings.Cut(target, "/")
	return provider
}

func (s *story) conclude(scores ...score) {
	const row = "%-14s  %12s  %8s  %15s   %s"
	fmt.Fprintf(s.out, "\n%s\n", s.paint(bold, fmt.Sprintf(row, "", "calls served", "attempts", "failed attempts", "call by call")))
	for _, score := range scores {
		var marks strings.Builder
		for _, answered := range score.answered {
			if answered {
				marks.WriteString(s.paint(green, "✓"))
			} else {
				marks.WriteString(s.paint(red, "✗"))
			}
		}
		served := fmt.Sprint(score.served, " of ", len(score.answered))
		fmt.Fprintf(s.out, row+"\n", score.name, served, fmt.Sprint(score.attempts), fmt.Sprint(score.failed), &marks)
	}
	fmt.Fprintln(s.out, "\nTo put it in front of your own calls: outrigger run")
}
