package vpp

import (
	"strings"

	"go.fd.io/govpp/api"
	"go.fd.io/govpp/binapi/abf"
	"go.fd.io/govpp/binapi/acl"
	"go.fd.io/govpp/binapi/af_packet"
	"go.fd.io/govpp/binapi/af_xdp"
	"go.fd.io/govpp/binapi/cnat"
	"go.fd.io/govpp/binapi/feature"
	"go.fd.io/govpp/binapi/fib"
	interfaces "go.fd.io/govpp/binapi/interface"
	"go.fd.io/govpp/binapi/ip"
	"go.fd.io/govpp/binapi/ip_neighbor"
	"go.fd.io/govpp/binapi/ipip"
	"go.fd.io/govpp/binapi/memif"
	"go.fd.io/govpp/binapi/pipe"
	"go.fd.io/govpp/binapi/sr"
	"go.fd.io/govpp/binapi/urpf"
	"go.fd.io/govpp/binapi/vlib"
	"go.fd.io/govpp/binapi/vxlan"

	"sixlane.dev/sixlane/internal/config"
)

// SpokenVersion is the release of VPP whose messages we send. Any other will do that has not changed them.
const SpokenVersion = "26.06"

// spokenWith returns every request that a session may send, but for tunRequests.
func spokenWith(driver config.Driver) []api.Message {
	requests := []api.Message{
		&abf.AbfItfAttachAddDel{}, &abf.AbfItfAttachDump{}, &abf.AbfPolicyAddDel{}, &abf.AbfPolicyDump{},
		&acl.ACLAddReplace{}, &acl.ACLDel{}, &acl.ACLDump{}, &acl.ACLInterfaceListDump{}, &acl.ACLInterfaceSetACLList{},
		&af_packet.AfPacketCreateV3{}, &af_packet.AfPacketDelete{},
		&cnat.CnatSetSnatAddresses{}, &cnat.CnatSnatPolicyAddDelIf{},
		&cnat.CnatTranslationDel{}, &cnat.CnatTranslationDump{}, &cnat.CnatTranslationUpdate{}, &cnatFeature{}, &cnatSourcePolicy{},
		&feature.FeatureEnableDisable{}, &feature.FeatureIsEnabled{}, &fib.FibSourceDump{},
		&interfaces.CreateLoopback{}, &interfaces.DeleteLoopback{}, &interfaces.SwInterfaceAddDelAddress{}, &interfaces.SwInterfaceDump{},
		&interfaces.SwInterfaceGetTable{}, &interfaces.SwInterfaceRxPlacementDump{}, &interfaces.SwInterfaceSetFlags{},
		&interfaces.SwInterfaceSetMacAddress{}, &interfaces.SwInterfaceSetMtu{}, &interfaces.SwInterfaceSetRxMode{},
		&interfaces.SwInterfaceSetTable{}, &interfaces.SwInterfaceSetUnnumbered{}, &interfaces.SwInterfaceTagAddDel{},
		&interfaces.WantInterfaceEvents{},
		&ip.IPAddressDump{}, &ip.IPRouteAddDelV2{}, &ip.IPRouteV2Dump{}, &ip.IPTableAddDelV2{}, &ip.IPTableDump{}, &ip.IPUnnumberedDump{},
		&ip.SwInterfaceIP6GetLinkLocalAddress{}, &ip.SwInterfaceIP6SetLinkLocalAddress{},
		&ip_neighbor.IPNeighborAddDel{}, &ip_neighbor.IPNeighborConfig{}, &ip_neighbor.IPNeighborDump{},
		&ipip.IpipAddTunnel{}, &ipip.IpipDelTunnel{},
		&memif.MemifCreateV2{}, &memif.MemifDelete{}, &memif.MemifSocketFilenameAddDelV2{}, &memif.MemifSocketFilenameDump{},
		&pipe.PipeCreate{}, &pipe.PipeDelete{},
		&sr.SrLocalsidAddDel{}, &sr.SrLocalsidsDump{}, &sr.SrPoliciesV2Dump{}, &sr.SrPoliciesWithSlIndexDump{}, &sr.SrPolicyAddV2{},
		&sr.SrPolicyDel{}, &sr.SrPolicyModV2{}, &sr.SrSteeringAddDel{}, &sr.SrSteeringPolDump{},
		&urpf.UrpfInterfaceDump{}, &urpf.UrpfUpdateV2{},
		&vlib.AddNodeNext{}, &vlib.CliInband{},
		&vxlan.VxlanAddDelTunnelV3{}, &vxlan.VxlanTunnelV2Dump{},
	}
	if driver == config.DriverAFXDP {
		requests = append(requests, &af_xdp.AfXdpCreateV3{}, &af_xdp.AfXdpDelete{})
	}
	return requests
}

// answersTo goes by VPP's way of naming them.
func answersTo(request api.Message) (answers []api.Message) {
	name := request.GetMessageName() + "_reply"
	if dumped, is := strings.CutSuffix(request.GetMessageName(), "_dump"); is {
		name = dumped + "_details"
	}
	for _, messages := range api.GetRegisteredMessages() {
		for _, message := range messages {
			if message.GetMessageName() == name {
				answers = append(answers, message)
			}
		}
	}
	return answers
}

// plainReply is how every reply starts. Its name is that of the one which govpp lacks.
type plainReply struct{ Retval int32 }

func (*plainReply) GetMessageName() string          { return "feature_cnat_enable_disable_reply" }
func (*plainReply) GetCrcString() string            { return "e8d4e804" }
func (*plainReply) GetMessageType() api.MessageType { return api.ReplyMessage }

// cnatFeature is newer than govpp.
type cnatFeature struct {
	SwIfIndex uint32
	Enable    bool
}

func (*cnatFeature) GetMessageName() string          { return "feature_cnat_enable_disable" }
func (*cnatFeature) GetCrcString() string            { return "5501adee" }
func (*cnatFeature) GetMessageType() api.MessageType { return api.RequestMessage }

// cnatSourcePolicy has gained a choice since govpp, and with it another checksum.
type cnatSourcePolicy struct{ cnat.CnatSetSnatPolicy }

func (*cnatSourcePolicy) GetCrcString() string { return "37a3ce23" }

func init() {
	for _, message := range []api.Message{&plainReply{}, &cnatFeature{}, &cnatSourcePolicy{}} {
		api.RegisterMessage(message, message.GetMessageName()+"_"+message.GetCrcString())
	}
}
