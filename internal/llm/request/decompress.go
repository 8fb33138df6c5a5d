package request

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/outrigger-dev/outrigger/internal/core/task"
)

// Why a body cannot be decompressed, besides corruption.
var (
	ErrTooLarge = errors.New("the request is too large once it is decompressed")
	ErrEncoding = errors.New("the request's content-encoding is not gzip, deflate or zstd")
)

// zstdWindow is the largest window that HTTP allows a zstd stream (RFC 9659).
const zstdWindow = 8 << 20

// Decompress undoes a content-encoding. It stops at limit bytes of output.
func Decompress(encoding string, body []byte, limit int64) ([]byte, error) {
	var (
		reader io.Reader
		plain  []byte
		err    error
	)
	switch encoding = strings.ToLower(strings.TrimSpace(encoding)); encoding {
	case "gzip", "x-gzip":
		reader, err = gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		if reader, err = zlib.NewReader(bytes.NewReader(body)); err != nil { // some clients leave out zlib's wrapper
			reader, err = flate.NewReader(bytes.NewReader(body)), nil
		}
	case "zstd": // with a concurrency of 1 it starts no goroutine, and needs no Close
		reader, err = zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxWindow(uint64(max(limit, zstdWindow))))
	default:
		return nil, ErrEncoding
	}
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(slicedReader{reader}, limit+1))
	}
	switch {
	case int64(len(plain)) > limit, errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, ErrTooLarge
	case err != nil:
		return nil, fmt.Errorf("the request is not valid %s: %w", encoding, err)
	}
	return plain, nil
}

// slicedReader reads a little at a time, with a checkpoint after each read.
type slicedReader struct{ io.Reader }

func (r slicedReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into[:min(len(into), 64<<10)])
	task.Checkpoint(n)
	return n, err
}
