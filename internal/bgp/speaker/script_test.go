package speaker

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/testenv"
)

// The scripted peer owes nothing to GoBGP. Its bytes are written out from the RFCs, in hex, with spaces at will.

const (
	msgOpen, msgUpdate, msgNotification, msgKeepalive = 1, 2, 3, 4

	// Capabilities: RFC 4760 §8, RFC 8950 §4, and RFC 4724 §3 with 120 s, as a fresh and as a restarted speaker.
	capIPv4, capIPv6, capPolicy = "01 04 0001 00 01", "01 04 0002 00 01", "01 04 0002 00 49"
	capIPv6NextHop              = "05 06 0001 0001 0002"
	capAll                      = capIPv4 + capIPv6 + capPolicy + capIPv6NextHop
	capGraceful                 = "40 0e 0078 0001 01 00 0002 01 00 0002 49 00"
	capRestarted                = "40 0e 8078 0001 01 80 0002 01 80 0002 49 80"

	ipv4, ipv6, srPolicy = "0001 01", "0002 01", "0002 49"

	// ORIGIN IGP, an empty AS_PATH and LOCAL_PREF 100.
	internal = "40 01 01 00" + "40 02 00" + "40 05 04 00000064"

	endpointHex = "fd11 2233 4455 6677 8899 aabb ccdd eeff"
	sid1Hex     = "fca1 a2a3 a4a5 a6a7 a8a9 aaab acad aeaf"
	sid2Hex     = "fcb1 b2b3 b4b5 b6b7 b8b9 babb bcbd bebf"
	bindingHex  = "fcc1 c2c3 c4c5 c6c7 c8c9 cacb cccd cecf"

	oneList = "80 0015 00" + "0d 12 00 00" + sid1Hex

	patience = 30 * time.Second
)

var (
	endpoint = netip.MustParseAddr("fd11:2233:4455:6677:8899:aabb:ccdd:eeff")
	sid1     = netip.MustParseAddr("fca1:a2a3:a4a5:a6a7:a8a9:aaab:acad:aeaf")
	sid2     = netip.MustParseAddr("fcb1:b2b3:b4b5:b6b7:b8b9:babb:bcbd:bebf")
	binding  = netip.MustParseAddr("fcc1:c2c3:c4c5:c6c7:c8c9:cacb:cccd:cecf")
)

func tight(text string) string { return strings.Join(strings.Fields(text), "") }

func unhex(text string) []byte {
	data, err := hex.DecodeString(tight(text))
	if err != nil {
		panic(err)
	}
	return data
}

// sized puts a length of two bytes in front.
func sized(value string) string { return fmt.Sprintf("%04x", len(tight(value))/2) + value }

func message(kind byte, body string) []byte {
	return unhex(strings.Repeat("ff", 16) + fmt.Sprintf("%04x %02x", 19+len(tight(body))/2, kind) + body)
}

func update(attributes string) []byte { return message(msgUpdate, "0000"+sized(attributes)) }

func reach(family, nlri string) string { return "90 0e" + sized(family+"10"+endpointHex+"00"+nlri) }

func unreach(family, nlri string) string { return "90 0f" + sized(family+nlri) }

func policyNLRI(color int) string { return fmt.Sprintf("c0 01020304 %08x", color) + endpointHex }

func tunnel(subTLVs string) string { return "d0 17" + sized("000f"+sized(subTLVs)) }

func policyUpdate(color int, attributes string) []byte {
	return update(internal + reach(srPolicy, policyNLRI(color)) + attributes)
}

func endOfRIB(family string) []byte {
	if family == ipv4 {
		return update("")
	}
	return update(unreach(family, ""))
}

// script is what a scripted peer says of itself. Its router ID is 192.0.2.2.
type script struct {
	from         netip.Addr
	asn          uint32
	holdSeconds  uint16
	capabilities string
	password     string
}

// session is a scripted peer's connection.
type session struct {
	t    testing.TB
	conn net.Conn
	open string // the speaker's
}

func (s script) dial(port uint16, timeout time.Duration) (net.Conn, error) {
	to := ourIPv6
	if s.from.Is4() {
		to = ourIPv4
	}
	dialer := net.Dialer{Timeout: timeout, LocalAddr: &net.TCPAddr{IP: s.from.AsSlice()}, Control: signWith(s.password)}
	return dialer.Dial("tcp", netip.AddrPortFrom(to, port).String())
}

// connect tries until the speaker sends its OPEN, and answers it.
func (s script) connect(t testing.TB, port uint16) (opened *session) {
	t.Helper()
	testenv.Eventually(t, "the speaker takes a connection", func() bool {
		conn, err := s.dial(port, patience)
		testenv.Must(t, err)
		opened = s.greet(t, conn)
		return opened != nil
	})
	return opened
}

func (s script) listen(t testing.TB, port uint16) *net.TCPListener {
	t.Helper()
	config := net.ListenConfig{Control: signWith(s.password)}
	config.SetMultipathTCP(false) // which has no TCP-MD5
	listener, err := config.Listen(t.Context(), "tcp", netip.AddrPortFrom(s.from, port).String())
	testenv.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.(*net.TCPListener)
}

