package plan

// Price is in dollars for a million tokens, which is microdollars for one.
type Price struct {
	Input, Output float64
	CacheRead     float64 `yaml:"cache_read"`
	CacheWrite    float64 `yaml:"cache_write"`
	HourPremium   float64 `json:",omitempty" yaml:"hour_premium"` // on top of CacheWrite, for what is kept for an hour
}

// ListPrice is a vendor's published price for some of its models.
type ListPrice struct {
	Models []string // globs
	Price  `yaml:",inline"`
	UpTo   int    `json:",omitempty" yaml:"up_to"` // the most input tokens, cached or not, that Price holds for; zero: any
	Beyond *Price `json:",omitempty"`              // of the whole of a longer request; nil: not known
}

// For returns the price of a request with so many input tokens, or nil.
func (l *ListPrice) For(input int) *Price {
	if l.UpTo > 0 && input > l.UpTo {
		return l.Beyond
	}
	return &l.Price
}

// Prices are the list prices of the vendors in use.
type Prices map[Vendor][]ListPrice

// Find returns the list price of a model, or nil.
func (p Prices) Find(vendor Vendor, model string) *ListPrice {
	for i := range p[vendor] {
		if row := &p[vendor][i]; MatchAny(row.Models, model) {
			return row
		}
	}
	return nil
}

// Accounting says what is recorded of each call, beyond the metrics.
type Accounting struct {
	LogCalls bool   `json:",omitempty"`
	Spans    bool   `json:",omitempty"` // Envoy traces the attempts
	AskUsage bool   `json:",omitempty"` // streams that would report no usage are asked for it
	Prices   Prices `json:",omitempty"`
}
