package routing

// ClientName returns the name of the request's client, or "" if it has none.
func (*Request) ClientName() string { return "" }
