package translate

import (
	"cmp"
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
	least, most := cmp.Or(to.Effort.Least, "low"), cmp.Or(to.Effort.Most, "high")
	if effort = efforts[min(max(level, slices.Index(efforts, least)), slices.Index(efforts, most))]; effort == "minimal" {
		return "low" // the models that take "none" do not take this
	}
	return effort
}
