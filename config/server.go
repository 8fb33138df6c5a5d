package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
)

var (
	schemePorts = map[string]uint16{"http": 80, "https": 443, "redis": 6379, "rediss": 6379}
	hostName    = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]*[a-z_][a-z0-9_-]*\.?$`)
)

// parseURL reads a URL whose scheme is plain, or plain and an s for TLS. Its errors never repeat the URL,
// which may hold a password.
func parseURL(text, plain string) (*url.URL, Server, error) {
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "${"):
		return nil, Server{}, errors.New("variables are not expanded here; write the URL out")
	case !strings.Contains(text, "://") || err == nil && u.Scheme != plain && u.Scheme != plain+"s":
		return nil, Server{}, fmt.Errorf("must start with %[1]ss:// or %[1]s://", plain)
	case err != nil || u.Fragment != "" || strings.Contains(text, " "):
		return nil, Server{}, fmt.Errorf("is not a URL; write it as %ss://host:port/path, with no spaces and no #", plain)
	}
	server := Server{Host: strings.ToLower(u.Hostname()), Port: schemePorts[u.Scheme], TLS: u.Scheme != plain}
	if ip, err := netip.ParseAddr(server.Host); err == nil && ip.Zone() == "" {
		server.Host = ip.String()
	} else if !hostName.MatchString(server.Host) || len(server.Host) >= maxName {
		return nil, Server{}, errors.New("has no valid host; give a DNS name in ASCII or an IP address")
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return nil, Server{}, errors.New("has a port that is not from 1 to 65535")
		}
		server.Port = uint16(port)
	}
	return u, server, nil
}

// trust makes a server trust the ca_file of the map v, if that names one.
func (f *file) trust(v value, server *Server, caFile string) {
	if caFile == "" {
		return
	}
	at := v.at("ca_file")
	switch path, err := f.absolute(caFile); {
	case err != nil:
		at.fail("cannot be found (%v); give an absolute path", err)
	case !server.TLS:
		at.fail("has no effect, since the url does not use TLS; change the url's scheme, or remove it")
	default:
		server.CAFile = path
		f.caFiles = append(f.caFiles, mention{name: path, at: at.place()})
	}
}

// absolute resolves a path that the file names. A relative one starts at the file's folder.
func (f *file) absolute(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(f.Name), path)
	}
	return filepath.Abs(path)
}

func caFileField(path *string) field {
	return field{"ca_file", "The certificates to trust in place of the system's, in PEM form. A relative path starts at this file.", line(path, maxText)}
}

func (f *file) redis() shape {
	var (
		location, caFile string
		redis            plan.Redis
	)
	return object(append([]field{
		{"url", "redis://[user@]host[:port][/database], or rediss:// for TLS.", line(&location, maxText)},
		caFileField(&caFile),
	}, f.secretFields("password", "the password", &redis.Password, false)...)...).requiring("url").check(func(v value) {
		server, err := parseRedisURL(location, &redis)
		if err != nil {
			v.at("url").fail("%v", err)
			return
		}
		f.trust(v, &server, caFile)
		redis.Cluster = server.cluster("redis")
		f.Redis, f.Plan.Redis = &server, &redis
	})
}

// parseRedisURL returns the server that a URL names, and notes its user and database.
func parseRedisURL(location string, redis *plan.Redis) (Server, error) {
	if location == "" {
		return Server{}, errors.New("needs a url, such as redis://127.0.0.1:6379")
	}
	u, server, err := parseURL(location, "redis")
	if err != nil {
		return Server{}, err
	}
	_, hasPassword := u.User.Password()
	database, err := strconv.ParseUint("0"+strings.Trim(u.Path, "/"), 10, 16)
	redis.User, redis.Database = u.User.Username(), int(database)
	switch {
	case hasPassword:
		return Server{}, errors.New("holds a password, and those are never in the file; name its variable in password_env")
	case redis.User != "" && redis.Password == "":
		return Server{}, errors.New("names a user, who needs a password; name its variable in password_env")
	case err != nil || u.RawQuery != "":
		return Server{}, errors.New("may end only in the number of a database, as in redis://host:6379/2")
	}
	return server, nil
}
