package llm_test

import (
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

func TestObjectKeepsWhatItDoesNotChange(t *testing.T) {
	const text = `{"a":1.0,"list":[{"x":1},7,{"x":2,"y":1e3}],"a":2,"inner":{"z":"\u00e9"}}`
	for want, change := range map[string]func(o *llm.Object){
		text: func(o *llm.Object) {
			o.Delete("absent")
			o.Edit("inner", func(*llm.Object) {})
			o.EditEach("list", func(*llm.Object) bool { return true })
		},
		`{"inner":{"z":"\u00e9"}}`:        func(o *llm.Object) { o.Delete("a", "list") },
		`{"inner":{"z":"\u00e9"},"a":[]}`: func(o *llm.Object) { o.Delete("list"); o.Set("a", "[]") },
		`{"a":1.0,"a":2,"inner":{"z":"\u00e9"},"list":[7,{"y":1e3}]}`: func(o *llm.Object) {
			o.EditEach("list", func(item *llm.Object) bool {
				item.Delete("x")
				return item.Get("y").Exists()
			})
		},
	} {
		o := llm.ParseObject(llm.Parse([]byte(text)))
		if change(o); o.String() != want || o.Changed != (want != text) {
			t.Errorf("got %s, changed %v\nwant %s", o, o.Changed, want)
		}
	}
}
