package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

const question = `{"model":"opus","max_tokens":64,"stream":true,"messages":[{"role":"user","content":"How are you?"}]}`

// What the official SDKs do by default.
const (
	sdkRetries = 2
	sdkBackoff = 500 * time.Millisecond
)

// loopback never goes through a proxy.
var loopback = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// client streams from Anthropic's Messages API, and retries as the official SDKs do.
type client struct {
	name string // also its user agent, by which the providers' requests are told apart
	url  string

	mu       sync.Mutex
	outcomes []outcome
}

// outcome is how a call ended.
type outcome struct {
	number   int
	text     string
	target   string // as the reply's headers name it
	attempts string // likewise
	err      error
}

func callName(number int) string { return fmt.Sprint("call ", number) }

func (c *client) call(ctx context.Context, number int) outcome {
	o := outcome{number: number}
	o.err = c.ask(ctx, &o)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outcomes = append(c.outcomes, o)
	return o
}

func (c *client) ask(ctx context.Context, o *outcome) error {
	for retry := 0; ; retry++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/v1/messages", strings.NewReader(question))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("User-Agent", c.name)
		request.Header.Set("X-Request-Id", callName(o.number))
		reply, err := loopback.Do(request)
		if err != nil {
			return err
		}
		o.target, o.attempts = reply.Header.Get(header.Target), reply.Header.Get(header.Attempts)
		if reply.StatusCode == http.StatusOK {
			o.text, err = readStream(reply.Body)
			reply.Body.Close()
			if err == nil && o.text != answer.Text {
				return fmt.Errorf("the answer came as %q", o.text)
			}
			return err
		}
		reply.Body.Close()
		if retry == sdkRetries || !retryable(reply) {
			return fmt.Errorf("status %d", reply.StatusCode)
		}
		if err := sleep(ctx, delay(reply, retry)); err != nil {
			return err
		}
	}
}

func retryable(reply *http.Response) bool {
	transient := reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode >= http.StatusInternalServerError
	return transient && reply.Header.Get("X-Should-Retry") != "false"
}

func delay(reply *http.Response, retry int) time.Duration {
	if wait, err := time.ParseDuration(reply.Header.Get("Retry-After") + "s"); err == nil {
		return wait
	}
	backoff := sdkBackoff << retry
	return backoff - rand.N(backoff/4)
}

// readStream returns the text of a stream that reaches its end.
func readStream(body io.Reader) (string, error) {
	var text strings.Builder
	for lines := bufio.NewScanner(body); lines.Scan(); {
		if event, isData := strings.CutPrefix(lines.Text(), "data:"); isData {
			if gjson.Get(event, "type").Str == "message_stop" {
				return text.String(), nil
			}
			text.WriteString(gjson.Get(event, "delta.text").Str)
		}
	}
	return "", errors.New("the stream broke off")
}
