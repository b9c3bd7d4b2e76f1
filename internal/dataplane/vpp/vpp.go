// Package vpp is the data plane in a VPP that runs beside the agent.
package vpp

import (
	"errors"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/trace"
)

// Options say where VPP is, and how it takes its interfaces.
type Options struct {
	// Dir has VPP's api.sock and stats.sock.
	Dir    string
	Driver config.Driver
	Mode   config.VPPMode
	// Changed is called when VPP has come or gone. The next Apply then reads it back.
	Changed func()
}

// DataPlane implements dataplane.DataPlane.
type DataPlane struct{ options Options }

var _ dataplane.DataPlane = (*DataPlane)(nil)

var errUnfinished = errors.New("the VPP data plane is not written yet")

// Open needs no VPP yet. While there is none, or one that will not do, Apply says so.
func Open(options Options) *DataPlane { return &DataPlane{options} }

// Apply implements dataplane.DataPlane.
func (d *DataPlane) Apply(dataplane.State) error { return errUnfinished }

// Steer implements dataplane.DataPlane.
func (d *DataPlane) Steer(map[dataplane.PolicyKey]dataplane.Policy) error { return errUnfinished }

// Distrust implements dataplane.DataPlane.
func (d *DataPlane) Distrust() {}

// Shortfalls implements dataplane.DataPlane.
func (d *DataPlane) Shortfalls() []dataplane.Shortfall { return nil }

// Stats implements dataplane.DataPlane.
func (d *DataPlane) Stats() (dataplane.Stats, error) { return dataplane.Stats{}, errUnfinished }

// Trace implements dataplane.DataPlane.
func (d *DataPlane) Trace(trace.Packet) (trace.Result, error) { return trace.Result{}, errUnfinished }

// Version returns that of the VPP at hand, if there is one.
func (d *DataPlane) Version() string { return "" }

// Close lets go of VPP, which goes on forwarding.
func (d *DataPlane) Close() error { return nil }

// Remove takes away what the data plane has put in the node's own stack. It needs no VPP.
func Remove() error { return nil }
