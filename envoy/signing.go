package envoy

import "github.com/outrigger-dev/outrigger/config"

// signingFilters sign each attempt as it leaves, after the filter has made its last change. With no file of
// credentials, Envoy follows its own AWS chain.
func signingFilters(signing config.Signing, credentials string) []Object {
	var unsigned []Object // whatever a hop on the way may change
	for _, name := range []string{"connection", "keep-alive", "proxy-connection", "te", "expect", "transfer-encoding", "user-agent", "x-request-id", "traceparent", "tracestate"} {
		unsigned = append(unsigned, Object{"exact": name})
	}
	signer := Object{
		"service_name": signing.Service, "region": signing.Region,
		"match_excluded_headers": append(unsigned, Object{"prefix": "x-envoy-"}, Object{"prefix": "x-forwarded-"}),
	}
	if credentials != "" {
		signer["credential_provider"] = Object{
			"custom_credential_provider_chain": true,
			"credentials_file_provider":        Object{"credentials_data_source": watchedFile(credentials), "profile": "default"},
		}
	}
	return []Object{
		extension("envoy.filters.http.aws_request_signing", "filters.http.aws_request_signing.v3.AwsRequestSigning", signer),
		extension("envoy.filters.http.upstream_codec", "filters.http.upstream_codec.v3.UpstreamCodec", Object{}),
	}
}
