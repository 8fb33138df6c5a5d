package llm

import "github.com/outrigger-dev/outrigger/config/plan"

// Spec is the part of a Protocol that is plain data.
type Spec struct {
	API      plan.API
	Paths    []Path
	UsageKey string      // the member of a reply that holds usage
	CapPath  []string    // the keys that lead to a request's output cap
	Format   plan.Format // its name in a provider's speaks, where its API has several
	// StoresReplies says that the provider keeps a reply unless told not to, and a later request may refer to its id.
	StoresReplies bool
	// HTTPFallbackClient is part of the name of a client that uses HTTP when its WebSocket is refused.
	HTTPFallbackClient string
	Syntax             Syntax // of a format that has a ClientCodec or a TargetCodec

	// The rest is given by the first format of each API.
	Clues          []string // parts of a path, and names of headers, that show a request to be for this API
	KeyHeader      string   // where its clients put their key
	AccountHeaders []string // request headers that name an organisation, project or workspace
	VaryHeaders    []string // request headers that change the answer
	BetaHeader     string   // lists the beta features that a request asks for
	LoginBeta      string   // a glob of the flags there that say that the client's credential is a login, not a key
	UploadHeader   string   // marks a request as part of a resumable upload
	ArrayKey       string   // shows that a stream sent as one JSON array has begun to answer
	// LinkPath is followed by the id of a stored thing whose member LinkKey is a URL that SDKs follow with their key.
	LinkPath, LinkKey string
}

// Path is a POST that creates nothing, and so may be repeated.
type Path struct {
	Pattern string // below the base and its version; * stands for a model
	Kind    Kind
	Expects Expectation
	Flags   Flags

	Cloud   plan.Vendor // whose own path it is, if it is a cloud's
	Models  string      // a glob that its model must match; empty: any
	Framing Framing
}

// The clouds that have paths of their own.
const (
	Bedrock plan.Vendor = "bedrock"
	Vertex  plan.Vendor = "vertex"
)

// Framing is how a path's stream is written.
type Framing uint8

// The framings.
const (
	TextEvents  Framing = iota // server-sent events
	NamedFrames                // Bedrock's binary frames, one for each event
	ChunkFrames                // the same, each a chunk that holds an event of the model's own format
)

// Kind is what a call does, which decides whether it may be repeated or moved.
type Kind uint8

// The kinds.
const (
	Generate    Kind = iota // it asks a model for an answer
	Embed                   // its vectors belong to one model
	CountTokens             // it asks how long a prompt is
	Compute                 // anything else that is stateless: moderations, images, speech, rerank
	Read                    // GET, HEAD and OPTIONS
	Create                  // everything else: it may create or change something
)

// Flags are further facts about a Path.
type Flags uint8

// The flags.
const (
	Translatable Flags = 1 << iota // it can be translated to and from other APIs
	FixedReply                     // Protocol.Reply is a valid answer
	Streams                        // the path asks for a stream
	Background                     // the body can make the call a background job
	Deployed                       // under plan.Deployments it is served below a deployment
	Shared                         // another API has the same path, so the request must show which is meant
	InProject                      // a cloud project's path may come before it
	OwnModel                       // its model belongs to one account
)

// Expectation is what a 200 must hold to be a success. Each asks less than the one before.
type Expectation uint8

// The expectations. From NoError on, any event but an error is a token, and a stream may close after any.
const (
	Generation Expectation = iota // whole JSON with an answer in it
	Document                      // whole JSON of any shape
	NoError                       // any bytes but an error or a web page
	Anything                      // it may be empty, or describe a job that failed
)

// Expecting returns p for replies that are held to the given expectation.
func Expecting(p Protocol, e Expectation) Protocol {
	if e == Generation {
		return p
	}
	return relaxed{p, e}
}

type relaxed struct {
	Protocol
	expects Expectation
}

func expected(p Protocol) Expectation {
	r, _ := p.(relaxed)
	return r.expects
}

func (r relaxed) ReadEvent(name, data string, started bool) Signal {
	signal := r.Protocol.ReadEvent(name, data, started)
	if signal.KeepAlive || signal.Fault != (Fault{}) {
		return signal
	}
	return Signal{Token: true, Stopped: ^Choices(0), Complete: true, Usage: signal.Usage}
}
