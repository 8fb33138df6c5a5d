package request

import "github.com/outrigger-dev/outrigger/internal/llm"

// MayReferToReply reports whether the body has an id that may be that of a reply which Outrigger wrote.
func (s *Summary) MayReferToReply() bool { return s.HistoryID != "" || s.shape.HasOwnMessage }

// Expander returns the function that expands the carriers in the summarized body, or nil if that has none. Recall is
// nil unless the client refers to messages.
func (s *Summary) Expander(protocol llm.Protocol, recall llm.Recall) func(body []byte) []byte {
	carrier, carries := protocol.(llm.TextCarrier)
	if needed := s.shape.HasCarrier || s.shape.HasOwnMessage && recall != nil; !carries || !needed || !s.Readable() {
		return nil
	}
	at := s.turns
	return func(body []byte) []byte {
		turns := at.of(body)
		if !turns.IsArray() {
			return body
		}
		b := make(llm.Buffer, 0, len(body))
		carrier.ExpandCarriers(b.Long(llm.View(body[:at.start])), turns, recall)
		return *b.Long(llm.View(body[at.end:]))
	}
}
