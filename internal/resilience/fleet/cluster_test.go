package fleet

import (
	"slices"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// cluster is a Host whose servers give fixed replies, by cluster and authority. Any other is down.
type cluster struct {
	Host
	replies map[string]string
	asked   []string
}

func (c *cluster) Post(name, authority string, _ []byte, done func([]byte)) {
	c.asked = append(c.asked, authority)
	if reply, up := c.replies[name+" "+authority]; up {
		done([]byte(reply + "\r\n"))
	} else {
		done(nil)
	}
}

func TestASyncFindsTheNodeThatHasTheSlot(t *testing.T) {
	const seed, a, b = "r redis", "r_nodes a:1", "r_nodes b:1"
	c := &cluster{}
	s := &Syncer{host: c, redis: &plan.Redis{Cluster: "r"}}
	for _, step := range []struct {
		name    string
		replies map[string]string
		asked   []string
		ok      bool
	}{
		{"a redirect", map[string]string{seed: "-MOVED 1 a:1", a: "+OK"}, []string{"redis", "a:1"}, true},
		{"the configured server is lost", map[string]string{a: "+OK"}, []string{"a:1"}, true},
		{"the node fails once", nil, []string{"a:1"}, false},
		{"the configured server is still lost", map[string]string{a: "+OK"}, []string{"redis"}, false},
		{"back to the node", map[string]string{a: "+OK"}, []string{"a:1"}, true},
		{"the node is lost", map[string]string{seed: "-MOVED 1 b:1", b: "+OK"}, []string{"a:1"}, false},
		{"its replica has taken over", map[string]string{seed: "-MOVED 1 b:1", b: "+OK"}, []string{"redis", "b:1"}, true},
		{"two nodes point at each other", map[string]string{a: "-MOVED 1 b:1", b: "-MOVED 1 a:1"}, []string{"b:1", "a:1"}, false},
	} {
		c.replies, c.asked = step.replies, nil
		ok := false
		s.call(nil, 1, true, func(_ string, err error) { ok = err == nil })
		if ok != step.ok || !slices.Equal(c.asked, step.asked) {
			t.Fatalf("%s: asked %q, and success is %v; want %q and %v", step.name, c.asked, ok, step.asked, step.ok)
		}
	}
}
