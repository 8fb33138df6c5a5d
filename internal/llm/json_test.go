package llm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/jsonscan"
)

func TestATaskSeesAllMembersOfALargeObjectAtAnyDepth(t *testing.T) {
	for _, depth := range []int{1, jsonscan.MaxDepth + 1} {
		object := `{"long":"` + strings.Repeat("x", 1<<20) + `","deep":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `,"last":1}`
		var keys []string
		task.New(func() {
			llm.Members(gjson.Parse(object), func(key string, _ gjson.Result) { keys = append(keys, key) })
		}).Run(func() bool { return false })
		if want := []string{"long", "deep", "last"}; !slices.Equal(keys, want) {
			t.Errorf("depth %d: got %q, want %q", depth, keys, want)
		}
	}
}
