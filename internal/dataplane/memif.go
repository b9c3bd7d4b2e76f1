package dataplane

// PodEnd is an interface as its pod has it.
type PodEnd struct {
	// Netns is the path of the pod's network namespace.
	Netns, Name string
	// Memif, if set, carries the packets, and the veth only shows the pod its addresses.
	Memif *Memif
	// Tun says that the interface is one, which only VPP can serve. The veth then only shows that the pod lives.
	Tun bool
}

// Memif is a shared-memory interface. Its socket is the abstract one of the interface's name, in the pod's namespace.
type Memif struct {
	// L3 packets have no Ethernet header.
	L3 bool `json:"l3,omitempty"`
	// PodListens makes the pod the server. The client is the one to choose the queues.
	PodListens bool `json:"podListens,omitempty"`
	// RxQueues and TxQueues are as the pod sees them. Each of these three is 0 where any will do.
	RxQueues  int `json:"rxQueues,omitempty"`
	TxQueues  int `json:"txQueues,omitempty"`
	QueueSize int `json:"queueSize,omitempty"`
}

// What a Memif may ask for. A queue's size is a power of two.
const (
	MaxQueues                  = 64
	MinQueueSize, MaxQueueSize = 64, 16384
)
