package proxy

import (
	"io"
	"net"
	"sync"
)

// Relay passes TCP connections on to a process of the sandbox, and can be cut like a network.
type Relay struct {
	net.Listener

	mu       sync.Mutex
	upstream string
	open     []net.Conn
}

// StartRelay listens on loopback. It drops every connection until Connect is called.
func StartRelay() (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Listener: listener}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.pass(conn)
		}
	}()
	return r, nil
}

// Connect breaks the open connections, and sends the next ones to an address, or with "" nowhere.
func (r *Relay) Connect(upstream string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close()
	}
	r.upstream, r.open = upstream, nil
}

func (r *Relay) pass(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.upstream == "" {
		_ = conn.Close()
		return
	}
	other, err := net.Dial("tcp", r.upstream)
	if err != nil {
		_ = conn.Close()
		return
	}
	r.open = append(r.open, conn, other)
	for _, ends := range [][2]net.Conn{{conn, other}, {other, conn}} {
		go func() {
			_, _ = io.Copy(ends[0], ends[1]) // Either end may break.
			_ = ends[0].Close()
		}()
	}
}
