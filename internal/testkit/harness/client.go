package harness

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// The ways in which a 200 can end in good order and be no answer.
var (
	// ErrUnfinished has neither its end nor an error. An SDK takes it for an answer.
	ErrUnfinished = errors.New("the answer stopped short with no error")
	// ErrNotJSON makes an SDK raise.
	ErrNotJSON = errors.New("the answer is not JSON")
)

// Client calls one address, and never retries.
type Client struct {
	url  string
	http *http.Client
}

// NewClient returns a client of the server at url, which keeps its connections.
func NewClient(url string) *Client {
	return newClient(url, &http.Transport{MaxIdleConnsPerHost: math.MaxInt, DisableCompression: true})
}

func newClient(url string, transport *http.Transport) *Client {
	return &Client{url, &http.Client{Transport: transport, Timeout: Patience}}
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Request is ready to be sent, any number of times.
type Request struct {
	API          *API // in which the answer is judged; nil: any 200 is one
	Method, Path string
	Header       http.Header // may hold Host
	Body         []byte
}

// Reply is what came of a request.
type Reply struct {
	Status int // zero: no headers came
	Header http.Header
	Body   string
	Text   string // the model's words, as far as they came
	Err    error  // nil only for a complete answer
	Took   time.Duration
}

func (r Reply) String() string {
	return fmt.Sprintf("%d %v %.300v %.500s", r.Status, r.Header, r.Err, r.Body)
}

// Get asks for a page.
func Get(url string) Reply { return Fetch(http.MethodGet, url, "") }

// Fetch makes any request, on a connection of its own. Its body, if it has one, is JSON.
func Fetch(method, url, body string) Reply {
	request := Request{Method: method, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)}
	return newClient(url, &http.Transport{DisableKeepAlives: true}).Do(context.Background(), request, nil)
}

// Stall sends a request's headers and that many bytes of its body, and from then on neither writes nor reads.
// The connection is closed when the test ends.
func Stall(t testing.TB, addr string, r Request, sent int) net.Conn {
	conn := Must(net.Dial("tcp", addr))
	t.Cleanup(func() { _ = conn.Close() })
	var head bytes.Buffer
	fmt.Fprintf(&head, "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n", r.Method, r.Path, addr, len(r.Body))
	_ = r.Header.Write(&head) // a buffer takes it all
	Must(fmt.Fprintf(conn, "%s\r\n%s", &head, r.Body[:sent]))
	return conn
}

// Do sends a request. If onToken is set, it is called as each token of a stream arrives.
func (c *Client) Do(ctx context.Context, r Request, onToken func()) (reply Reply) {
	began := time.Now()
	defer func() { reply.Took = time.Since(began) }()
	request := Must(http.NewRequestWithContext(ctx, r.Method, c.url+r.Path, bytes.NewReader(r.Body)))
	request.Header, request.Host = r.Header, r.Header.Get("Host")
	response, err := c.http.Do(request)
	if err != nil {
		return Reply{Err: err}
	}
	defer response.Body.Close()
	reply = Reply{Status: response.StatusCode, Header: response.Header}
	var seen strings.Builder
	body := io.TeeReader(response.Body, &seen)
	if r.API != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		reply.Text, reply.Err = r.API.readStream(body, onToken)
	} else {
		reply.Text, reply.Err = r.API.readWhole(response.StatusCode, body)
	}
	reply.Body = seen.String()
	return reply
}

func (a *API) readWhole(status int, from io.Reader) (string, error) {
	body, err := io.ReadAll(from)
	switch {
	case err != nil:
		return "", err
	case status != http.StatusOK:
		return "", fmt.Errorf("status %d: %s", status, body)
	case a == nil:
		return "", nil
	case !gjson.ValidBytes(body):
		return "", fmt.Errorf("%w: %.200q", ErrNotJSON, body)
	}
	text := gjson.GetBytes(body, a.wholeText)
	if !text.Exists() {
		return "", fmt.Errorf("%w: %.200q", ErrUnfinished, body)
	}
	return text.Str, nil
}

func (a *API) readStream(body io.Reader, onToken func()) (string, error) {
	var text strings.Builder
	verdict := ErrUnfinished
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		line := lines.Text()
		event, isData := strings.CutPrefix(line, "data: ")
		// Gemini writes an error as bare JSON between its events.
		if strings.HasPrefix(line, "{") || isData && (gjson.Get(event, "error").IsObject() || gjson.Get(event, "type").Str == "error") {
			return text.String(), fmt.Errorf("error event: %s", event)
		}
		if !isData {
			continue
		}
		if token := gjson.Get(event, a.tokenText).Str; token != "" {
			text.WriteString(token)
			if onToken != nil {
				onToken()
			}
		}
		if a.isEnd(event) {
			verdict = nil
		}
	}
	if err := lines.Err(); err != nil {
		return text.String(), err
	}
	return text.String(), verdict
}
