package plan

// Dialect is how one model of one vendor departs from the common form of its API. The zero value is the form that
// most servers accept. The JSON names are the keys of the vendors' data file.
type Dialect struct {
	MaxOutput     int       `json:"max_output,omitzero"`     // the highest output cap; 0 if it is not known
	MaxTools      int       `json:"max_tools,omitzero"`      // 0 if it is not known
	CallIDLength  int       `json:"call_id_length,omitzero"` // a tool call's id is exactly this many letters and digits
	PDFPart       string    `json:"pdf_part,omitzero"`       // the type of a PDF's content part on Chat, if not "file"
	PDFURLs       bool      `json:"pdf_urls,omitzero"`       // it fetches a PDF by its URL, in a format that can name one
	LateSystem    bool      `json:"late_system,omitzero"`    // a system message may follow the first turn
	StrictSchemas bool      `json:"strict_schemas,omitzero"` // a schema that it cannot enforce draws a 400
	OpenAISchemas bool      `json:"openai_schemas,omitzero"` // OpenAI's rules on roots, references and formats apply
	StoresHistory bool      `json:"stores_history,omitzero"` // it looks up the ids in a request, and refuses one that it lacks
	Effort        Efforts   `json:"effort,omitzero"`
	Omit          Hints     `json:"omit,omitzero"`
	Refuse        Features  `json:"refuse,omitzero"`
	Need          Additions `json:"need,omitzero"`
}

// TurnRules are all of a Dialect that bears on a conversation's messages. Models that have the same share a translation.
type TurnRules struct {
	CallIDLength                                       int
	PDFPart                                            string
	PDFURLs, LateSystem                                bool
	NoPDFs, NoImages, NoImageURLs                      bool
	ReasoningContent, ThoughtSignature, ReplyAfterTool bool
}

// Turns returns the dialect's rules for messages.
func (d *Dialect) Turns() TurnRules {
	return TurnRules{
		CallIDLength: d.CallIDLength, PDFPart: d.PDFPart, PDFURLs: d.PDFURLs, LateSystem: d.LateSystem,
		NoPDFs: d.Refuse.PDFs, NoImages: d.Refuse.Images, NoImageURLs: d.Refuse.ImageURLs,
		ReasoningContent: d.Need.ReasoningContent, ThoughtSignature: d.Need.ThoughtSignature, ReplyAfterTool: d.Need.ReplyAfterTool,
	}
}

// Untranslated returns the dialect less the rules that only a translation applies. A request that stays in its format
// need not be fitted between two models that have the same.
func (d *Dialect) Untranslated() Dialect {
	rest := *d
	rest.MaxTools, rest.PDFPart, rest.PDFURLs, rest.LateSystem, rest.Effort = 0, "", false, false, Efforts{}
	rest.Refuse.Images, rest.Refuse.ImageURLs, rest.Refuse.PDFs = false, false, false
	return rest
}

// Efforts is the range of reasoning efforts that a model takes, where that is not "low" to "high".
type Efforts struct {
	Least string `json:"least,omitzero"`
	Most  string `json:"most,omitzero"`
}

// Suits reports whether the model does its best with tools in a format. Some refuse tools on Chat, and some take them
// there only without thinking, which a client that chose Chat itself has accepted.
func (d *Dialect) Suits(format Format, clientsChoice bool) bool {
	return format != Chat || (!d.Refuse.ChatTools && (clientsChoice || !d.Need.NoEffortWithTools))
}

// Hints are options that a request can do without. Those that a model rejects are left out.
type Hints struct {
	Sampling      bool `json:"sampling,omitzero"` // temperature and top_p
	Stop          bool `json:"stop,omitzero"`     // Outrigger then applies the stop sequences itself
	Effort        bool `json:"effort,omitzero"`
	User          bool `json:"user,omitzero"`
	StreamOptions bool `json:"stream_options,omitzero"`
}

// Features are what a request cannot do without. A target that lacks one is passed over, unless its reply can be checked.
type Features struct {
	Images       bool `json:"images,omitzero"`
	ImageURLs    bool `json:"image_urls,omitzero"`
	PDFs         bool `json:"pdfs,omitzero"`
	OutputSchema bool `json:"output_schema,omitzero"`
	ForcedTool   bool `json:"forced_tool,omitzero"`
	ChatTools    bool `json:"chat_tools,omitzero"` // it takes tools only through Responses
}

// Additions are what a Chat server demands beyond the common form.
type Additions struct {
	MaxCompletionTokens bool `json:"max_completion_tokens,omitzero"` // in place of max_tokens
	NoEffortWithTools   bool `json:"no_effort_with_tools,omitzero"`  // reasoning_effort "none" beside tools
	ThoughtSignature    bool `json:"thought_signature,omitzero"`     // on a turn's first tool call
	ReasoningContent    bool `json:"reasoning_content,omitzero"`     // beside tool calls
	ReplyAfterTool      bool `json:"reply_after_tool,omitzero"`      // an assistant message between a result and the user
}

// Rule gives the dialect of the models that match one of its globs.
type Rule struct {
	Models  []string
	Dialect Dialect `json:",omitzero"`
}

// Rules holds the rules of each vendor that the plan names, by API. The first rule that matches a model applies.
type Rules map[Vendor]map[API][]Rule

// Dialect returns what a model accepts when its vendor serves it through the given API.
func (r Rules) Dialect(vendor Vendor, api API, model string) Dialect {
	for _, rule := range r[vendor][api] {
		if MatchAny(rule.Models, model) {
			return rule.Dialect
		}
	}
	return Dialect{}
}
