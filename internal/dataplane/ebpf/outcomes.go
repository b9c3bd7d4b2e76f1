package ebpf

import "sixlane.dev/sixlane/internal/trace"

// meaning puts one of the programs' outcomes into words. Reasons are public names.
type meaning struct {
	verdict     trace.Verdict
	reason      string
	explanation string
}

var outcomes = map[bpfOutcome]meaning{
	bpfOutcomePASS:           {trace.VerdictStack, "Passed", "goes on to the interface's other programs and queues, and then to the node's stack"},
	bpfOutcomeRECEIVE_AGAIN:  {trace.VerdictStack, "NextSegment", "one segment is done, and the node receives the packet again for the next"},
	bpfOutcomeTO_BE_CUT:      {trace.VerdictStack, "Segmented", "cut into datagrams, each of which the node receives again"},
	bpfOutcomePROBE_ANSWERED: {trace.VerdictStack, "ProbeAnswered", "a probe has come back, and is handed to the agent"},
	bpfOutcomeTO_PROXY:       {trace.VerdictDeliver, "", "handed to a chain's proxy"},

	bpfOutcomeTO_POD:           {trace.VerdictDeliver, "", "handed to the pod"},
	bpfOutcomeTO_SHAPED_POD:    {trace.VerdictDeliver, "", "handed to the pod, through its bandwidth limit"},
	bpfOutcomeTO_UNDERLAY:      {trace.VerdictEncapsulate, "", "encapsulated and sent into the underlay"},
	bpfOutcomeTO_UNDERLAY_BARE: {trace.VerdictForward, "", "sent into the underlay as it is"},

	bpfOutcomeSTACK_OUTSIDE:    {trace.VerdictStack, "OutsidePodNetwork", "not for a pod: the node's own rules and routes take it from here"},
	bpfOutcomeSTACK_NODE:       {trace.VerdictStack, "NodeAddress", "addressed to the node itself"},
	bpfOutcomeSTACK_TRANSLATED: {trace.VerdictStack, "TranslatedFlow", "the node's stack has translated this flow, and must see all of it"},
	bpfOutcomeSTACK_HOP_LIMIT:  {trace.VerdictStack, "HopLimitExceeded", "out of hops: the node answers with Time Exceeded"},
	bpfOutcomeSTACK_TOO_BIG:    {trace.VerdictStack, "TooBig", "larger than the MTU: the node tells the sender so, or fragments it if IPv4 allows"},

	bpfOutcomeDROP_MALFORMED:         {trace.VerdictDrop, "Malformed", "a header is cut short or contradicts itself"},
	bpfOutcomeDROP_NOT_IP:            {trace.VerdictDrop, "NotIP", "neither IPv4 nor IPv6"},
	bpfOutcomeDROP_NOT_UNICAST:       {trace.VerdictDrop, "NotUnicast", "multicast, broadcast, IPv4 loopback and IPv6 link-local addresses are not routed"},
	bpfOutcomeDROP_TOO_MANY_HEADERS:  {trace.VerdictDrop, "TooManyHeaders", "more than six IPv6 extension headers"},
	bpfOutcomeDROP_UNKNOWN_SENDER:    {trace.VerdictDrop, "UnknownSender", "the interface belongs to no pod"},
	bpfOutcomeDROP_FORGED_SOURCE:     {trace.VerdictDrop, "ForgedSource", "the source is not the pod's own address"},
	bpfOutcomeDROP_POD_ENTERS_DOMAIN: {trace.VerdictDrop, "PodEntersDomain", "a pod may not address a SID, nor send what could pass for a node's tunnel out of the pod network"},
	bpfOutcomeDROP_NO_ROUTE:          {trace.VerdictDrop, "NoRoute", "no node has a block with this address, and BGP has brought no route to it"},
	bpfOutcomeDROP_NO_SUCH_POD:       {trace.VerdictDrop, "NoSuchPod", "no pod on this node has the address"},
	bpfOutcomeDROP_ORPHAN_FRAGMENT:   {trace.VerdictDrop, "OrphanFragment", "a fragment came before its datagram's first, so its flow is unknown"},
	bpfOutcomeDROP_NO_VALID_PATH:     {trace.VerdictDrop, "NoValidPath", "the SR policy has no valid path, and dropUponInvalid is set"},
	bpfOutcomeDROP_NO_UNDERLAY_ROUTE: {trace.VerdictDrop, "NoUnderlayRoute", "the node has no route to the first segment, or to the other node"},
	bpfOutcomeDROP_OUTSIDE_DOMAIN:    {trace.VerdictDrop, "OutsideDomain", "the source is neither a node nor in srDomain.prefixes"},
	bpfOutcomeDROP_UNKNOWN_SID:       {trace.VerdictDrop, "UnknownSID", "the segment is in this node's locator, but is not one of its SIDs"},
	bpfOutcomeDROP_BAD_SRH:           {trace.VerdictDrop, "BadSRH", "the SRH is inconsistent, or Segments Left does not suit the SID"},
	bpfOutcomeDROP_WRONG_PAYLOAD:     {trace.VerdictDrop, "WrongPayload", "the packet inside is not what the SID takes"},
	bpfOutcomeDROP_FRAGMENTED_TUNNEL: {trace.VerdictDrop, "FragmentedTunnel", "the outer packet is a fragment"},
	bpfOutcomeDROP_CONGESTION:        {trace.VerdictDrop, "Congestion", "the underlay marked congestion, and the packet inside cannot carry the mark"},
	bpfOutcomeDROP_TOO_BIG:           {trace.VerdictDrop, "TooBig", "too big for the path; a pod is told so on a tenant network or a chain of IP, but any other sender cannot be told an MTU that would fit"},
	bpfOutcomeDROP_HOP_LIMIT:         {trace.VerdictDrop, "HopLimitExceeded", "out of hops, at a binding SID or on a tenant network"},
	bpfOutcomeDROP_CANNOT_REWRITE:    {trace.VerdictDrop, "CannotRewrite", "the kernel refused to change the packet"},
	bpfOutcomeDROP_NOT_CONFIGURED:    {trace.VerdictDrop, "NotConfigured", "the data plane has not been told about its node"},
	bpfOutcomeDROP_NO_BACKEND:        {trace.VerdictDrop, "NoBackend", "the Service has no backend for this node, so the sender is refused at once"},
	bpfOutcomeDROP_NO_FREE_PORT:      {trace.VerdictDrop, "NoFreePort", "the pod has too many flows to this backend for another to get a port"},
	bpfOutcomeDROP_EGRESS_DENIED:     {trace.VerdictDrop, trace.ReasonEgressDenied, "NetworkPolicy isolates the sender, and no rule allows this"},
	bpfOutcomeDROP_INGRESS_DENIED:    {trace.VerdictDrop, trace.ReasonIngressDenied, "NetworkPolicy isolates the receiver, and no rule allows this"},
	bpfOutcomeDROP_LANE_HAS_NO_PATH:  {trace.VerdictDrop, "LaneHasNoPath", "the Lane's colour has no valid path to that node, and its fallback is Drop"},
	bpfOutcomeDROP_NO_NEIGHBOR:       {trace.VerdictDrop, "NoNextHop", "the chain has no one to take it: the next hop has no ready replica, or no client has the address"},
	bpfOutcomeDROP_NOT_A_NEIGHBOR:    {trace.VerdictDrop, "NotInChain", "the SID is a chain's, and the sender is not next to it there"},
	bpfOutcomeDROP_UNKNOWN_VNI:       {trace.VerdictDrop, "UnknownVNI", "the VXLAN header has no VNI, or one that no network can have"},
}
