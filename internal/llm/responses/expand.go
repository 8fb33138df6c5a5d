package responses

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/jsonscan"
)

// forgotten stands for a message whose text is lost. A reference to it would fail every later turn of its chat.
const forgotten llm.Text = "[This earlier answer is no longer available.]"

// ExpandCarriers implements llm.TextCarrier. A text is copied with its escapes, so it cannot leave its string.
func (protocol) ExpandCarriers(b *llm.Buffer, input gjson.Result, recall llm.Recall) {
	const message = `{"type":"message","role":"assistant","content":`
	var lastID string
	var waiting bool // the last item refers to a message whose carrier may come next
	flush := func() {
		if waiting {
			b.Next(message).Text(cmp.Or(recall(lastID), forgotten)).Raw("}")
		}
		waiting = false
	}
	lastStart := len(*b.Raw("["))
	llm.Each(input, func(item gjson.Result) {
		id := string(llm.TextOf(item.Get("id")))
		rest, prefixed := strings.CutPrefix(id, jsonscan.CarrierPrefix)
		plainID, content, _ := strings.Cut(rest, ":")
		carries := prefixed && Unstored(plainID)
		if carries && plainID == lastID { // it came in a stream, after its message
			*b, waiting = (*b)[:lastStart], false
		}
		flush()
		lastID, lastStart = id, len(*b)
		switch own := item.Get("content"); {
		case recall != nil && strings.HasPrefix(id, jsonscan.MessagePrefix) && item.Get("type").Str == "item_reference":
			waiting = true
		case !carries:
			b.Next("").Long(item.Raw)
		case !strings.HasPrefix(plainID, jsonscan.MessagePrefix):
			expandCall(b.Next(""), item, plainID, llm.Text(content))
		case llm.Present(own): // the application may have edited it
			b.Next(message).Long(own.Raw).Raw("}")
		default:
			b.Next(message).Text(llm.Text(content)).Raw("}")
		}
	})
	flush()
	b.Raw("]")
}

// expandCall appends the call that a carrier holds. One that the client has sent whole only gets its plain id back.
func expandCall(b *llm.Buffer, item gjson.Result, plainID string, content llm.Text) {
	if item.Get("call_id").Exists() {
		b.Long(strings.Replace(item.Raw, item.Get("id").Raw, `"`+plainID+`"`, 1))
	} else if call := content.Decode(); llm.IsObject(call) {
		b.Long(call)
	} else {
		b.Long(item.Raw)
	}
}
