//go:build wasip1

package main

import "unsafe"

// What the SDK does not offer, or not cheaply enough.

// setBufferBytes can replace the start of a buffer. The SDK replaces only the whole.
//
//go:wasmimport env proxy_set_buffer_bytes
//go:noescape
func setBufferBytes(buffer, start, size uint32, data *byte, dataSize uint32) uint32

// The SDK's forms of these two allocate a place for each result.
//
//go:wasmimport env proxy_get_buffer_bytes
func getBufferBytes(buffer, start, size uint32, data unsafe.Pointer, dataSize *uint32) uint32

//go:wasmimport env proxy_get_shared_data
func getSharedData(key string, data unsafe.Pointer, dataSize, version *uint32) uint32

//go:wasmimport env proxy_close_stream
func closeStream(stream uint32) uint32

// clockTimeGet reads one clock. time.Now reads two, and counts its monotonic one from this VM's start.
//
//go:wasmimport wasi_snapshot_preview1 clock_time_get
//go:noescape
func clockTimeGet(id uint32, precision uint64, nanos *uint64) uint32

// maxLent is the largest buffer that is kept for reuse.
const maxLent = 2 << 20

// lender is a buffer that Envoy can be made to write into, so that reading a body neither allocates nor clears memory.
type lender struct{ buffer []byte }

// handover is where Envoy finds memory for a result, and says what it wrote there. It cannot be on the stack, which may
// move when Envoy calls malloc.
type handover struct {
	offered       []byte
	data          *byte
	size, version uint32
}

var result handover

// offer makes the buffer the answer to Envoy's next request for up to size bytes.
func (l *lender) offer(size int) {
	if size > len(l.buffer) && size <= maxLent {
		l.buffer = make([]byte, min(maxLent, max(2*size, 16<<10)))
	}
	result.offered = l.buffer
}

// take ends the offer, and returns what Envoy handed over: nothing, if the call failed.
func (h *handover) take() (data []byte, version uint32) {
	data, version = unsafe.Slice(h.data, h.size), h.version
	*h = handover{}
	return data, version
}

// malloc is where Envoy gets the memory for what it hands over. It prefers this name to the SDK's.
//
//go:wasmexport malloc
func malloc(size uint32) *byte { //nolint:unused // Envoy calls it
	if int(size) < len(result.offered) {
		return &result.offered[0]
	}
	return &make([]byte, max(1, size))[0]
}
