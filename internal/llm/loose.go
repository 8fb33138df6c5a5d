package llm

// expectation is what a 200 must hold to be a success. Each asks more than the one before.
type expectation uint8

const (
	anything   expectation = iota
	noError                // any bytes but an error or a web page
	document               // whole JSON
	generation             // whole JSON with an answer in it
)

// Data returns f for calls that answer with JSON of any shape, such as embeddings and counts.
func Data(f Format) Format { return relaxed{f, document} }

// Loose returns f for calls whose replies and streams have forms of their own, such as images and speech.
// Any event but an error is a token, and the stream may close after any.
func Loose(f Format) Format { return relaxed{f, noError} }

// Opaque is Loose, and also takes every 200 at its word. It is for calls that read or change a stored thing:
// their 200 may be empty, or describe a job that failed.
func Opaque(f Format) Format { return relaxed{f, anything} }

type relaxed struct {
	Format
	expects expectation
}

func expected(f Format) expectation {
	if r, ok := f.(relaxed); ok {
		return r.expects
	}
	return generation
}

func (r relaxed) ReadEvent(name, data string, started bool) Signal {
	signal := r.Format.ReadEvent(name, data, started)
	if signal.KeepAlive || signal.Fault != (Fault{}) {
		return signal
	}
	return Signal{Token: true, Stopped: ^Choices(0), Complete: true, Usage: signal.Usage}
}
