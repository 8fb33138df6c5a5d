package gemini

import "github.com/tidwall/gjson"

// enum lists names in the order of their numbers. Google's generated REST clients send those, and ask for them back.
type enum []string

// Gemini and Vertex number their later values differently, so a list ends where they conflict.
var (
	callingModes = enum{"", "AUTO", "ANY", "NONE", "VALIDATED", "VALIDATED"} // 4 on Gemini, 5 on Vertex
	modalities   = enum{"", "TEXT"}
	endings      = enum{"", "STOP", "MAX_TOKENS", "SAFETY", "RECITATION"}
	blockReasons = enum{"", "SAFETY"}
)

// name returns the name of a value in either form. A number beyond the list stands for itself.
func (e enum) name(v gjson.Result) string {
	if v.Type == gjson.Number && v.Num >= 0 && v.Num < float64(len(e)) {
		return e[int(v.Num)]
	}
	return v.String()
}
