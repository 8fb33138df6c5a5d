package config

import (
	"strconv"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

const maxPrice = 1_000_000

func (f *file) logField() field {
	level := "failures"
	return field{"log", "With calls, each call gets a line with its client, tokens and cost.", choice(&level, "failures", "calls").check(func(value) {
		if level == "calls" {
			f.Plan.Accounting.LogCalls, f.Plan.Accounting.AskUsage = true, true
		}
	})}
}

// priceField is the price of a provider or a target.
func (f *file) priceField(price **plan.Price) field {
	var p plan.Price
	return field{"price", "Dollars for a million tokens. By default the vendor's list price, where that is known.", object(
		field{"input", "Of input that is neither read from the prompt cache nor written to it.", dollars(&p.Input)},
		field{"output", "Of output, reasoning included.", dollars(&p.Output)},
		field{"cache_read", "Of input that is read from the prompt cache. By default that of input.", dollars(&p.CacheRead)},
		field{"cache_write", "Of input that is written to the prompt cache. By default that of input.", dollars(&p.CacheWrite)},
	).requiring("input", "output").check(func(v value) {
		if !v.has("input") || !v.has("output") {
			v.fail("needs both input and output, as in {input: 3, output: 15}")
		}
		if !v.has("cache_read") {
			p.CacheRead = p.Input
		}
		if !v.has("cache_write") {
			p.CacheWrite = p.Input
		}
		*price, f.Plan.Accounting.AskUsage = &p, true
	})}
}

func dollars(amount *float64) shape {
	return scalar(schema{"type": []string{"number", "string"}, "minimum": 0, "maximum": maxPrice, "pattern": `^[0-9.]+$`}, func(v value, text string) {
		number, err := strconv.ParseFloat(text, 64)
		if inRange := number >= 0 && number <= maxPrice; err != nil || !inRange {
			v.fail("%s is not a price; write the dollars for a million tokens as a number, as in 0.25", quote(text))
			return
		}
		*amount = number
	})
}

// addListPrices puts the prices of the vendors in use into the plan.
func (f *file) addListPrices(value) {
	prices := plan.Prices{}
	for i := range f.Plan.Providers {
		if p := &f.Plan.Providers[i]; p.Price == nil && vendors.Prices[p.Vendor].Rows != nil {
			prices[p.Vendor] = vendors.Prices[p.Vendor].Rows
			f.Plan.Accounting.Prices = prices
		}
	}
}
