package fake

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Hit is one request as the provider saw it.
type Hit struct {
	At                        time.Time
	Method, Host, Path, Query string
	ServerName                string // what TLS asked for
	Header                    http.Header
	Body                      []byte
	Idle                      time.Duration // for which its connection had been unused; zero on a new one

	// These are recorded when the step has ended.
	Status  int  // zero: no headers were sent
	Dropped bool // the caller hung up while the step was waiting

	provider string
}

func newHit(r *http.Request, body []byte) *Hit {
	hit := &Hit{
		Method: r.Method, Host: r.Host, Path: r.URL.EscapedPath(), Query: r.URL.RawQuery,
		Header: r.Header, Body: body,
	}
	if r.TLS != nil {
		hit.ServerName = r.TLS.ServerName
	}
	return hit
}

// JSON returns the part of the body at a gjson path.
func (h Hit) JSON(path string) gjson.Result { return gjson.GetBytes(h.Body, path) }

// seal is the provider's signature, or its encrypted reasoning.
func (h Hit) seal() string {
	return base64.StdEncoding.EncodeToString([]byte("sealed by " + h.provider))
}

// streamed reports whether the request asks for a stream.
func (h Hit) streamed() bool {
	return strings.HasSuffix(h.Path, ":streamGenerateContent") || h.JSON("stream").Bool()
}

// Exchange is a request that is being answered.
type Exchange struct {
	Hit
	Writer  http.ResponseWriter
	Request *http.Request // its body has been read into Hit

	format format
}

// Sleep waits for d. It returns false as soon as the caller hangs up.
func (x *Exchange) Sleep(d time.Duration) bool { return d <= 0 || await(x, time.After(d)) }

// Await waits until the gate is closed. It returns false as soon as the caller hangs up.
func (x *Exchange) Await(gate <-chan struct{}) bool { return await(x, gate) }

func await[T any](x *Exchange, signal <-chan T) bool {
	select {
	case <-signal:
		return true
	case <-x.Request.Context().Done():
		x.Dropped = true
		return false
	}
}

// Send answers with a whole body.
func (x *Exchange) Send(status int, contentType, body string) {
	if x.Writer.Header().Get("Trailer") == "" {
		x.Writer.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	x.Begin(status, contentType)
	_, _ = io.WriteString(x.Writer, body)
}

// Begin sets the headers of a reply whose body follows through Write.
func (x *Exchange) Begin(status int, contentType string) {
	x.Status = status
	x.Writer.Header().Set("Content-Type", contentType)
	x.Writer.WriteHeader(status)
}

// Write sends a piece of the body at once.
func (x *Exchange) Write(piece string) {
	_, _ = io.WriteString(x.Writer, piece)
	_ = http.NewResponseController(x.Writer).Flush()
}

// Reset ends the step and breaks the connection: with a TCP reset, or on HTTP/2 by resetting the stream.
func (x *Exchange) Reset() {
	if conn, _, err := http.NewResponseController(x.Writer).Hijack(); err == nil {
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0)
		}
		_ = conn.Close()
	}
	panic(http.ErrAbortHandler)
}

const (
	jsonType   = "application/json"
	streamType = "text/event-stream"
)

// object and list spell JSON.
type (
	object = map[string]any
	list   = []any
)

func marshal(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic("fake: a script holds something that is not JSON: " + err.Error())
	}
	return string(text)
}
