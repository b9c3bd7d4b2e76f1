// Package hack carries the set-up script, so that sixlane-lab can run it away from the checkout.
package hack

import _ "embed"

// Setup is the Bash script that installs what the lab needs.
//
//go:embed setup.sh
var Setup string
