package request

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"mime/multipart"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/outrigger-dev/outrigger/config/plan"
)

func TestDecompress(t *testing.T) {
	plain := bytes.Repeat([]byte("some words "), 50_000)
	var packed bytes.Buffer
	bare, _ := flate.NewWriter(&packed, 1)
	zstandard, _ := zstd.NewWriter(&packed)
	for encoding, w := range map[string]io.WriteCloser{
		"gzip": gzip.NewWriter(&packed), "deflate": zlib.NewWriter(&packed), "Deflate": bare, "zstd": zstandard,
	} {
		packed.Reset()
		if _, err := w.Write(plain); err != nil || w.Close() != nil {
			t.Fatal(encoding, err)
		}
		body, size := packed.Bytes(), int64(len(plain))
		if got, err := Decompress(encoding, body, size); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s: %d bytes, %v", encoding, len(got), err)
		}
		if _, err := Decompress(encoding, body, size-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, past the limit: %v", encoding, err)
		}
		if _, err := Decompress(encoding, body[:len(body)/2], size); err == nil || errors.Is(err, ErrTooLarge) {
			t.Errorf("%s, cut: %v", encoding, err)
		}
	}
	if _, err := Decompress("br", nil, 1); !errors.Is(err, ErrEncoding) {
		t.Errorf("an unknown coding: %v", err)
	}
}

func TestReadForm(t *testing.T) {
	sound := strings.Repeat("\r\ncontent-disposition: form-data; name=\"model\"\r\n\r\nfalse\r\n--", 1000)
	form := func(model string) (string, []byte) {
		var body bytes.Buffer
		w := multipart.NewWriter(&body)
		_ = w.SetBoundary("a=b")
		file, _ := w.CreateFormFile("file", "a.wav")
		_, _ = io.WriteString(file, sound)
		if err := errors.Join(w.WriteField("model", model), w.WriteField("stream", "true"), w.Close()); err != nil {
			t.Fatal(err)
		}
		return w.FormDataContentType(), body.Bytes()
	}
	contentType, body := form("ears")
	s, err := ReadForm(contentType, body)
	if err != nil || s.Model != "ears" || !s.Stream || s.Load(plan.Counting{}, 0).Input > 100 {
		t.Fatalf("got %+v, %v", s, err)
	}
	pieces, replaces := s.SetModel(nil, "other").Apply(body)
	if _, want := form("other"); !bytes.Equal(append(slices.Concat(pieces...), body[replaces:]...), want) {
		t.Error("the edit changed more than the model")
	}
	for cut := len(body) - 200; cut < len(body); cut++ {
		if s, err := ReadForm(contentType, body[:cut]); err != nil || s.Model != "" && s.Model != "ears" {
			t.Errorf("cut at %d: %q, %v", cut, s.Model, err)
		}
	}
	if _, err := ReadForm("multipart/form-data", body); !errors.Is(err, ErrBoundary) {
		t.Errorf("no boundary: %v", err)
	}
}

func TestOwnTier(t *testing.T) {
	for body, want := range map[string]bool{
		`{"speed":"fast"}`: true, `{"service_tier":"flex"}`: true, `{"service_tier":"auto"}`: false, `{"speed":1.5}`: false,
	} {
		if s, _ := Read([]byte(body)); s.OwnTier() != want {
			t.Errorf("%s: got %v", body, !want)
		}
	}
}
