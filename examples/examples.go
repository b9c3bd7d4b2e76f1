// Package examples holds the manifests that the demo applies, so that it runs away from the checkout.
package examples

import _ "embed"

// TwoPods is a client on worker1 and a server on worker2.
//
//go:embed two-pods.yaml
var TwoPods string

// ViaR5 is an SRPolicy from worker1 to worker2 through r5.
//
//go:embed via-r5.yaml
var ViaR5 string

// VideoLane is a second pod on worker1, and then a protected Lane of the lowest latency for it.
//
//go:embed video-lane.yaml
var VideoLane string
