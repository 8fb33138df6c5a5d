package clouds

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/eventstream"
	"github.com/elazarl/goproxy"
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// mounted is a file as Kubernetes mounts it: a link through ..data, which is itself a link that gets swapped.
type mounted string

func mount(t *testing.T, content string) mounted {
	t.Helper()
	m := mounted(filepath.Join(t.TempDir(), "key"))
	m.swap(t, content)
	harness.Check(t, os.Symlink("..data/key", string(m)))
	return m
}

func (m mounted) swap(t *testing.T, content string) {
	t.Helper()
	dir := filepath.Dir(string(m))
	version := filepath.Join(dir, fmt.Sprint("..", time.Now().UnixNano()))
	harness.WriteFile(t, filepath.Join(version, "key"), []byte(content))
	harness.Check(t, os.Symlink(filepath.Base(version), filepath.Join(dir, "..next")))
	harness.Check(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
}

// issuer grants tokens of a few seconds to OAuth and Google clients, and a role's credentials to a container.
type issuer struct {
	*httptest.Server
	down   atomic.Bool
	serial atomic.Int64
	expiry sync.Map // by token
}

const tokenLife = 12 * time.Second

func startIssuer(t *testing.T) *issuer {
	t.Helper()
	i := &issuer{}
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, secret, _ := r.BasicAuth()
		w.Header().Set("Content-Type", "application/json")
		token, expires := fmt.Sprint("dummy-token-", i.serial.Add(1)), time.Now().Add(tokenLife)
		switch secret += r.FormValue("client_secret"); {
		case i.down.Load():
			http.Error(w, `{"error":"temporarily_unavailable","error_description":"for `+secret+`"}`, http.StatusServiceUnavailable)
		case r.URL.Path == "/role":
			expires = expires.Add(5 * time.Minute) // the SDK takes that much off a container's
			i.expiry.Store(token, expires)
			fmt.Fprintf(w, `{"AccessKeyId":"AKIDDUMMY","SecretAccessKey":"dummy-secret-%s","Token":%[1]q,"Expiration":%q}`, token, expires.UTC().Format(time.RFC3339))
		case secret == "dummy-secret":
			i.expiry.Store(token, expires)
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%d}`, token, tokenLife/time.Second)
		default:
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
		}
	}))
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) checkToken(token string) error {
	if expires, issued := i.expiry.Load(token); !issued || time.Now().After(expires.(time.Time)) {
		return fmt.Errorf("the token %q has expired, or was never issued", token)
	}
	return nil
}

func bearer(hit fake.Hit) string {
	return strings.TrimPrefix(hit.Header.Get("Authorization"), "Bearer ")
}

func (i *issuer) checkBearer(hit fake.Hit) error { return i.checkToken(bearer(hit)) }

func (i *issuer) checkSigned(region string) func(fake.Hit) error {
	return func(hit fake.Hit) error {
		token := hit.Header.Get("X-Amz-Security-Token")
		if err := i.checkToken(token); err != nil {
			return err
		}
		return harness.CheckSignature(hit, aws.Credentials{AccessKeyID: "AKIDDUMMY", SecretAccessKey: "dummy-secret-" + token, SessionToken: token}, region)
	}
}

// checked plays the step for a request that passes the check, and fails the test for any other.
func checked(t *testing.T, check func(fake.Hit) error, step fake.Step) fake.Step {
	return fake.Func(func(x *fake.Exchange) {
		if err := check(x.Hit); err != nil {
			t.Errorf("%s: %v", x.Path, err)
			x.Send(http.StatusForbidden, "application/json", `{"message":"refused"}`)
			return
		}
		step.Play(x)
	})
}

func frame(kind, name, payload string) string {
	message := eventstream.Message{Payload: []byte(payload)}
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	var out bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&out, message); err != nil {
		panic(err)
	}
	return out.String()
}

var throttled = frame("exception", "throttlingException", `{"message":"Too many requests."}`)

const allEvents = 6

// claude answers on a cloud's own path. A stream stops after that many events, and then has the tail.
func claude(text string, events int, tail string) fake.Step {
	return fake.Func(func(x *fake.Exchange) {
		framed := strings.HasSuffix(x.Path, "/invoke-with-response-stream")
		streams := framed || x.JSON("stream").Bool()
		answer := strings.ReplaceAll(string(anthropic.Protocol.Reply(text, "claude", streams, time.Now())), `"output_tokens":0`, `"output_tokens":7`)
		switch {
		case x.JSON("model").Exists() || !x.JSON("anthropic_version").Exists() || streams && !framed && !strings.HasSuffix(x.Path, ":streamRawPredict"):
			x.Send(http.StatusBadRequest, "application/json", `{"message":"the request is not in its envelope"}`)
			return
		case !streams:
			x.Send(http.StatusOK, "application/json", answer)
			return
		case framed:
			x.Begin(http.StatusOK, "application/vnd.amazon.eventstream")
		default:
			x.Begin(http.StatusOK, "text/event-stream")
		}
		for _, event := range strings.SplitAfter(answer, "\n\n")[:events] {
			if _, data, _ := strings.Cut(event, "data: "); framed {
				event = frame("event", "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(gjson.Parse(data).Raw))+`"}`)
			}
			x.Write(event[:9])
			x.Write(event[9:])
		}
		x.Sleep(300 * time.Millisecond) // so that the tail comes after the commit
		x.Write(tail)
	})
}

// egress is a proxy that asks for a login, and alone knows where the name far.test leads.
type egress struct {
	addr      string
	passwords sync.Map
	tunnels   atomic.Int64
}

func startEgress(t *testing.T, far *fake.Provider) *egress {
	t.Helper()
	e, proxy := &egress{}, goproxy.NewProxyHttpServer()
	proxy.Logger = log.New(io.Discard, "", 0)
	proxy.ConnectDial = func(network, _ string) (net.Conn, error) { return net.Dial(network, far.Addr()) }
	proxy.OnRequest().HandleConnectFunc(func(host string, ctx *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
		login, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(ctx.Req.Header.Get("Proxy-Authorization"), "Basic "))
		if _, known := e.passwords.Load(string(login)); !known || !strings.HasSuffix(host, ".test:443") {
			return goproxy.RejectConnect, host
		}
		e.tunnels.Add(1)
		return goproxy.OkConnect, host
	})
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	e.addr = server.Listener.Addr().String()
	return e
}
