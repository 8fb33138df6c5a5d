package config_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = `providers:
  openai: {key_env: KEY, rpm: 1000}
  groq: {key_env: KEY, rpm: 10}
routes:
  - model: "4.10"
    targets: [openai/a/b, groq, {reply: "é \\ud83d 🙂"}]
`
	const asJSON = `{"$schema": "outrigger.schema.json",
"providers":{"openai":{"key_env":"KEY","rpm":1e3},"groq":{"key_env":"KEY","rpm":10.0}},
"routes":[{"model":"4.10","targets":["openai\/a\/b","groq",{"reply":"\u00e9 \\ud83d \ud83d\uDE42"}]}]}`
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	const limits = "{key_env: KEY, rpm: 1000}\n  groq: {key_env: KEY, rpm: 10}"

	for name, text := range map[string]string{
		"BOM":               "\uFEFF" + plain,
		"CRLF":              crlf,
		"UTF-16":            utf16(unicode.LittleEndian, crlf),
		"UTF-16 big-endian": utf16(unicode.BigEndian, plain),
		"document markers":  "%YAML 1.1\n---\n" + plain + "...\n",
		"stray separators":  "---\n---\n" + plain + "---\n",
		"JSON":              asJSON,
		"JSON with tabs":    "\t" + strings.NewReplacer("\n", "\n\t", ":", ":\t").Replace(asJSON),
		"JSON in UTF-16":    utf16(unicode.LittleEndian, asJSON),
		"quoted number":     strings.Replace(plain, "1000", `"1000"`, 1),
		"grouped digits":    strings.Replace(plain, "1000", "1_000", 1),
		"leading zero":      strings.Replace(plain, "rpm: 10}", "rpm: 010}", 1),
		"number as a model": strings.Replace(plain, `"4.10"`, "4.10", 1),
		"empty sections":    plain + "retry:\nbreaker: {}\n",
		"merge key":         strings.Replace(plain, limits, "&first {key_env: KEY, rpm: 1000}\n  groq: {rpm: 10, <<: *first}", 1),
		"list of merges": "x-key: &key {key_env: KEY, rpm: 10}\nx-fast: &fast {rpm: 1000}\n" +
			strings.Replace(plain, limits, "{<<: [*fast, *key]}\n  groq: *key", 1),
		"merge of itself": strings.Replace(plain, "groq: {", "groq: &self {<<: *self, ", 1),
	} {
		t.Run(name, func(t *testing.T) { expect(t, "plan", parse(t, text).Plan, parse(t, plain).Plan) })
	}
}
