package envoy

import (
	"maps"
	"path/filepath"

	"github.com/outrigger-dev/outrigger/config"
)

// Feed is a file that a running Envoy watches. It takes the file anew whenever another is renamed into its place.
type Feed struct {
	File    string // its name in the folder
	Stats   string // the prefix of Envoy's update_success, update_rejected and update_failure counters for it
	message string
}

// The feeds. A listener's update would cut its streams, so the listeners hold nothing that a reload can change.
var (
	ClustersFeed      = Feed{"clusters.json", "cluster_manager.cds.", "envoy.config.cluster.v3.Cluster"}
	CallRoutesFeed    = routesFeed(CallsName)
	AttemptRoutesFeed = routesFeed(AttemptsName)
	FilterFeed        = Feed{"filter.json", "extension_config_discovery.http_filter." + FilterName + ".", "envoy.config.core.v3.TypedExtensionConfig"}
	// ListenerFeed holds the calls listener. Emptying it drains Envoy, while the attempts listener serves on.
	ListenerFeed = Feed{"listener.json", "listener_manager.lds.", "envoy.config.listener.v3.Listener"}
)

func routesFeed(name string) Feed {
	return Feed{name + ".json", "http." + name + ".rds." + name + ".", "envoy.config.route.v3.RouteConfiguration"}
}

// Content returns what the feed's file holds to give Envoy these resources.
func (f Feed) Content(resources ...Object) Object {
	list := make([]Object, len(resources))
	for i, resource := range resources {
		list[i] = typed(f.message, maps.Clone(resource))
	}
	return Object{"resources": list}
}

func (f Feed) source(dir string) Object {
	return Object{"path_config_source": Object{"path": filepath.Join(dir, f.File)}}
}

// Reloadable returns a bootstrap that finds everything else in the feeds in dir, and the listener for ListenerFeed.
// Of the configuration, both hold only its two addresses and its collector.
func Reloadable(c *config.Config, dir string) (bootstrap, listener Object) {
	routes := func(name string) Object {
		return Object{"rds": Object{"route_config_name": name, "config_source": routesFeed(name).source(dir)}}
	}
	filter := Object{"name": FilterName, "config_discovery": Object{"config_source": FilterFeed.source(dir), "type_urls": []string{WasmType}}}
	bootstrap = withResources(Object{"listeners": []Object{AttemptsListener(traceAttempts(c, routes(AttemptsName)), filter), tunnelListener()}})
	maps.Copy(bootstrap, process(c.Admin))
	bootstrap["node"] = Object{"id": FilterName, "cluster": FilterName}
	bootstrap["dynamic_resources"] = Object{"cds_config": ClustersFeed.source(dir), "lds_config": ListenerFeed.source(dir)}
	return bootstrap, CallsListener(c.Listen, traceCalls(c, routes(CallsName)))
}
