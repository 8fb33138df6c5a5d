// Package redis speaks as much of Redis's protocol as the fleet's sync needs.
package redis

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
)

// Append appends a command. Each argument is sent with its length, so no text can become a command of its own.
func Append(dst []byte, args ...string) []byte {
	dst = appendLength(dst, '*', len(args))
	for _, arg := range args {
		dst = append(append(appendLength(dst, '$', len(arg)), arg...), "\r\n"...)
	}
	return dst
}

func appendLength(dst []byte, kind byte, length int) []byte {
	return append(strconv.AppendInt(append(dst, kind), int64(length), 10), "\r\n"...)
}

// ErrMalformed is the error for bytes that are cut short or are no reply that Read knows.
var ErrMalformed = errors.New("the reply is cut short, or does not come from Redis")

// Read returns the first reply in data and the bytes after it. It knows strings, integers and errors; Redis's
// error is returned as one.
func Read(data []byte) (reply string, rest []byte, err error) {
	line, rest, whole := bytes.Cut(data, []byte("\r\n"))
	if !whole || len(line) == 0 {
		return "", nil, ErrMalformed
	}
	switch kind, text := line[0], string(line[1:]); kind {
	case '+', ':':
		return text, rest, nil
	case '-':
		return "", rest, errors.New(text)
	case '$':
		if n, err := strconv.Atoi(text); err == nil && n >= 0 && n <= len(rest)-2 && string(rest[n:n+2]) == "\r\n" {
			return string(rest[:n]), rest[n+2:], nil
		}
	}
	return "", nil, ErrMalformed
}

// NodesSuffix is added to the name of the configured server's Envoy cluster, to name the one that reaches any node of a
// Redis Cluster by its address.
const NodesSuffix = "_nodes"

// MovedTo returns the host and port that a Redis Cluster's MOVED error redirects to, or "" for any other error.
func MovedTo(err error) string {
	const hostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.-_:"
	if err == nil {
		return ""
	}
	words := strings.Fields(err.Error())
	if len(words) != 3 || words[0] != "MOVED" {
		return ""
	}
	address := strings.ToLower(words[2])
	colon := strings.LastIndexByte(address, ':')
	if colon < 1 || strings.Trim(address, hostCharacters) != "" {
		return ""
	}
	if host := address[:colon]; strings.Contains(host, ":") { // Redis writes IPv6 without brackets
		return "[" + host + "]" + address[colon:]
	}
	return address
}
