package llm

// EffortOfBudget returns the effort of reasoning that a budget of thinking tokens stands for. The steps are the budgets
// that Google gives to OpenAI's efforts. A negative budget leaves the choice to the model.
func EffortOfBudget(tokens int64) string {
	switch {
	case tokens < 0:
		return ""
	case tokens == 0:
		return "none"
	case tokens <= 1024:
		return "low"
	case tokens <= 8192:
		return "medium"
	}
	return "high"
}

// UnsignedThought is the thought signature that Google documents for a tool call that Gemini did not make.
const UnsignedThought = "skip_thought_signature_validator"
