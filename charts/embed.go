// Package charts holds the Helm chart, so that a program can install Sixlane with no checkout at hand.
package charts

import "embed"

// FS holds the chart, in the directory sixlane.
//
//go:embed all:sixlane
var FS embed.FS
