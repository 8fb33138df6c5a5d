package load

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/e2e/rig"
)

// The ways in which a 200 can end in good order and be no answer.
var (
	// ErrUnfinished has neither its end nor an error. An SDK takes it for an answer.
	ErrUnfinished = errors.New("the answer stopped short with no error")
	// ErrNotJSON makes an SDK raise.
	ErrNotJSON = errors.New("the answer is not JSON")
)

// Client calls one address. It keeps its connections, and never retries.
type Client struct {
	url  string
	http *http.Client
}

// NewClient returns a client of the server at url.
func NewClient(url string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: math.MaxInt, DisableCompression: true}
	return &Client{url, &http.Client{Transport: transport, Timeout: rig.Patience}}
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Reply is what came of a call.
type Reply struct {
	Status int // zero: no headers came
	Header http.Header
	Text   string // the model's words, as far as they came
	Err    error  // nil only for a complete answer
	Took   time.Duration
}

// Do makes a call. If onToken is set, it is called as each token of a stream arrives.
func (c *Client) Do(ctx context.Context, r Request, onToken func()) (reply Reply) {
	began := time.Now()
	defer func() { reply.Took = time.Since(began) }()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return Reply{Err: err}
	}
	request.Header = r.Header
	response, err := c.http.Do(request)
	if err != nil {
		return Reply{Err: err}
	}
	defer response.Body.Close()
	reply = Reply{Status: response.StatusCode, Header: response.Header}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		reply.Text, reply.Err = r.API.readStream(response.Body, onToken)
	} else {
		reply.Text, reply.Err = r.API.readWhole(response)
	}
	return reply
}

func (a *API) readWhole(response *http.Response) (string, error) {
	body, err := io.ReadAll(response.Body)
	text := gjson.GetBytes(body, a.wholeText)
	switch {
	case err != nil:
		return "", err
	case response.StatusCode != http.StatusOK:
		return "", fmt.Errorf("%s: %s", response.Status, body)
	case !gjson.ValidBytes(body):
		return "", fmt.Errorf("%w: %.200q", ErrNotJSON, body)
	case !text.Exists():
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
