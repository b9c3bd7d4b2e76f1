package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Liveness is what probes have shown of a segment list or a link.
//
// +kubebuilder:validation:Enum=Up;Down;Recovering;Unknown
type Liveness string

// The states of liveness.
const (
	LivenessUp   Liveness = "Up"
	LivenessDown Liveness = "Down"
	// LivenessRecovering answers again, but has not yet done so for the hold time.
	LivenessRecovering Liveness = "Recovering"
	// LivenessUnknown has not been probed yet, or cannot be. It counts as valid.
	LivenessUnknown Liveness = "Unknown"
)

// Measurement is what probes have shown of a segment list. Its figures are rewritten only when they move notably.
type Measurement struct {
	// Liveness says whether probes come back.
	// +optional
	Liveness Liveness `json:"liveness,omitempty"`
	// RoundTrip is the median time that the latest probes took, there and back.
	// +optional
	RoundTrip *metav1.Duration `json:"roundTrip,omitempty"`
	// LossPercent is the share of the latest probes that did not come back.
	// +optional
	LossPercent int32 `json:"lossPercent,omitempty"`
}

// LinkProbe asks a node to probe one link of the Topology: it sends one probe to the link's near router and back,
// and another that also crosses the link both ways.
type LinkProbe struct {
	// Name is the link's.
	Name string `json:"name"`
	// Near is the End SID of the router from which the link is crossed.
	Near IPv6Address `json:"near"`
	// Out is the End.X SID of that router.
	Out IPv6Address `json:"out"`
	// Back is the End.X SID of the other.
	Back IPv6Address `json:"back"`
}

// LinkReport is what probes have shown of one link of the Topology.
type LinkReport struct {
	// Name is the link's.
	Name string `json:"name"`
	// Liveness is Unknown while the near router itself does not answer.
	Liveness Liveness `json:"liveness"`
	// Delay is the measured time to cross the link, one way.
	// +optional
	Delay *metav1.Duration `json:"delay,omitempty"`
}
