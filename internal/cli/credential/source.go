package credential

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/oauth2/google"

	"github.com/outrigger-dev/outrigger/config"
)

const (
	maxFile = 1 << 20
	// settle is how long a file's new content must hold still to count as whole.
	settle = 300 * time.Millisecond
)

// source fetches a secret's present value.
type source func(context.Context) (grant, error)

func (k *Keeper) source(c config.Credential) source {
	switch c.Kind {
	case config.OAuthToken:
		return func(ctx context.Context) (grant, error) { return k.oauthToken(ctx, c.OAuth) }
	case config.GoogleToken:
		return k.googleToken
	case config.AWSChain:
		return func(ctx context.Context) (grant, error) { return k.awsCredentials(ctx, c.Region) }
	case config.ProxyPassword:
		return func(context.Context) (grant, error) { return grant{value: c.Value}, nil }
	default:
		return fileSource(c)
	}
}

// fileSource looks at the content, and so sees every way of saving: in place, by renaming, and by swapping a link.
func fileSource(c config.Credential) source {
	var last string
	return func(context.Context) (grant, error) {
		value, err := ReadFile(c)
		if err == nil && last != "" && value != last {
			time.Sleep(settle)
			if again, _ := ReadFile(c); again != value {
				value = last
			}
		}
		if err == nil {
			last = value
		}
		return grant{value: value, recheck: leastWait}, err
	}
}

// ReadFile returns the secret in a credential's file, without surrounding space.
func ReadFile(c config.Credential) (string, error) {
	file, err := os.Open(c.File)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	switch value := strings.TrimSpace(string(content)); {
	case err != nil:
		return "", errors.Unwrap(err)
	case value == "":
		return "", failure("the file is empty")
	case len(content) > maxFile:
		return "", failure("the file is too large to hold a key")
	case !c.List && !httpguts.ValidHeaderFieldValue(value):
		return "", failure("the file holds a line break or a control character; it must hold one key")
	default:
		return value, nil
	}
}

// client reaches issuers.
func (k *Keeper) client() *http.Client {
	return &http.Client{Timeout: fetchTimeout, Transport: k.Route(&http.Transport{})}
}

func (k *Keeper) oauthToken(ctx context.Context, o config.OAuth) (grant, error) {
	secret, err := k.awaitValue(cmp.Or(o.Secret, o.Assertion))
	if err != nil {
		return grant{}, err
	}
	request := clientcredentials.Config{ClientID: o.ClientID, ClientSecret: secret, TokenURL: o.TokenURL, Scopes: strings.Fields(o.Scope)}
	if o.Assertion != "" {
		request.ClientSecret, request.AuthStyle = "", oauth2.AuthStyleInParams
		request.EndpointParams = url.Values{
			"client_assertion": {secret}, "client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
		}
	}
	return bearer(request.Token(context.WithValue(ctx, oauth2.HTTPClient, k.client())))
}

// googleToken looks for Application Default Credentials anew each time, so that a replaced file is noticed.
func (k *Keeper) googleToken(ctx context.Context) (grant, error) {
	found, err := google.FindDefaultCredentials(context.WithValue(ctx, oauth2.HTTPClient, k.client()), "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return grant{}, err
	}
	return bearer(found.TokenSource.Token())
}

func bearer(token *oauth2.Token, err error) (grant, error) {
	switch {
	case err != nil:
		return grant{}, err
	case token.AccessToken == "" || !httpguts.ValidHeaderFieldValue(token.AccessToken):
		return grant{}, failure("the issuer's token cannot go into a header")
	}
	return grant{value: token.AccessToken, expires: token.Expiry}, nil
}
