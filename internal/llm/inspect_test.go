package llm_test

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/interactions"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
)

func TestInspect(t *testing.T) {
	var (
		plain      llm.Traits
		state      = llm.Traits{AccountState: true}
		acts       = llm.Traits{HasSideEffects: true}
		both       = llm.Traits{AccountState: true, HasSideEffects: true}
		structured = llm.Traits{NeedsStructure: true}
	)
	for f, cases := range map[llm.Protocol]map[string]llm.Traits{
		chat.Protocol: {
			`"messages":[{"content":"\"file_id\":\"f\""}],"store":true,"tool_choice":"auto","response_format":{"type":"text"}`: plain,
			`"tools":[{"type":"function","function":{"parameters":{"type":"mcp","file_id":"f"}}}],"tool_choice":null`:          plain,
			`"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto"}}`:                                           plain,
			`"model":"ft:m:org::1"`: state,
			`"messages":[{"content":[{"type":"file","file":{"file_id":"f"}}]}]`: state,
			`"messages":[{"audio":{"id":"a"}}]`:                                 state,
			`"tools":[{"type":"mcp"}]`:                                          acts,
			`"response_format":{"type":"json_object"}`:                          structured,
			`"tool_choice":"required"`:                                          structured,
			`"function_call":{"name":"f"}`:                                      structured,
			`"modalities":["text","audio"]`:                                     structured,
		},
		responses.Protocol: {
			`"previous_response_id":null,"background":false,"conversation":null,"input":"file_id","tools":[{"type":"web_search"}]`: plain,
			`"input":[{"id":"m","role":"assistant"},{"type":"function_call","id":"c","arguments":"{\"file_id\":1}"}]`:              plain,
			`"previous_response_id":"r"`:                                         state,
			`"input":[{"type":"compaction","encrypted_content":"x"}]`:            {AccountState: true, Threaded: true},
			`"prompt":{"id":"p"}`:                                                state,
			`"input":[{"id":"m"}]`:                                               state,
			`"input":[{"type":"reasoning","encrypted_content":"x"}]`:             plain,
			`"previous_response_id":"r","prompt_cache_key":"k"`:                  state,
			`"input":[{"role":"user","content":[{"file_id":"f"}]}]`:              state,
			`"tools":[{"type":"file_search","vector_store_ids":["v"]}]`:          state,
			`"background":true`:                                                  acts,
			`"tools":[{"type":"code_interpreter","container":{"type":"auto"}}]`:  acts,
			`"tools":[{"type":"code_interpreter","container":"c"}]`:              both,
			`"tools":[{"type":"shell","environment":{"type":"local"}}]`:          plain,
			`"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`: acts,
			`"conversation":"c"`:                                                 both,
			`"text":{"format":{"type":"json_schema"}}`:                           structured,
			`"tool_choice":{"type":"function","name":"f"}`:                       structured,
		},
		anthropic.Protocol: {
			`"messages":[{"content":[{"type":"tool_use","input":{"file_id":"f"}}]}],"tools":[{"type":"bash_20250124"}]`: plain,
			`"output_config":{"effort":"low"},"tool_choice":{"type":"auto"},"mcp_servers":[]`:                           plain,
			`"thread":{"type":"create"},"resumption":{"type":"disabled"}`:                                               plain,
			`"thread":{"type":"continue","previous_message_id":"m"}`:                                                    state,
			`"resumption":{"token":"t"}`: state,
			`"container":"c"`:            state,
			`"messages":[{"content":[{"type":"tool_result","content":[{"source":{"file_id":"f"}}]}]}]`: state,
			`"mcp_servers":[{"name":"s"}]`:                      acts,
			`"tools":[{"type":"code_execution_20250825"}]`:      acts,
			`"output_config":{"format":{"type":"json_schema"}}`: structured,
			`"tool_choice":{"type":"any"}`:                      structured,
		},
		interactions.Protocol: {
			`"input":[{"type":"image","uri":"https://example.com/a"}],"background":false,"tools":[{"type":"function"}]`: plain,
			`"previous_interaction_id":"i"`:                                 state,
			`"input":[{"type":"user_input","content":[{"uri":"files/f"}]}]`: state,
			`"agent":"a"`:                     acts,
			`"tools":[{"type":"mcp_server"}]`: acts,
		},
		gemini.Protocol: {
			`"contents":[{"parts":[{"functionCall":{"args":{"fileData":{"fileUri":"files/f"}}}},{"fileData":{"fileUri":"https://example.com/a"}}]}]`: plain,
			`"generateContentRequest":{"cachedContent":"c"}`:                                       state,
			`"contents":{"parts":{"file_data":{"file_uri":"https://example.com/v1beta/files/f"}}}`: state,
			`"tools":[{"codeExecution":{}}]`:                                                       acts,
			`"generation_config":{"response_mime_type":"application/json"}`:                        structured,
			`"generationConfig":{"responseSchema":{"type":"OBJECT"}}`:                              structured,
			`"generationConfig":{"responseModalities":["IMAGE"]}`:                                  structured,
			`"toolConfig":{"functionCallingConfig":{"mode":"ANY"}}`:                                structured,
		},
	} {
		for members, want := range cases {
			if got := f.Inspect([]byte(" {" + members + "}")); got != want {
				t.Errorf("%T, %s: got %+v, want %+v", f, members, got, want)
			}
		}
	}
}

func BenchmarkInspect(b *testing.B) {
	turn := `{"role":"user","content":` + llm.Quote(strings.Repeat("Some words of a prompt, for filling.\n", 27)) + `}`
	body := []byte(`{"model":"m","messages":[` + strings.Repeat(turn+",", 99) + turn + `]}`)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		chat.Protocol.Inspect(body)
	}
}
