package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
)

const (
	maxMessage = 2048
	maxCode    = 128
	maxCodes   = 32
)

// errorBody is a provider's error reduced to what the rules look at.
type errorBody struct {
	status        int // the reply's, or the one that an error inside a 200 gives; zero if it gives none
	message, code string
	text          string   // in lower case: the message, and then the upstream's if a gateway passes that on
	codes         []string // in lower case: every code, type and reason

	retryDelay, reset, retryAfter string // waits, as sent
}

// readErrorBody reads an error in any known shape: under "error" or flat, an object or a string, alone or in an array.
func readErrorBody(doc gjson.Result) *errorBody {
	if doc.IsArray() {
		doc = doc.Get("0")
	}
	if nested := doc.Get("error"); doc.IsObject() && Present(nested) {
		if nested.IsObject() || !doc.Get("message").Exists() {
			doc = nested
		}
	}
	e := &errorBody{message: doc.Str}
	Members(doc, e.take)
	e.message = clip(e.message, maxMessage)
	e.text = strings.TrimSpace(strings.ToLower(e.message + "\n" + e.text))
	return e
}

func (e *errorBody) take(key string, value gjson.Result) {
	switch key {
	case "message", "Message", "detail", "msg", "status_msg":
		if e.message == "" {
			e.message = value.String()
		}
	case "code", "status", "type", "status_code", "raw_status_code":
		e.takeCode(key, value.String())
	case "details":
		e.addCode(value.Get("error_code").Str)
		Each(value, e.takeDetail)
	case "metadata":
		e.takeMetadata(value)
	case "base_resp":
		Members(value, e.take)
	case "innererror":
		e.addCode(value.Get("code").Str)
	case "retry_after":
		e.retryAfter = value.String()
	}
}

// takeCode takes a member that holds a name or a status. The code is the best name, and a number is none.
func (e *errorBody) takeCode(key, text string) {
	e.addCode(text)
	if n, numeric := parseNumber(text); numeric {
		if n >= 400 && n < 600 {
			e.status = int(n)
		}
	} else if text != "" && text != "error" && (key == "code" || e.code == "") {
		e.code = clip(text, maxCode)
	}
}

// takeDetail reads one of the details of a google.rpc.Status.
func (e *errorBody) takeDetail(detail gjson.Result) {
	e.addCode(detail.Get("reason").Str)
	if delay := detail.Get("retryDelay").Str; delay != "" {
		e.retryDelay = delay
		e.addCode(retryInfo)
	}
	if Any(detail.Get("violations"), func(v gjson.Result) bool { return strings.Contains(v.Get("quotaId").Str, "PerDay") }) {
		e.addCode(dailyQuota)
	}
}

// takeMetadata reads what a relay adds to its upstream's error.
func (e *errorBody) takeMetadata(metadata gjson.Result) {
	e.addCode(metadata.Get("limit_source").Str)
	e.text = clip(metadata.Get("raw").String(), maxMessage)
	e.reset = metadata.Get("headers.X-RateLimit-Reset").String()
	if Present(metadata.Get("flagged_input")) {
		e.addCode(flaggedInput)
	}
}

// takePage recognises a CDN's refusal, which is a web page or a line of text.
func (e *errorBody) takePage(h header.List, body string) {
	page := strings.ToLower(h.Get("server") + " " + body[:min(len(body), 4*maxMessage)])
	has := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(page, mark) })
	}
	switch {
	case h.Get("cf-mitigated")+h.Get("x-vercel-mitigated")+h.Get("x-amzn-waf-action") != "",
		e.status == 403 && has("<title>just a moment", "error code: 10", "block access from your country"):
		e.addCode(cdnChallenge)
		e.message = "A CDN in front of the provider refuses the gateway."
	case e.status == 403 && has("<html") && has("cloudflare", "cloudfront", "akamai", "azure-application-gateway"):
		e.addCode(cdnBlock)
		e.message = "A firewall in front of the provider blocked the request."
	}
}

func (e *errorBody) addCode(name string) {
	if name != "" && len(name) <= maxCode && len(e.codes) < maxCodes {
		e.codes = append(e.codes, strings.ToLower(name))
	}
}

func (e *errorBody) matches(rule plan.ErrorRule) bool {
	status := e.status
	if status == 0 && (slices.Contains(e.codes, "invalid_request_error") || slices.Contains(e.codes, "invalid_argument")) {
		status = 400 // it may quote the request
	}
	if rule.Statuses != nil && status != 0 && !slices.Contains(rule.Statuses, status) {
		return false
	}
	return slices.ContainsFunc(e.codes, func(code string) bool { return plan.MatchAny(rule.Codes, code) }) ||
		slices.ContainsFunc(rule.Says, func(pattern string) bool { return opensWith(e.text, pattern) })
}

// opensWith reports whether text starts with a pattern of plan.ErrorRule.Says.
func opensWith(text, pattern string) bool {
	for {
		at := strings.IndexAny(pattern, "*%")
		if at < 0 {
			return strings.HasPrefix(text, pattern)
		}
		rest, found := strings.CutPrefix(text, pattern[:at])
		if !found {
			return false
		}
		wildcard := pattern[at]
		pattern = pattern[at+1:]
		next := " "
		if wildcard == '*' {
			next = pattern[:strings.IndexAny(pattern+"*", "*%")]
		}
		skip := strings.Index(rest, next)
		if skip < 0 {
			return false
		}
		text = rest[skip:]
	}
}

// clip returns a copy of s that is valid UTF-8 and at most limit bytes long.
func clip(s string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), limit)], ""))
}
