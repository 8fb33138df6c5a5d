package limiter

const (
	undershoot = 0.97 // of the measured rate
	retreat    = 0.85 // of the pace that was refused
	briefStall = 1.5  // seconds; after a longer one the pace was far past the limit of a long window
	steadying  = 8    // attempts of earlier rounds that count too, so that a short round cannot throw the rate
)

// round is what a provider accepted up to a 429.
type round struct {
	Accepted, Seconds float64
	Stall             float64 // the seconds after it in which nothing was accepted
	Reached           float64 // the pace that it ended at, if the pace had risen
	Exact             bool    // it began at a 429 too, so it holds no burst that the provider had saved up
}

func (r round) rate() float64 {
	if r.Accepted == 0 {
		return 0
	}
	return r.Accepted / max(r.Seconds, 0.001)
}

// bearable returns a rate that the provider should bear. What it accepted is too low a measure if its bucket
// overflowed while the pace rose, and then the refusal came as soon as the pace passed the limit.
func (r round) bearable() float64 {
	if r.Stall > briefStall {
		return undershoot * r.rate()
	}
	return max(undershoot*r.rate(), retreat*r.Reached)
}

// then returns what the round and the one after it say together.
func (r round) then(next round) round {
	switch {
	case next.Accepted == 0: // the refusals that ended the round go on, as they do until a window ends
		r.Seconds += next.Seconds
		r.Stall += next.Stall
		return r
	case r.Exact && next.Exact && r.Accepted > 0:
		weight := min(1, steadying/r.Accepted)
		next.Accepted += weight * r.Accepted
		next.Seconds += weight * r.Seconds
	}
	return next
}
