// Package version holds the release that the programs, the image and the chart share.
package version

// Version is set at link time with -X sixlane.dev/sixlane/internal/version.Version=X.
var Version = "0.1.0"
