package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// anyItem are the optional fields of every item.
const anyItem = "id status internal_chat_message_metadata_passthrough "

var (
	responsesRequest = shape{"model input", `instructions stream stream_options store include tools tool_choice parallel_tool_calls
		max_output_tokens temperature top_p reasoning text truncation metadata client_metadata user safety_identifier
		service_tier prompt_cache_key prompt_cache_retention prompt_cache_options previous_response_id`}
	responsesMessage = shape{"role content", anyItem + "type phase"}
	responsesItem    = union{"type", map[string]shape{
		"function_call":           {"call_id name arguments", anyItem + "namespace"},
		"function_call_output":    {"call_id output", anyItem},
		"custom_tool_call":        {"call_id name input", anyItem + "namespace"},
		"custom_tool_call_output": {"call_id output", anyItem + "name"},
		"reasoning":               {"summary", anyItem + "content encrypted_content"},
		"item_reference":          {"id", ""},
		"additional_tools":        {"tools", anyItem + "role"},
		"configuration_update":    {"", anyItem + "reasoning"},
	}}
	responsesPart = union{"type", map[string]shape{
		"input_text": {"text", "prompt_cache_breakpoint"}, "output_text": {"text", "annotations logprobs"}, "refusal": {"refusal", ""},
		"input_image": {"image_url", "detail"}, "input_file": {"", "file_data file_id file_url filename"},
	}}
	responsesTool = union{"type", map[string]shape{
		"function":    {"name", "description parameters strict defer_loading"},
		"custom":      {"name", "description format"},
		"namespace":   {"name tools", "description"},
		"tool_search": {"", "execution description parameters"},
		"web_search":  {"", "external_web_access search_content_types"},
	}}
	idPrefixes = map[string]string{"message": "msg", "function_call": "fc", "custom_tool_call": "ctc", "reasoning": "rs"}
)

func checkResponses(hit Hit) error {
	body := gjson.ParseBytes(hit.Body)
	history := itemHistory{hit: hit}
	return cmp.Or(
		responsesRequest.check(body),
		must(!body.Get("max_output_tokens").Exists() || body.Get("max_output_tokens").Num >= 16, "max_output_tokens: at least 16"),
		each(body, "tools", responsesTool.check),
		each(body, "input", history.check),
		history.tools.settled(),
	)
}

// itemHistory follows the input items of one request.
type itemHistory struct {
	hit      Hit
	tools    toolLedger
	reasoned string // the reply whose reasoning came last
}

func (h *itemHistory) check(item gjson.Result) error {
	kind, id, callID := cmp.Or(item.Get("type").Str, "message"), item.Get("id").Str, item.Get("call_id").Str
	form := responsesItem.check
	if kind == "message" {
		form = responsesMessage.check
	}
	err := cmp.Or(form(item), must(id == "" || strings.HasPrefix(id, idPrefixes[kind]), "id: must begin with "+idPrefixes[kind]), h.checkOrigin(kind, item))
	switch {
	case err != nil:
		return err
	case kind == "message":
		return each(item, "content", responsesPart.check)
	case strings.HasSuffix(kind, "_call"):
		return h.tools.call(callID)
	case strings.HasSuffix(kind, "_call_output"):
		return h.tools.answer(callID)
	}
	return nil
}

// checkOrigin refuses what another account sealed or stores, and a stored item that comes without its reasoning.
func (h *itemHistory) checkOrigin(kind string, item gjson.Result) error {
	refusal := func(status int, code, format string) error {
		return failure{status, "invalid_request_error", code, fmt.Sprintf(format, item.Get("id").Str)}
	}
	prefix, rest, _ := strings.Cut(item.Get("id").Str, "_")
	account, rest, _ := strings.Cut(rest, "_")
	reply, _, _ := strings.Cut(rest, "_")
	sealed, stored := item.Get("encrypted_content").Str, account == h.hit.account()
	switch {
	case sealed != "" && sealed != h.hit.seal():
		return refusal(http.StatusBadRequest, "invalid_encrypted_content", "The encrypted content for item %s could not be verified.")
	case sealed == "" && !stored && (kind == "reasoning" || kind == "item_reference"):
		return refusal(http.StatusNotFound, "", "Item with id '%s' not found.")
	case prefix == "rs":
		h.reasoned = reply
	case stored && strings.HasPrefix(reply, "r") && reply != h.reasoned:
		return refusal(http.StatusBadRequest, "", "Item '%s' of type '"+kind+"' was provided without its required 'reasoning' item.")
	}
	return nil
}
