package status

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// Table returns the report as aligned text.
func (r Report) Table() string {
	rows := "TARGET\tBREAKER\tPAUSE\tHEADROOM\tQUEUE\tATTEMPTS\tPER CALL\n"
	for _, t := range r.Targets {
		rows += fmt.Sprintf("%s\t%s\t%s\t%d%%\t%d\t%d\t%s\n",
			t.Name, t.Breaker, t.pause(), t.HeadroomPercent, t.Queue, t.Attempts, t.perCall())
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = table.Write([]byte(rows)) // a strings.Builder takes everything
	_ = table.Flush()
	return text.String() + r.redis()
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
