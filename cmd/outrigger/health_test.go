package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHealthFollowsHealthz(t *testing.T) {
	for status, want := range map[int]string{200: "<nil>", 503: `answered 503: "no value in KEY"`} {
		gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no value in KEY", status)
		}))
		cmd := rootCommand()
		cmd.SetOut(io.Discard)
		cmd.SetArgs([]string{"health", gateway.Listener.Addr().String()})
		if got := fmt.Sprint(cmd.Execute()); !strings.HasSuffix(got, want) {
			t.Errorf("after a %d: got %s, want %s", status, got, want)
		}
		gateway.Close()
		if cmd.Execute() == nil {
			t.Error("a closed port counts as healthy")
		}
	}
}
