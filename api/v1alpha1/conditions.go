package v1alpha1

// Condition types.
const (
	// ConditionReady is on every kind: the object does what its spec asks.
	ConditionReady = "Ready"
	// ConditionDegraded is on SRNode, SRNodeStatus, Network and ServiceChain: it forwards, but something needs attention.
	ConditionDegraded = "Degraded"
)

// Reasons about a node.
const (
	ReasonForwarding       = "Forwarding"
	ReasonHealthy          = "Healthy"
	ReasonAgentPending     = "AgentPending"
	ReasonAwaitingSRNode   = "AwaitingSRNode"
	ReasonNodeDeleted      = "NodeDeleted"
	ReasonNoIPv6Address    = "NoIPv6Address"
	ReasonNoUplink         = "NoUplink"
	ReasonMTUTooSmall      = "MTUTooSmall"
	ReasonRangesOverlap    = "RangesOverlap"
	ReasonRangeExhausted   = "RangeExhausted"
	ReasonDataPlaneFailed  = "DataPlaneFailed"
	ReasonTableFull        = "TableFull"
	ReasonTablePressure    = "TablePressure"
	ReasonReportAbridged   = "ReportAbridged"
	ReasonCNIPluginMissing = "CNIPluginMissing"
	ReasonInvalidConfigMap = "InvalidConfigMap"
	ReasonBGPFailed        = "BGPFailed"
	ReasonMetricsFailed    = "MetricsFailed"
	ReasonNoBGPRoute       = "NoBGPRoute"

	ReasonInvalidNetworkPolicy = "InvalidNetworkPolicy"
	ReasonInvalidService       = "InvalidService"

	ReasonEncapsulationUnusable = "EncapsulationUnusable"
	ReasonNoIPv4Address         = "NoIPv4Address"
	ReasonNoRoutes              = "NoRoutes"
	ReasonNodeUnreachable       = "NodeUnreachable"
	ReasonNoBigTCP              = "NoBigTCP"
	ReasonPortTaken             = "PortTaken"
)

// Reasons about a node's VPP.
const (
	ReasonVPPMisconfigured = "VPPMisconfigured"
	ReasonVPPFailed        = "VPPFailed"
	ReasonInterfaceFailed  = "InterfaceFailed"
	ReasonUnsupportedByVPP = "UnsupportedByVPP"
)

// ReasonNeedsSRv6 is that of any kind that cannot work under the cluster's encapsulation.
const ReasonNeedsSRv6 = "NeedsSRv6"

// ReasonResolved is that of an AddressSet that is Ready.
const ReasonResolved = "Resolved"

// Reasons about an SR policy or one of its candidate paths.
const (
	ReasonInForce                 = "InForce"
	ReasonOutranked               = "Outranked"
	ReasonPending                 = "Pending"
	ReasonNoHeadends              = "NoHeadends"
	ReasonInvalidSpec             = "InvalidSpec"
	ReasonUnknownEndpoint         = "UnknownEndpoint"
	ReasonInvalidSegment          = "InvalidSegment"
	ReasonTooManySegments         = "TooManySegments"
	ReasonZeroWeight              = "ZeroWeight"
	ReasonFirstSegmentUnreachable = "FirstSegmentUnreachable"
	ReasonUnpublishedSID          = "UnpublishedSID"
	ReasonBindingSIDUnavailable   = "BindingSIDUnavailable"
	ReasonMalformedRoute          = "MalformedRoute"
	ReasonNoRouteTarget           = "NoRouteTarget"
	ReasonPoliciesIgnored         = "PoliciesIgnored"
	ReasonProbesLost              = "ProbesLost"
	ReasonHoldTime                = "HoldTime"
)

// Reasons about a Lane or a Topology, besides InForce, Pending and InvalidSpec.
const (
	ReasonNoTopology      = "NoTopology"
	ReasonInvalidTopology = "InvalidTopology"
	ReasonSuperseded      = "Superseded"
	ReasonNoPath          = "NoPath"
	ReasonUnprotected     = "Unprotected"
	ReasonColorTaken      = "ColorTaken"
	ReasonTooManyRoutes   = "TooManyRoutes"
	ReasonInvalidLane     = "InvalidLane"
)

// Reasons about a Network or a NetworkShare, besides Pending, InvalidSpec and Healthy.
const (
	ReasonOpen                = "Open"
	ReasonClaimRefused        = "ClaimRefused"
	ReasonInUse               = "InUse"
	ReasonTooManyNetworks     = "TooManyNetworks"
	ReasonLocatorsNotRoutable = "LocatorsNotRoutable"
	ReasonRoutesLeftOut       = "RoutesLeftOut"
	ReasonUnknownNetwork      = "UnknownNetwork"
)

// Reasons about a ServiceChain or a ChainWiring, besides Forwarding, Pending, InvalidSpec, RangeExhausted and Healthy.
const (
	ReasonLoop          = "Loop"
	ReasonEmptyHop      = "EmptyHop"
	ReasonHopBypassed   = "HopBypassed"
	ReasonMemberRefused = "MemberRefused"
	ReasonUnknownChain  = "UnknownChain"
)

// Reasons about a BGP session.
const (
	ReasonEstablished     = "Established"
	ReasonConnecting      = "Connecting"
	ReasonGracefulRestart = "GracefulRestart"
	ReasonTooManyPrefixes = "TooManyPrefixes"
	ReasonNoPassword      = "NoPassword"
	ReasonDuplicatePeer   = "DuplicatePeer"
	ReasonNoNodes         = "NoNodes"
)
