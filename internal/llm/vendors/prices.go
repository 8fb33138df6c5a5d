package vendors

import (
	"bytes"
	"cmp"
	_ "embed"

	"go.yaml.in/yaml/v3"

	"github.com/outrigger-dev/outrigger/config/plan"
)

//go:embed prices.yaml
var priceData []byte

// PriceList is one vendor's list prices.
type PriceList struct {
	Date, Source string
	Rows         []plan.ListPrice
}

// Prices is the content of prices.yaml.
var Prices = func() (lists map[plan.Vendor]PriceList) {
	decoder := yaml.NewDecoder(bytes.NewReader(priceData))
	decoder.KnownFields(true)
	if err := decoder.Decode(&lists); err != nil {
		panic(err)
	}
	for _, list := range lists {
		for i := range list.Rows {
			for _, p := range []*plan.Price{&list.Rows[i].Price, list.Rows[i].Beyond} {
				if p != nil {
					p.CacheRead, p.CacheWrite = cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)
				}
			}
		}
	}
	return lists
}()
