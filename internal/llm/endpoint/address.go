package endpoint

import (
	"cmp"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
)

const (
	azureRoot   = "/openai"
	deployments = "/deployments/"
)

// address is a client's path, cut where providers differ.
type address struct {
	path, query string // as sent

	version string // such as /v1, if the client's base has one
	rest    string // what follows the base
	model   string // as sent: an Azure deployment, or what follows rest
	call    string // what follows that model, such as :generateContent
	owned   string // a model that one account has tuned or deployed, such as tunedModels/x; it stays in rest

	openAI   bool // the base says "openai"
	deployed bool // Azure's classic API serves it under a deployment
}

// split takes the client's base off its path: up to the first version, or Azure's classic prefix, or nothing.
func split(target string) address {
	var a address
	a.path, a.query, _ = strings.Cut(target, "?")
	var before string
	before, a.version, a.rest = cutVersion(a.path)
	if strings.HasPrefix(a.path, azureRoot+deployments) { // a deployment may be called v1
		a.version, a.rest = "", a.path
	}
	a.openAI = strings.HasSuffix(before, azureRoot)
	if !strings.HasPrefix(a.rest, azureRoot+"/") {
		return a
	}
	a.openAI, a.rest = true, a.rest[len(azureRoot):]
	if named, ok := strings.CutPrefix(a.rest, deployments); ok {
		if slash := strings.IndexByte(named, '/'); slash > 0 {
			a.model, a.rest = named[:slash], named[slash:]
		}
	}
	return a
}

// cutVersion cuts a path around its first segment like /v1 or /v1beta. With none, all of it is after.
func cutVersion(path string) (before, version, after string) {
	for start := 0; start < len(path); {
		end := len(path)
		if slash := strings.IndexByte(path[start+1:], '/'); slash >= 0 {
			end = start + 1 + slash
		}
		if isVersion(path[start:end]) {
			return path[:start], path[start:end], path[end:]
		}
		start = end
	}
	return "", "", path
}

func isVersion(segment string) bool {
	number, ok := strings.CutPrefix(segment, "/v")
	stage := strings.TrimLeft(number, "0123456789")
	return ok && len(stage) < len(number) && (stage == "" || strings.HasPrefix(stage, "beta") || strings.HasPrefix(stage, "alpha"))
}

// trimVersion takes off a base's last segment if that is a version.
func trimVersion(base string) (root, version string) {
	if slash := strings.LastIndexByte(base, '/'); slash >= 0 && isVersion(base[slash:]) {
		return base[:slash], base[slash:]
	}
	return base, ""
}

// PathOn returns the path and query of this endpoint on a provider of the same API.
// A model that is not empty takes the place of the one in the client's path; a deployment in the base stays.
// The client's ?key= is removed unless keepKey.
func (e Endpoint) PathOn(base plan.Base, model string, keepKey bool) string {
	var path string
	switch {
	case (!e.known || e.owned != "") && e.model == "" && e.isUnder(base.Path):
		path = e.path
	case e.API == plan.OpenAI:
		path = e.onOpenAI(base, model)
	default:
		path = e.onVersioned(base.Path, model)
	}
	if query := mergeQuery(e.query, base.Query, keepKey); query != "" {
		return path + "?" + query
	}
	return path
}

// isUnder reports whether the client used this very base, as it does in a mesh.
func (a *address) isUnder(base string) bool {
	below, ok := strings.CutPrefix(a.path, base)
	return ok && base != "" && strings.HasPrefix(below, "/")
}

// tail is the path below the base.
func (a *address) tail(model string) string {
	if a.call == "" {
		return a.rest
	}
	return a.rest + a.modelOr(model) + a.call
}

// modelOr returns the given model as a path segment, or else the client's.
func (a *address) modelOr(model string) string {
	return cmp.Or(escape(strings.TrimPrefix(model, "models/")), a.model)
}

// onOpenAI is for bases that include their version.
func (a *address) onOpenAI(base plan.Base, model string) string {
	if a.version == "" && (a.call != "" || strings.HasPrefix(a.rest, "/api/")) { // Bedrock's and Ollama's own APIs
		root, _ := trimVersion(base.Path)
		return strings.TrimSuffix(root, azureRoot) + a.tail(model)
	}
	root, deployment, classic := a.azureBase(base)
	if !classic {
		return base.Path + a.tail(model)
	}
	deployment = cmp.Or(deployment, a.modelOr(model))
	if deployment != "" && (a.deployed || a.model != "") {
		return root + deployments + deployment + a.rest
	}
	return root + a.rest
}

// azureBase reports whether base is Azure's classic API, and returns it up to /openai with any deployment that it names.
// A bare host is Azure's if either side gives an api-version.
func (a *address) azureBase(base plan.Base) (root, deployment string, ok bool) {
	if root, deployment, ok = strings.Cut(base.Path, azureRoot+deployments); ok {
		return root + azureRoot, deployment, true
	}
	dated := hasParam(base.Query, "api-version") || a.openAI && a.version == "" && hasParam(a.query, "api-version")
	if base.Path == "" {
		return azureRoot, "", dated
	}
	_, version, _ := cutVersion(base.Path)
	return base.Path, "", version == "" && strings.HasSuffix(base.Path, azureRoot) && (dated || a.model != "")
}

// onVersioned is for Anthropic and Google, whose SDKs add the version to the base.
func (e *Endpoint) onVersioned(base, model string) string {
	if e.call != "" && strings.Contains(base, "/projects/") { // Vertex
		if !strings.Contains(base, "/publishers/") {
			base += "/publishers/google"
		}
		return base + "/models/" + e.modelOr(model) + e.call
	}
	root, version := trimVersion(base)
	if strings.HasPrefix(e.path, "/upload/") {
		root += "/upload"
	}
	usual := "/v1"
	if e.API == plan.Gemini {
		usual = "/v1beta"
	}
	return root + cmp.Or(version, e.version, usual) + e.tail(model)
}