func (s script) accept(t testing.TB, listener *net.TCPListener) *session {
	t.Helper()
	testenv.Must(t, listener.SetDeadline(time.Now().Add(patience)))
	conn, err := listener.Accept()
	testenv.Must(t, err)
	opened := s.greet(t, conn)
	if opened == nil {
		t.Fatal("the speaker dialled, and sent no OPEN")
	}
	return opened
}

func (s script) greet(t testing.TB, conn net.Conn) *session {
	t.Helper()
	opened := &session{t: t, conn: conn}
	kind, body := opened.read()
	if kind != msgOpen {
		conn.Close()
		return nil
	}
	t.Cleanup(func() { conn.Close() })
	opened.open = hex.EncodeToString(body)
	capabilities := s.capabilities + fmt.Sprintf("41 04 %08x", s.asn)
	length := len(tight(capabilities)) / 2
	open := fmt.Sprintf("04 %04x %04x c0000202 %02x 02 %02x", s.asn, s.holdSeconds, length+2, length) + capabilities
	opened.send(message(msgOpen, open), message(msgKeepalive, ""))
	return opened
}

func signWith(password string) func(string, string, syscall.RawConn) error {
	return func(_, _ string, raw syscall.RawConn) (err error) {
		if password == "" {
			return nil
		}
		key := unix.TCPMD5Sig{Keylen: uint16(len(password))}
		key.Addr.Family = unix.AF_INET6
		copy(key.Addr.Data[6:], ourIPv6.AsSlice())
		copy(key.Key[:], password)
		controlErr := raw.Control(func(fd uintptr) { err = unix.SetsockoptTCPMD5Sig(int(fd), unix.IPPROTO_TCP, unix.TCP_MD5SIG, &key) })
		return errors.Join(controlErr, err)
	}
}

func (s *session) send(messages ...[]byte) {
	s.t.Helper()
	_, err := s.conn.Write(bytes.Join(messages, nil))
	testenv.Must(s.t, err)
}

func (s *session) finishTable() { s.send(endOfRIB(ipv4), endOfRIB(ipv6), endOfRIB(srPolicy)) }

// read skips KEEPALIVEs. The kind is 0 once the speaker has closed the connection.
func (s *session) read() (kind byte, body []byte) {
	s.t.Helper()
	testenv.Must(s.t, s.conn.SetReadDeadline(time.Now().Add(patience)))
	for {
		header := make([]byte, 19)
		if _, err := io.ReadFull(s.conn, header); errors.Is(err, os.ErrDeadlineExceeded) {
			s.t.Fatal("the speaker says nothing")
		} else if err != nil {
			return 0, nil
		}
		body = make([]byte, binary.BigEndian.Uint16(header[16:])-19)
		_, err := io.ReadFull(s.conn, body)
		testenv.Must(s.t, err)
		if header[18] != msgKeepalive {
			return header[18], body
		}
	}
}

// ending reads to the end, and returns the code and subcode of the NOTIFICATION, if there was one.
func (s *session) ending() string {
	s.t.Helper()
	for {
		switch kind, body := s.read(); kind {
		case 0:
			return "none"
		case msgNotification:
			return fmt.Sprintf("%d/%d", body[0], body[1])
		}
	}
}

// update returns the next UPDATE's attributes by type, each as its flags and value. Type 0 is the withdrawn routes.
func (s *session) update() map[byte]string {
	s.t.Helper()
	kind, body := s.read()
	if kind != msgUpdate {
		s.t.Fatalf("got a message of type %d (%x), want an UPDATE", kind, body)
	}
	attributes := map[byte]string{}
	withdrawn := binary.BigEndian.Uint16(body)
	if withdrawn > 0 {
		attributes[0] = hex.EncodeToString(body[2 : 2+withdrawn])
	}
	for rest := body[4+withdrawn:]; len(rest) > 0; {
		const extendedLength = 0x10
		start, length := 3, int(rest[2])
		if rest[0]&extendedLength != 0 {
			start, length = 4, int(binary.BigEndian.Uint16(rest[2:]))
		}
		attributes[rest[1]] = fmt.Sprintf("%02x%x", rest[0]&^extendedLength, rest[start:start+length])
		rest = rest[start+length:]
	}
	return attributes
}

// policiesUntilEndOfRIB returns the colours of the SR policies that come before their End-of-RIB, sorted.
func (s *session) policiesUntilEndOfRIB() (colors []int) {
	s.t.Helper()
	for {
		switch attributes := s.update(); {
		case attributes[15] == tight("80"+srPolicy):
			slices.Sort(colors)
			return colors
		case attributes[15] != "" && len(attributes[15]) > len(tight("80"+srPolicy)):
			s.t.Fatalf("the speaker withdrew %s", attributes[15])
		case strings.HasPrefix(attributes[14], tight("80"+srPolicy)):
			colors = append(colors, colorIn(attributes[14]))
		}
	}
}

// colorIn reads the colour of an attribute's last NLRI.
func colorIn(attribute string) int {
	value := unhex(attribute)
	return int(binary.BigEndian.Uint32(value[len(value)-20:]))
}
