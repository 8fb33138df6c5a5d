package filter

import (
	"cmp"
	"strconv"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Envoy makes a span of every stream. These methods give it its name and attributes, and act only on their own stream.

// tagOpened names the span of a stream that may never be sent, such as a standby.
func (a *Attempt) tagOpened() {
	if a.gateway.table.Plan.Accounting.Spans {
		a.conn.Tag(journal.SpanName, "outrigger unsent")
	}
}

func (a *Attempt) tagSent() {
	if !a.gateway.table.Plan.Accounting.Spans {
		return
	}
	c, u := a.call, a.upstream
	model := header.Text(c.candidates.Model(u.outbound.Target), 128)
	name := "outrigger attempt"
	if operation := map[llm.Kind]string{llm.Generate: "chat", llm.Embed: "embeddings"}[c.request.Endpoint.Kind]; operation != "" {
		name = operation + " " + model
		a.conn.Tag(journal.Operation, operation)
	}
	a.conn.Tag(journal.SpanName, name)
	a.conn.Tag(journal.Provider, cmp.Or(string(u.target.Server.Vendor), u.target.Server.Name))
	a.conn.Tag(journal.Model, model)
	a.conn.Tag(journal.SpanClient, c.request.ClientName())
	a.conn.Tag(journal.SpanTarget, u.label)
	a.conn.Tag(journal.SpanAttempt, strconv.Itoa(c.schedule.Attempts()))
}

func (a *Attempt) tagSettled() {
	if !a.gateway.table.Plan.Accounting.Spans {
		return
	}
	if failed := a.upstream.reply.Result.Class; failed != class.OK {
		a.conn.Tag(journal.ErrorType, failed.String())
	}
	used := &a.call.bill.latest
	if used.Tokens == (journal.Tokens{}) {
		return
	}
	a.conn.Tag(journal.InputTokens, strconv.Itoa(used.Input+used.CacheRead+used.CacheWrite))
	a.conn.Tag(journal.CacheReadTokens, strconv.Itoa(used.CacheRead))
	a.conn.Tag(journal.CacheWriteTokens, strconv.Itoa(used.CacheWrite))
	a.conn.Tag(journal.OutputTokens, strconv.Itoa(used.Output))
	if dollars := used.Dollars(); dollars != nil {
		a.conn.Tag(journal.SpanCost, strconv.FormatFloat(*dollars, 'f', -1, 64))
	}
	if used.Estimated {
		a.conn.Tag(journal.SpanEstimated, "true")
	}
}
