package vpp

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"go.fd.io/govpp/adapter/socketclient"
	"go.fd.io/govpp/api"
	"go.fd.io/govpp/binapi/memclnt"
	"go.fd.io/govpp/binapi/vpe"
	"go.fd.io/govpp/core"
)

// patience is how long VPP may be silent before we give it up.
const patience = 3 * time.Second

func init() {
	core.ReplyChannelTimeout = patience // or govpp would drop part of a dump whenever we fell behind
	quiet := logrus.New()
	quiet.SetLevel(logrus.PanicLevel) // all that matters comes back as an error
	core.SetLogger(quiet)
	socketclient.SetLogger(quiet)
}

// session is a connection to one VPP.
type session struct {
	life    context.Context
	end     context.CancelFunc
	conn    *core.Connection
	version string
	// spoken has the names of the requests that this VPP is known to understand.
	spoken map[string]bool
	// broken is the first failure to talk. After it nothing more is sent.
	broken error
}

// dial refuses a VPP that differs in one of the requests, or in its answer.
func dial(life context.Context, socket string, requests []api.Message) (*session, error) {
	client := socketclient.NewVppClient(socket)
	client.SetClientName("sixlane")
	client.SetConnectTimeout(patience)
	conn, err := core.Connect(client)
	if err != nil {
		slog.Debug("connecting to VPP", "error", err)
		return nil, fmt.Errorf("no VPP answers at %s: see the pod of DaemonSet sixlane-vpp on this node", socket)
	}
	s := &session{conn: conn, spoken: map[string]bool{new(vpe.ShowVersion).GetMessageName(): true}}
	s.life, s.end = context.WithCancel(life)

	var about vpe.ShowVersionReply
	if err = s.call(&vpe.ShowVersion{}, &about); err == nil {
		s.version = about.Version
		err = s.agree(requests)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) agree(requests []api.Message) error {
	const mostNamed = 3
	var differing []string
	for _, request := range requests {
		s.spoken[request.GetMessageName()] = true
		for _, message := range append([]api.Message{request}, answersTo(request)...) {
			if _, err := s.conn.GetMessageID(message); err != nil {
				differing = append(differing, message.GetMessageName())
				break
			}
		}
	}
	if differing == nil {
		return nil
	}
	if more := len(differing) - mostNamed; more > 0 {
		differing = append(differing[:mostNamed], fmt.Sprint(more, " more"))
	}
	return fmt.Errorf("VPP %s is refused, since Sixlane speaks the API of VPP %s: these messages differ, or their plugin is not loaded: %s",
		s.version, SpokenVersion, strings.Join(differing, ", "))
}

func (s *session) close() {
	s.end()
	s.conn.Disconnect()
}

func (s *session) ready(request api.Message) error {
	if !s.spoken[request.GetMessageName()] {
		return fmt.Errorf("%s is not among the messages that were checked", request.GetMessageName())
	}
	return s.broken
}

func (s *session) call(request, reply api.Message) error {
	if err := s.ready(request); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.life, patience)
	defer cancel()
	if s.broken = s.conn.Invoke(ctx, request, reply); s.broken != nil {
		return s.broken
	}
	if result := reflect.ValueOf(reply).Elem().FieldByName("Retval"); result.IsValid() && result.Int() != 0 {
		return fmt.Errorf("%s: %w", request.GetMessageName(), api.RetvalToVPPApiError(int32(result.Int())))
	}
	return nil
}

// do sends requests in turn, until one fails.
func (s *session) do(requests ...api.Message) error {
	for _, request := range requests {
		if err := s.call(request, &plainReply{}); err != nil {
			return err
		}
	}
	return nil
}

// dump calls a function for each answer, which must not itself talk to VPP.
func dump[Details api.Message](s *session, request api.Message, each func(Details)) error {
	if err := s.ready(request); err != nil {
		return err
	}
	s.broken = func() error {
		stream, err := s.conn.NewStream(s.life, core.WithReplyTimeout(patience))
		if err != nil {
			return err
		}
		defer stream.Close()
		for _, message := range []api.Message{request, &memclnt.ControlPing{}} {
			if err := stream.SendMsg(message); err != nil {
				return err
			}
		}
		for {
			answer, err := stream.RecvMsg()
			if _, last := answer.(*memclnt.ControlPingReply); last || err != nil {
				return err
			}
			if details, is := answer.(Details); is {
				each(details)
			}
		}
	}()
	return s.broken
}
