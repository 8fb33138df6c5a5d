package endpoint

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// The fixed parts of plan.Deployments.
const (
	deploymentsRoot = "/openai"
	deployments     = "/deployments/"
)

// address is a client's path, cut where providers differ.
type address struct {
	path, query string // as sent

	version string // such as /v1, if the client's base has one
	rest    string // what follows the base
	model   string // as sent: a deployment, or what follows rest
	call    string // what follows that model, such as :generateContent

	known    bool // the registry has the path
	rooted   bool // it starts with deploymentsRoot, and has no version
	deployed bool // it has the flag llm.Deployed
}

// split takes the client's base off its path: up to the first version, or up to a deployment, or nothing.
func split(target string) address {
	var a address
	a.path, a.query, _ = strings.Cut(target, "?")
	a.version, a.rest = cutVersion(a.path)
	if strings.HasPrefix(a.path, deploymentsRoot+deployments) { // a deployment may be called v1
		a.version, a.rest = "", a.path
	}
	if !strings.HasPrefix(a.rest, deploymentsRoot+"/") {
		return a
	}
	a.rooted, a.rest = a.version == "", a.rest[len(deploymentsRoot):]
	if named, ok := strings.CutPrefix(a.rest, deployments); ok {
		if slash := strings.IndexByte(named, '/'); slash > 0 {
			a.model, a.rest = named[:slash], named[slash:]
		}
	}
	return a
}

// match reports whether the address is the entry's, and if so cuts it as the entry shows. A path that merely ends
// like a known one does not match, unless what comes before is surely a base.
func (a *address) match(e *entry, bases []string) bool {
	before, ok := strings.CutSuffix(a.path, e.call)
	switch {
	case !ok:
		return false
	case e.parent != "":
		named := strings.TrimSuffix(a.rest, e.call)
		at := strings.LastIndexByte(named, '/') + 1
		if at == len(named) || named[:at] != e.parent && (!e.has(llm.InProject) || !strings.HasSuffix(named[:at], e.parent)) {
			return false
		}
		if e.Models != "" && !plan.Match(e.Models, named[at:]) {
			return false
		}
		a.rest, a.model, a.call = named[:at], named[at:], e.call
	case a.rest == e.call:
	case strings.HasSuffix(before, "/v1") || strings.HasSuffix(before, "/endpoints/openapi") || slices.Contains(bases, before):
		_, a.version = trimVersion(before)
		a.rest = e.call
	default:
		return false
	}
	a.known, a.deployed = true, e.has(llm.Deployed)
	return true
}

// cutVersion returns a path's first segment like /v1 or /v1beta, and what follows. With none, all of it follows.
func cutVersion(path string) (version, after string) {
	start := 0
	for segment := range strings.SplitSeq(path, "/") {
		end := start + len(segment)
		if start > 0 && isVersion(path[start-1:end]) {
			return path[start-1 : end], path[end:]
		}
		start = end + 1
	}
	return "", path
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
	if e.OwnModel {
		model = ""
	}
	path := e.pathOn(base, cmp.Or(url.PathEscape(strings.TrimPrefix(model, "models/")), e.model))
	version, _ := cutVersion(path)
	return withQuery(path, mergeQuery(e.query, base.Query, keepKey, version == "" || strings.Contains(path, deploymentsRoot+deployments)))
}

func (e *Endpoint) pathOn(base plan.Base, model string) string {
	tail := e.rest
	if e.call != "" {
		tail += model + e.call
	}
	root, version := trimVersion(base.Path)
	switch {
	case (!e.known && e.model == "" || e.OwnModel) && base.Path != "" && strings.HasPrefix(e.path, base.Path+"/"):
		return e.path // the client used this very base, as it does in a mesh
	case base.Layout == plan.Publisher && e.OwnModel:
		return base.Path + "/" + e.Model[:strings.IndexByte(e.Model, '/')+1] + model + e.call
	case base.Layout == plan.Publisher && e.call != "":
		return publisherPath(base) + "/models/" + model + e.call
	case base.Layout == plan.Publisher || base.Layout == plan.Versioned:
		if strings.HasPrefix(e.path, "/upload/") {
			root += "/upload"
		}
		return root + cmp.Or(version, e.version, base.Version) + tail
	case e.version == "" && (e.call != "" || strings.HasPrefix(e.rest, "/api/")): // a server's native API is at its root
		return strings.TrimSuffix(root, deploymentsRoot) + tail
	case base.Layout == plan.Deployments:
		return e.onDeployments(base, model)
	}
	return base.Path + tail
}

// onDeployments goes through a deployment if the base names one, or if either side gives an api-version.
func (a *address) onDeployments(base plan.Base, model string) string {
	root, deployment, named := strings.Cut(base.Path, deployments)
	dated := hasParam(base.Query, "api-version") || a.rooted && hasParam(a.query, "api-version")
	if !named && !dated && (a.model == "" || root == "") {
		return base.Path + a.rest
	}
	root, deployment = cmp.Or(root, deploymentsRoot), cmp.Or(deployment, model)
	if deployment != "" && (a.deployed || a.model != "") {
		return root + deployments + deployment + a.rest
	}
	return root + a.rest
}
