package store

import "unsafe"

// Records are read and written on every call, so they are stored as their bytes in memory. T must hold no
// pointer, and a change of its layout needs a new version in prefix.

// Append appends the bytes of v to dst.
func Append[T any](dst []byte, v *T) []byte { return append(dst, bytesOf(v, 1)...) }

// Take fills v from the front of data and returns the rest. If data is too short, v is zero and nothing is left.
func Take[T any](data []byte, v *T) []byte {
	raw := bytesOf(v, 1)
	if len(data) < len(raw) {
		clear(raw)
		return nil
	}
	return data[copy(raw, data):]
}

// AppendAll appends the bytes of every item to dst.
func AppendAll[S ~[]T, T any](dst []byte, items S) []byte {
	return append(dst, bytesOf(unsafe.SliceData(items), len(items))...)
}

// TakeAll replaces items with all those in data.
func TakeAll[S ~[]T, T any](data []byte, items *S) {
	*items = (*items)[:0]
	for len(data) > 0 {
		var item T
		data = Take(data, &item)
		*items = append(*items, item)
	}
}

func bytesOf[T any](first *T, count int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(first)), count*int(unsafe.Sizeof(*first)))
}
