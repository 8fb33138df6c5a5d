package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

const (
	maxMessage = 2048
	maxCode    = 128
	maxLabels  = 32
)

// report is a provider's error with its shape taken away.
type report struct {
	status        int // the reply's, or the one that an error inside a 200 gives; zero if it gives none
	message, code string
	text          string   // in lower case: the message, and then the upstream's if a gateway passes that on
	labels        []string // in lower case: every code, type and reason

	retryDelay, reset, retryAfter string // waits, as sent
}

// readReport reads an error in any known shape: under "error" or flat, an object or a string, alone or in an array.
func readReport(doc gjson.Result) *report {
	if doc.IsArray() {
		doc = doc.Get("0")
	}
	if nested := doc.Get("error"); doc.IsObject() && Present(nested) {
		if nested.IsObject() || !doc.Get("message").Exists() {
			doc = nested
		}
	}
	r := &report{message: doc.Str}
	Members(doc, r.take)
	r.message = clip(r.message, maxMessage)
	r.text = strings.TrimSpace(strings.ToLower(r.message + "\n" + r.text))
	return r
}

func (r *report) take(key string, value gjson.Result) {
	switch key {
	case "message", "Message", "detail", "msg", "status_msg":
		if r.message == "" {
			r.message = value.String()
		}
	case "code", "status", "type", "status_code", "raw_status_code":
		r.takeCode(key, value.String())
	case "details":
		r.label(value.Get("error_code").Str)
		Each(value, r.takeGoogleDetail)
	case "metadata":
		r.takeOpenRouterMetadata(value)
	case "base_resp":
		Members(value, r.take)
	case "innererror":
		r.label(value.Get("code").Str)
	case "retry_after":
		r.retryAfter = value.String()
	}
}

// takeCode takes a member that holds a name or a status. The code is the best name, and a number is none.
func (r *report) takeCode(key, text string) {
	r.label(text)
	if n, numeric := parseNumber(text); numeric {
		if n >= 400 && n < 600 {
			r.status = int(n)
		}
	} else if text != "" && text != "error" && (key == "code" || r.code == "") {
		r.code = clip(text, maxCode)
	}
}

func (r *report) takeGoogleDetail(detail gjson.Result) {
	r.label(detail.Get("reason").Str)
	if delay := detail.Get("retryDelay").Str; delay != "" {
		r.retryDelay = delay
		r.label(retryInfo)
	}
	if Any(detail.Get("violations"), func(v gjson.Result) bool { return strings.Contains(v.Get("quotaId").Str, "PerDay") }) {
		r.label(dailyQuota)
	}
}

func (r *report) takeOpenRouterMetadata(metadata gjson.Result) {
	r.label(metadata.Get("limit_source").Str)
	r.text = clip(metadata.Get("raw").String(), maxMessage)
	r.reset = metadata.Get("headers.X-RateLimit-Reset").String()
	if Present(metadata.Get("flagged_input")) {
		r.label(flaggedInput)
	}
}

// takePage labels a CDN's refusal, which is a web page or a line of text.
func (r *report) takePage(h header.List, body string) {
	page := strings.ToLower(h.Get("server") + " " + body[:min(len(body), 4*maxMessage)])
	has := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(page, mark) })
	}
	switch {
	case h.Get("cf-mitigated")+h.Get("x-vercel-mitigated")+h.Get("x-amzn-waf-action") != "",
		r.status == 403 && has("<title>just a moment", "error code: 10", "block access from your country"):
		r.label(cdnChallenge)
		r.message = "A CDN in front of the provider refuses the gateway."
	case r.status == 403 && has("<html") && has("cloudflare", "cloudfront", "akamai", "azure-application-gateway"):
		r.label(cdnBlock)
		r.message = "A firewall in front of the provider blocked the request."
	}
}

func (r *report) label(name string) {
	if name != "" && len(name) <= maxCode && len(r.labels) < maxLabels {
		r.labels = append(r.labels, strings.ToLower(name))
	}
}

func (r *report) hasLabel(pattern string) bool {
	ending, loose := strings.CutPrefix(pattern, "*")
	return slices.ContainsFunc(r.labels, func(label string) bool {
		return label == pattern || loose && strings.HasSuffix(label, ending)
	})
}

// tell is how an error is recognised: by any of the labels or any of the patterns, under one of the statuses.
type tell struct {
	statuses []int    // none: any. An error inside a 200 that gives no status passes.
	labels   []string // in lower case. One that starts with * fits the end of a label.
	says     []string // in lower case. A pattern fits the start of the text, with * for any characters and % for one word.
}

func (t tell) fits(r *report) bool {
	if t.statuses != nil && r.status != 0 && !slices.Contains(t.statuses, r.status) {
		return false
	}
	return slices.ContainsFunc(t.labels, r.hasLabel) ||
		slices.ContainsFunc(t.says, func(pattern string) bool { return opensWith(r.text, pattern) })
}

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
