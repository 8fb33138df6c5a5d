package filter

import (
	"cmp"
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// subject is what a call has worked out about its request. Nearly all of it is left until the policy asks,
// which on a healthy call it never does.
type subject struct {
	model   string
	streams bool

	traits       llm.Traits
	inspected    bool
	conversation store.Fingerprint
	reusesCache  *bool        // nil until asked
	strangers    []int        // the targets that do not know an id that the request refers to
	sought       bool         // the call's first target said so, and only account state may go on from there
	verdicts     map[int]bool // whether the request can be translated for a target
	reason       string       // why the first that it cannot was passed over
}

func (c *call) learn() {
	c.model = cmp.Or(c.endpoint.Model, c.summary.Model)
	c.streams = c.summary.Stream || c.endpoint.Streams
}

// requestBody returns the body. The policy is asked only in callbacks of the spare, which has it.
func (c *call) requestBody() []byte { return c.spare.requestBody() }

func (c *call) inspect() llm.Traits {
	if !c.inspected {
		c.inspected = true
		if c.summary.Readable() {
			c.traits = c.summary.Inspect(c.requestBody(), &c.endpoint)
		} else if !c.summary.IsForm() {
			c.traits.AccountState = true                                        // nothing shows that it may move
			c.traits.HasSideEffects = c.encoding != "" && c.endpoint.Background // nor that it is no background job
		}
		c.traits.HasSideEffects = c.traits.HasSideEffects || c.upload || c.endpoint.Kind == llm.Create
	}
	return c.traits
}

// Repeatable implements dispatch.Request.
func (c *call) Repeatable() bool { return !c.inspect().HasSideEffects }

// Eligible implements dispatch.Request.
func (c *call) Eligible(target int) bool {
	native := speaks(c.route.Targets[target].Server, c.endpoint.API)
	if target == 0 && native {
		return true
	}
	switch traits := c.inspect(); {
	case traits.HasSideEffects:
		return target == c.nextNative(0)
	case c.sought && (!native || !traits.AccountState):
		return false
	case !native:
		return c.endpoint.Translatable && c.translatable(target) && !traits.AccountState
	case traits.AccountState:
		// Among equals, a conversation's state lies with the member that its earlier turns chose.
		home := c.home()
		return target == home || (traits.Threaded && home < len(c.route.Targets) && c.route.Targets[target].Stage == c.route.Targets[home].Stage)
	}
	return c.endpoint.Kind != llm.Embed || c.modelOn(target) == c.modelOn(c.nextNative(0))
}

// home returns the first target that may hold what the request refers to, or the number of targets.
func (c *call) home() int {
	target := c.nextNative(0)
	for slices.Contains(c.strangers, target) {
		target = c.nextNative(target + 1)
	}
	return target
}

// nextNative returns the first target from the given one on that speaks the client's API, or the number of targets.
func (c *call) nextNative(from int) int {
	for from < len(c.route.Targets) && !speaks(c.route.Targets[from].Server, c.endpoint.API) {
		from++
	}
	return from
}

func (c *call) translatable(target int) bool {
	if verdict, known := c.verdicts[target]; known {
		return verdict
	}
	if _, translates := foreignBase(c.route.Targets[target].Server); !translates {
		return false
	}
	err := c.spare.translate(target)
	if c.verdicts == nil {
		c.verdicts = map[int]bool{}
	}
	c.verdicts[target] = err == nil
	if err != nil {
		line := c.line(journal.PassedOver, target)
		line.Reason = err.Error()
		c.reason = cmp.Or(c.reason, line.Reason)
		c.trail = append(c.trail, step{target: line.Target, result: "passed over: " + line.Reason})
		c.worker.log(line)
	}
	return err == nil
}

// modelOn returns the model that the call asks a target for.
func (c *call) modelOn(target int) string {
	if c.model == "" {
		return ""
	}
	return cmp.Or(c.pinned(target), c.model)
}

// pinned returns the model that takes the place of the client's on a target, or "". Behind a first target of another
// API, a named model stands in for that one's answers: it is not meant for embeddings or a fine-tuning job.
func (c *call) pinned(target int) string {
	if kind := c.endpoint.Kind; kind != llm.Generate && kind != llm.CountTokens && c.nextNative(0) > 0 {
		return ""
	}
	return c.route.Targets[target].Model
}
