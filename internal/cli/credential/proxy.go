package credential

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/config"
)

// Route makes a transport use the configuration's proxy as Envoy does, and no other.
func (k *Keeper) Route(t *http.Transport) *http.Transport {
	k.mu.Lock()
	proxy, login := k.config.Proxy, k.config.Plan.Proxy
	k.mu.Unlock()
	t.DisableKeepAlives = true
	t.Proxy = func(r *http.Request) (*url.URL, error) {
		port, _ := strconv.ParseUint(cmp.Or(r.URL.Port(), "443"), 10, 16)
		if !proxy.Carries(config.Server{Host: strings.ToLower(r.URL.Hostname()), Port: uint16(port), TLS: r.URL.Scheme == "https"}) {
			return nil, nil //nolint:nilnil // as net/http asks
		}
		through := &url.URL{Scheme: "http", Host: proxy.Address()}
		if login.User != "" {
			password, _ := k.awaitValue(login.Password) // without it, the proxy says what is wrong
			through.User = url.UserPassword(login.User, password)
		}
		if proxy.TLS {
			through.Scheme = "https"
		}
		return through, nil
	}
	if proxy != nil && proxy.TLS {
		t.DialTLSContext = dialTLS(proxy.Server, t)
	}
	return t
}

// dialTLS gives the proxy its own roots, where net/http would check it against the server's.
func dialTLS(proxy config.Server, t *http.Transport) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		dialer := tls.Dialer{Config: t.TLSClientConfig}
		if address == proxy.Address() {
			if dialer.Config = (&tls.Config{MinVersion: tls.VersionTLS12}); proxy.CAFile != "" {
				if dialer.Config.RootCAs, err = config.ReadRoots(proxy.CAFile); err != nil {
					return nil, err
				}
			}
		}
		return dialer.DialContext(ctx, network, address)
	}
}
