package metrics

// Sink is Envoy's side of the metrics.
type Sink interface {
	// Define returns the id of a series, and creates it if need be.
	Define(t Type, name string) uint32
	// Record adds to a counter, sets a gauge, or gives a histogram a sample.
	Record(id uint32, value uint64)
}

// Series is a metric with a value for each of its labels.
type Series struct {
	sink Sink
	id   uint32
}

// Series defines a series, which Envoy serves from then on.
func (m Metric) Series(sink Sink, values ...string) Series {
	return Series{sink, sink.Define(m.Type, m.Packed(values...))}
}

// Record adds to a counter, sets a gauge, or gives a histogram a sample.
func (s Series) Record(value int64) { s.sink.Record(s.id, uint64(max(0, value))) }

// Add adds to a counter, and spares the host call where there is nothing to add.
func (s Series) Add(count int) {
	if count > 0 {
		s.Record(int64(count))
	}
}
