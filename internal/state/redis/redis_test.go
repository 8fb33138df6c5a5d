package redis

import (
	"errors"
	"strings"
	"testing"
)

func TestAnArgumentStaysText(t *testing.T) {
	got := string(Append(nil, "AUTH", "x\r\nFLUSHALL", ""))
	if want := "*3\r\n$4\r\nAUTH\r\n$11\r\nx\r\nFLUSHALL\r\n$0\r\n\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRead(t *testing.T) {
	for _, test := range []struct{ data, reply, rest, err string }{
		{data: "+OK\r\n:1\r\n", reply: "OK", rest: ":1\r\n"},
		{data: ":42\r\n", reply: "42"},
		{data: "$4\r\na\r\nb\r\n+OK\r\n", reply: "a\r\nb", rest: "+OK\r\n"},
		{data: "$0\r\n\r\n"},
		{data: "-WRONGPASS no\r\n", err: "WRONGPASS no"},
	} {
		reply, rest, err := Read([]byte(test.data))
		if reply != test.reply || string(rest) != test.rest || (err == nil) != (test.err == "") || (err != nil && err.Error() != test.err) {
			t.Errorf("Read(%q) = %q, %q, %v", test.data, reply, rest, err)
		}
	}
	for _, data := range []string{"", "+OK", "\r\n", "$-1\r\n", "$5\r\nabc\r\n", "$1\r\nabc", "$9223372036854775807\r\n", "*1\r\n:1\r\n", "HTTP/1.1 400\r\n"} {
		if _, _, err := Read([]byte(data)); !errors.Is(err, ErrMalformed) {
			t.Errorf("Read(%q) gave %v, want ErrMalformed", data, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"+OK\r\n", "$3\r\nabc\r\n", "-ERR x\r\n", "$-1\r\n", "$99999999999999999999\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		if reply, rest, err := Read([]byte(data)); err == nil && (!strings.Contains(data, reply) || len(rest) >= len(data)) {
			t.Errorf("Read(%q) = %q, %q", data, reply, rest)
		}
		bulk := strings.TrimPrefix(string(Append(nil, data)), "*1\r\n")
		if reply, rest, err := Read([]byte(bulk)); reply != data || len(rest) > 0 || err != nil {
			t.Errorf("%q came back as %q, %q, %v", data, reply, rest, err)
		}
	})
}

func TestMovedTo(t *testing.T) {
	for text, want := range map[string]string{
		"MOVED 3999 10.0.0.7:6381":          "10.0.0.7:6381",
		"MOVED 3999 Node-2.cache.test:6379": "node-2.cache.test:6379",
		"MOVED 3999 fd00::7:6381":           "[fd00::7]:6381",
		"MOVED 3999 :6381":                  "",
		"MOVED 3999 ?:6381":                 "",
		"MOVED 3999 a/b\x00c:6381":          "",
		"MOVED 3999":                        "",
		"ASK 3999 10.0.0.7:6381":            "",
	} {
		if got := MovedTo(errors.New(text)); got != want {
			t.Errorf("%q redirects to %q, want %q", text, got, want)
		}
	}
}
