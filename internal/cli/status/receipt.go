package status

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// Receipt returns who served how many calls and what they cost, or "" if there was no call.
func (r Report) Receipt() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	heading := "TARGET\tSERVED\tTOKENS\tCOST\n"
	for _, t := range r.Targets {
		if u := t.Usage; t.Attempts > 0 {
			fmt.Fprintf(table, "%s%s\t%d\t%s\t%s\n", heading, t.Name, u.Served, humanize.Comma(int64(u.Tokens())), u.CostText())
			heading = ""
		}
	}
	_ = table.Flush() // a strings.Builder takes everything
	return strings.TrimPrefix(text.String()+r.summary(), "\n")
}
