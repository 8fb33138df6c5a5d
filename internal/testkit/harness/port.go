package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
)

// The harness's ports lie below those that the system hands out, so that no connection takes one in the seconds
// before Envoy binds it. Each process starts somewhere else and counts up.
const firstPort, ports = 20000, 12000

var (
	portOffset = rand.Int32N(ports)
	portsTaken atomic.Int32
)

// FreeAddr returns an address on 127.0.0.1 that nothing listens on, and never the same one twice.
func FreeAddr() string {
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", firstPort+(portOffset+portsTaken.Add(1))%ports)
		if listener, err := net.Listen("tcp", addr); err == nil {
			return Must(addr, listener.Close())
		}
	}
	panic("no free port on 127.0.0.1")
}

// RefusingAddr returns an address that refuses connections and that nobody else can take during the test.
// It is the calling end of a connection to ourselves.
func RefusingAddr(t testing.TB) string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn := Must(dialer.Dial("tcp", listener.Addr().String()))
	t.Cleanup(func() { _, _ = conn.Close(), listener.Close() })
	return conn.LocalAddr().String()
}
