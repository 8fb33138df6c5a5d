package config

import (
	"encoding/json"
	"slices"

	"github.com/outrigger-dev/outrigger/config/plan"
)

const maxOverrides = 64

// overrideFields are the keys, on a provider or a target, that change what it is sent.
func overrideFields(o *plan.Overrides) []field {
	return []field{
		{"drop", "Top-level fields to leave out of its requests.", words(&o.Drop, func(v value, name string) { checkOverride(v, name) })},
		{"set", "Top-level fields to put into its requests, with their values.", dictionary(maxOverrides, func(name string) shape { return setValue(o, name) })},
		{"drop_betas", "Globs of the anthropic-beta flags to leave out.", words(&o.DropBetas, func(value, string) {})},
	}
}

// words is a list of short texts, each of which is checked.
func words(all *[]string, check func(value, string)) shape {
	return list(maxOverrides, func() shape {
		var word string
		return line(&word, maxName).check(func(v value) {
			check(v, word)
			*all = append(*all, word)
		})
	})
}

func checkOverride(v value, name string) {
	switch name {
	case "model":
		v.fail("the target names the model; write provider/model")
	case "stream":
		v.fail("the client decides whether its call streams; remove it")
	}
}

func setValue(o *plan.Overrides, name string) shape {
	return shape{schema{}, func(v value) {
		checkOverride(v, name)
		var content any
		err := v.node.Decode(&content)
		text, notJSON := json.Marshal(content)
		switch {
		case err != nil || notJSON != nil:
			v.fail("has no form in JSON; use text, finite numbers, lists, and maps whose keys are text")
		case len(text) > maxText:
			v.fail("is longer than %d bytes", maxText)
		case isCredential(name, v.node.Value) || keyPrefix.Match(text):
			v.fail("looks like a key, and %s", useKeyEnv)
		case slices.Contains(o.Drop, name):
			v.fail("is in drop too; keep one")
		default:
			o.Set = append(o.Set, [2]string{name, string(text)})
		}
	}}
}

// speaks is a list of the formats of OpenAI's API.
func speaks(formats *[]plan.Format) shape {
	return list(len(plan.Formats), func() shape {
		var format plan.Format
		return choice(&format, string(plan.Chat), string(plan.Responses)).check(func(value) { *formats = append(*formats, format) })
	}).with(schema{"minItems": 1}).check(func(v value) {
		if len(*formats) == 0 {
			v.fail("is empty; write [chat], [responses] or both")
		}
	})
}
