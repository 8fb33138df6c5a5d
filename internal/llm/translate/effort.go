package translate

import (
	"slices"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// efforts are the levels of reasoning, from least to most.
var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// fitEffort returns the nearest level that the target takes, or nothing for a level that is not known.
func fitEffort(effort string, to *plan.Dialect) string {
	level := slices.Index(efforts, effort)
	if level < 0 || to.Omit.Effort {
		return ""
	}
	least, most := effortRange(to)
	if effort = efforts[min(max(level, slices.Index(efforts, least)), slices.Index(efforts, most))]; effort == "minimal" {
		return "low" // the models that take "none" do not take this
	}
	return effort
}

// effortRange returns the least and the most effort that a model takes. Every reasoning model takes low to high.
// The GPT models that cannot think beside tools on Chat, from 5.4 on, take more.
func effortRange(to *plan.Dialect) (least, most string) {
	switch {
	case to.Refuse.ChatTools:
		return "low", "max"
	case to.Need.NoEffortWithTools:
		return "none", "xhigh"
	}
	return "low", "high"
}
