// Package speaker speaks BGP, with GoBGP behind the types of package bgp.
package speaker

import _ "github.com/osrg/gobgp/v4/pkg/server"
