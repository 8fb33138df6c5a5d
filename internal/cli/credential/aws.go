package credential

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/outrigger-dev/outrigger/config"
)

// awsPresent is all that the module learns of AWS credentials. Envoy signs with them.
const awsPresent = "present"

// awsCredentials follows the standard chain anew each time, so that a replaced profile is noticed.
func (k *Keeper) awsCredentials(ctx context.Context, region string) (grant, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { k.Route(t) })
	settings, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithDefaultRegion(region), awsconfig.WithHTTPClient(client), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return grant{}, err
	}
	found, err := settings.Credentials.Retrieve(ctx)
	if err != nil {
		return grant{}, err
	}
	k.mu.Lock()
	changed := k.aws != found
	k.mu.Unlock()
	if changed && k.AWSFile != "" {
		if err := writeProfile(k.AWSFile, found); err != nil {
			return grant{}, err
		}
	}
	k.mu.Lock()
	k.aws = found
	k.mu.Unlock()
	got := grant{value: awsPresent}
	if found.CanExpire {
		got.expires = found.Expires
	} else if strings.HasPrefix(found.Source, "SharedConfigCredentials") {
		got.recheck = 2 * time.Second
	}
	return got, nil
}

// writeProfile replaces the file by renaming, which is what Envoy watches for.
func writeProfile(path string, c aws.Credentials) error {
	text := fmt.Sprintf("[default]\naws_access_key_id=%s\naws_secret_access_key=%s\n", c.AccessKeyID, c.SecretAccessKey)
	if c.SessionToken != "" {
		text += "aws_session_token=" + c.SessionToken + "\n"
	}
	if err := os.WriteFile(path+".draft", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".draft", path)
}

// Sign signs a request with the present AWS credentials.
func (k *Keeper) Sign(r *http.Request, body []byte, scope config.Signing) error {
	k.mu.Lock()
	credentials := k.aws
	k.mu.Unlock()
	digest := sha256.Sum256(body)
	return v4.NewSigner().SignHTTP(r.Context(), credentials, r, hex.EncodeToString(digest[:]), scope.Service, scope.Region, time.Now())
}
