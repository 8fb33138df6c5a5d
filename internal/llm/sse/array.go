package sse

// Array writes the data of events as the elements of one JSON array. The zero value is ready to use.
type Array struct {
	opened, filled, closed bool
}

// Write appends whole events to dst. One with no data is a keep-alive, and becomes white space. Complete says that the
// answer ends with them. Only that closes the array, so a broken stream is never valid JSON.
func (a *Array) Write(dst, events []byte, complete bool) []byte {
	if a.closed {
		return dst
	}
	if !a.opened {
		dst, a.opened = append(dst, '['), true
	}
	var r Reader
	r.Feed(events)
	for ev, ok := r.Next(); ok; ev, ok = r.Next() {
		if len(ev.Data) > 0 && a.filled {
			dst = append(dst, ',')
		}
		dst, a.filled = append(append(dst, ev.Data...), '\n'), a.filled || len(ev.Data) > 0
	}
	if a.closed = complete; complete {
		dst = append(dst, ']')
	}
	return dst
}
