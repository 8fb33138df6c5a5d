package plan

// Client is a named caller of the gateway, such as a team or a service.
type Client struct {
	Name      string
	Principal string   `json:",omitempty"` // a glob on its workload's identity, without spiffe://
	Weight    int      // at least 1
	Low       bool     `json:",omitempty"` // all of its calls have low priority
	Limits    Limits   `json:",omitzero"`  // over all targets
	Models    []string `json:",omitempty"` // globs; none: any
	Account   bool     `json:",omitempty"` // it may reach the account's files, batches and jobs
}
