package harness

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"testing"
)

// Server echoes TCP and UDP on one port, and remembers who it heard from.
type Server struct {
	addresses []netip.Addr
	port      uint16
	sockets   []io.Closer

	mutex       sync.Mutex
	clients     []netip.AddrPort
	connections map[net.Conn]bool
}

// Serve starts an echo server on each of the place's addresses, until the test ends.
func (p Place) Serve(t testing.TB, port uint16) *Server {
	t.Helper()
	server := &Server{addresses: p.Addresses, port: port, connections: map[net.Conn]bool{}}
	t.Cleanup(server.Stop)
	for _, address := range p.Addresses {
		at := netip.AddrPortFrom(address, port)
		listener, socket := p.ListenTCP(t, at), p.ListenUDP(t, at)
		server.sockets = append(server.sockets, listener, socket)
		go server.acceptStreams(listener)
		go server.echoDatagrams(socket)
	}
	return server
}

// Address returns where the server listens.
func (s *Server) Address(family Family) netip.AddrPort {
	return netip.AddrPortFrom(family.Pick(s.addresses), s.port)
}

// Clients returns the source of each connection and datagram since the last call.
func (s *Server) Clients() []netip.AddrPort {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	clients := s.clients
	s.clients = nil
	return clients
}

// Say has the server speak first, on its connection from a client.
func (s *Server) Say(client netip.AddrPort, words string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for connection := range s.connections {
		if connection.RemoteAddr().String() == client.String() {
			_, err := io.WriteString(connection, words)
			return err
		}
	}
	return fmt.Errorf("the server has no connection from %s", client)
}

func (s *Server) locked(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
}

// Stop closes the server's port and its connections before the test ends.
func (s *Server) Stop() {
	for _, socket := range s.sockets {
		socket.Close()
	}
	s.locked(func() {
		for connection := range s.connections {
			connection.Close()
		}
	})
}

func (s *Server) acceptStreams(listener *net.TCPListener) {
	for {
		connection, err := listener.Accept()
		if err != nil {
			return // the server has stopped
		}
		s.locked(func() {
			s.clients = append(s.clients, connection.RemoteAddr().(*net.TCPAddr).AddrPort())
			s.connections[connection] = true
		})
		go s.echoStream(connection)
	}
}

func (s *Server) echoStream(connection net.Conn) {
	defer s.locked(func() { delete(s.connections, connection) })
	defer connection.Close()
	// Hiding the connection's type avoids splice, which would take a pipe for each. An error is the client's to see.
	_, _ = io.Copy(struct{ io.Writer }{connection}, struct{ io.Reader }{connection})
}

func (s *Server) echoDatagrams(socket *net.UDPConn) {
	buffer := make([]byte, 1<<16)
	for {
		length, client, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return // the server has stopped
		}
		s.locked(func() { s.clients = append(s.clients, client) })
		_, _ = socket.WriteToUDPAddrPort(buffer[:length], client) // the client misses its answer
	}
}
