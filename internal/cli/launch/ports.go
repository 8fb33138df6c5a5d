package launch

import (
	"net"
	"net/netip"

	"github.com/outrigger-dev/outrigger/config"
)

// UseFreePorts moves a configuration's listen and admin to free ports of 127.0.0.1.
func UseFreePorts(c *config.Config) error {
	for _, address := range []*netip.AddrPort{&c.Listen, &c.Admin} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close() // not before both are chosen, or they might be the same
		*address = netip.MustParseAddrPort(listener.Addr().String())
	}
	c.Plan.Access.LocalOnly = !c.Plan.Guarded()
	return nil
}
