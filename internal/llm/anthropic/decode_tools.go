package anthropic

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
)

// toolSearch begins the names of the tool that searches deferred tools at Anthropic, and of its blocks.
// Another target is offered the deferred tools themselves, and needs no search.
const toolSearch = "tool_search_tool"

// toolChanges is what a conversation says about its tools.
type toolChanges struct {
	defined  []jsontree.Value // the definitions of those that it adds
	removed  map[string]bool  // by name
	used     map[string]bool  // those that it has added, found or called
	searches bool             // the model may look for any deferred tool
}

// toolChange reads a tool_addition or a tool_removal block.
func (d *decoder) toolChange(block jsontree.Value) {
	tool := block.Get("tool")
	name := tool.Get("name").Str()
	if kind := tool.Get("type").Str(); kind == "tool_definition" {
		name, d.tools.defined = tool.Get("definition").Get("name").Str(), append(d.tools.defined, tool.Get("definition"))
	} else {
		d.Allow(kind == "tool_reference", "tool change", kind)
	}
	d.tools.removed[name], d.tools.used[name] = block.Get("type").Str() == "tool_removal", true
}

// offer sets the tools that are in effect at the end of the conversation. A later definition replaces an earlier one.
func (d *decoder) offer(declared jsontree.Value) {
	for tool := range d.List("tools", declared) {
		d.tool(tool)
	}
	place := map[string]int{}
	for i, t := range d.Tools {
		place[t.Name] = i
	}
	for _, definition := range d.tools.defined {
		last := len(d.Tools)
		if d.tool(definition); len(d.Tools) == last {
			continue
		}
		if i, known := place[d.Tools[last].Name]; known {
			d.Tools[i], d.Tools = d.Tools[last], d.Tools[:last]
		} else {
			place[d.Tools[last].Name] = last
		}
	}
	d.Tools = slices.DeleteFunc(d.Tools, func(t llm.Tool) bool { return d.tools.removed[t.Name] })
	for i := range d.Tools {
		t := &d.Tools[i]
		t.Unloaded = t.Unloaded && !d.tools.used[t.Name] && !d.tools.searches && t.ToolName != d.ToolChoice.Tool
	}
}

func (d *decoder) tool(tool jsontree.Value) {
	kind, callers := tool.Get("type").Str(), tool.Get("allowed_callers")
	if strings.HasPrefix(kind, toolSearch) {
		d.tools.searches = true
		return
	}
	d.Allow(kind == "" || kind == "custom", "tool", kind)
	d.Allow(!callers.Given() || callers.Result().Get(`#(=="direct")`).Exists(), "field", "allowed_callers")
	d.AddTool(tool, "input_schema")
	d.Tools[len(d.Tools)-1].Unloaded = tool.Get("defer_loading").Bool()
}
