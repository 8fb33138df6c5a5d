package harness

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// CheckSignature signs a request again with the AWS SDK's signer, as Bedrock in that region would, and compares.
func CheckSignature(hit fake.Hit, credentials aws.Credentials, region string) error {
	got := hit.Header.Get("Authorization")
	_, names, _ := strings.Cut(got, "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	at, err := time.Parse("20060102T150405Z", hit.Header.Get("X-Amz-Date"))
	if err != nil || hit.Header.Get("X-Api-Key") != "" {
		return errors.New("the request has no signature, or a key beside it")
	}
	again := Must(http.NewRequest(hit.Method, "http://"+hit.Host+hit.Path+"?"+hit.Query, nil)) //nolint:noctx // it is never sent
	for name := range strings.SplitSeq(names, ";") {
		if again.Header[name] = hit.Header.Values(name); name == "content-length" {
			again.ContentLength = int64(len(hit.Body))
		}
	}
	for _, added := range []string{"host", "x-amz-date", "x-amz-security-token", "content-length"} { // by the signer
		delete(again.Header, added)
	}
	digest := sha256.Sum256(hit.Body)
	if err := v4.NewSigner().SignHTTP(again.Context(), credentials, again, hex.EncodeToString(digest[:]), "bedrock", region, at); err != nil {
		return err
	}
	if want := again.Header.Get("Authorization"); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(want, " ", "") {
		return fmt.Errorf("the signature is %s, not %s", got, want)
	}
	return nil
}
