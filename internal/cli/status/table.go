package status

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// Table returns the report as aligned text.
func (r Report) Table() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TARGET\tBREAKER\tPAUSE\tHEADROOM\tQUEUE\tATTEMPTS\tPER CALL")
	for _, t := range r.Targets {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d%%\t%d\t%d\t%s\n", t.Name, t.Breaker, t.pause(), t.HeadroomPercent, t.Queue, t.Attempts, t.perCall())
	}
	_ = table.Flush() // a strings.Builder takes everything
	return text.String() + r.blocked() + r.clients() + r.summary() + r.redis()
}

func (r Report) blocked() (notes string) {
	for _, t := range r.Targets {
		if t.Blocked > 0 {
			notes += fmt.Sprintf("\nSampled calls that could not fall back to %s: %d. The log's cannot_fall_back lines say why.\n", t.Name, t.Blocked)
		}
	}
	return notes
}

func (r Report) redis() string {
	switch {
	case r.RedisUp == nil:
		return ""
	case *r.RedisUp:
		return "\nRedis is up.\n"
	default:
		return "\nRedis is down: this Envoy keeps to its last share of each limit.\n"
	}
}

func (t Target) pause() string {
	switch {
	case t.Unavailable:
		return "unavailable"
	case t.Parked:
		return "parked"
	case t.PauseSeconds > 0:
		return (time.Duration(t.PauseSeconds) * time.Second).String()
	default:
		return "-"
	}
}

func (t Target) perCall() string {
	if t.AttemptsPerCall == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", t.AttemptsPerCall)
}
