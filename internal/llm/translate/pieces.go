package translate

import (
	"strings"
	"unicode/utf8"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// pieceDecoder decodes a text that arrives in pieces, which may part the two escapes of a surrogate pair.
type pieceDecoder struct{ half llm.Text }

func (d *pieceDecoder) decode(piece llm.Text) string {
	piece, d.half = d.half+piece, ""
	text := piece.Decode()
	last := string(piece[max(0, len(piece)-len(`\ud83d`)):])
	if whole, cut := strings.CutSuffix(text, string(utf8.RuneError)); cut && strings.HasPrefix(strings.ToLower(last), `\ud`) && last[len(last)-1] < utf8.RuneSelf {
		text, d.half = whole, llm.Text(strings.Clone(last))
	}
	return text
}
