package routing

import (
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
)

// Buffer is what Envoy holds of a request's body.
type Buffer interface {
	// Len returns how many bytes have arrived.
	Len() int
	// Bytes copies them into the VM. They are valid until the callback returns.
	Bytes() []byte
}

// Body is a request's body. Envoy holds it, and it is copied into the VM only for the callback that needs it.
type Body struct {
	Upload bool // it streams through to one target, once
	Form   bool // it is multipart, and may name a model

	encoding   string // if it is compressed
	limit      int64  // max_body
	unreadable error  // why it could not be read

	buffer Buffer // between Attach and Detach
	plain  []byte
}

func newBody(e *endpoint.Endpoint, h header.List, limit int64) Body {
	mediaType, _, _ := strings.Cut(strings.ToLower(h.Get("content-type")), ";")
	b := Body{Form: strings.HasPrefix(mediaType, "multipart/"), limit: limit}
	if e.Kind == llm.Create {
		path, _, _ := strings.Cut(h.Get(":path"), "?")
		storesFile := strings.HasSuffix(path, "/files") || strings.Contains(path, "/upload")
		mayBeJSON := mediaType == "" || strings.HasSuffix(mediaType, "json") || mediaType == "application/x-www-form-urlencoded"
		if (b.Form && storesFile) || (!b.Form && !mayBeJSON) || h.Get("upgrade") != "" || e.IsUpload(h) {
			return Body{Upload: true} // there is nothing in it to read
		}
	}
	if h.Encoded() {
		b.encoding = h.Get("content-encoding")
	}
	return b
}

// StreamThrough makes the body an upload, since it is too large to hold.
func (b *Body) StreamThrough() { b.Upload, b.encoding = true, "" }

// Attach lets the body be read from a stream's buffer until Detach.
func (b *Body) Attach(buffer Buffer) { b.buffer = buffer }

// Detach drops the VM's copy. It must come before the callback returns.
func (b *Body) Detach() { b.buffer, b.plain = nil, nil }

// bytes returns the body, decompressed. Of an upload it returns only the start of a form.
func (b *Body) bytes() []byte {
	if b.plain == nil && b.buffer.Len() > 0 && (!b.Upload || b.Form) {
		if b.plain = b.buffer.Bytes(); b.encoding != "" {
			b.plain, b.unreadable = request.Decompress(b.encoding, b.plain, b.limit)
		}
	}
	return b.plain
}
