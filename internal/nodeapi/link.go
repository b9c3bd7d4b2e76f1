package nodeapi

import (
	"crypto/sha256"
	"fmt"
)

// LinkPrefix starts the name of every interface that Sixlane makes on a node for a pod.
const LinkPrefix = "sxl"

// LinkName returns the name of the node's end of a sandbox's veth. It leaves room for one more character.
func LinkName(containerID, iface string) string {
	const length = 14
	return fmt.Sprintf("%s%x", LinkPrefix, sha256.Sum256([]byte(containerID+"/"+iface)))[:length]
}
