package llm

// Loose returns f for calls whose streams have events of their own, such as images and speech.
// Any event but an error is a token, and the stream may close after any.
func Loose(f Format) Format { return loose{f} }

// Opaque is Loose, and also takes every 200 at its word. It is for calls that read or change a stored thing:
// their 200 may be empty, or describe a job that failed.
func Opaque(f Format) Format { return opaque{loose{f}} }

type (
	loose  struct{ Format }
	opaque struct{ loose }
)

func (l loose) ReadEvent(name, data string, started bool) Signal {
	signal := l.Format.ReadEvent(name, data, started)
	if signal.KeepAlive || signal.Fault != (Fault{}) {
		return signal
	}
	return Signal{Token: true, Stopped: ^Choices(0), Complete: true, Usage: signal.Usage}
}
