package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sixlane.dev/sixlane/examples"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/outage"
)

// The second act: the shortest path is made slow, so the Lane takes another, which then fails.
var (
	fastestPath           = path{"worker1", "r3", "r4", "r6", "r8", "worker2"}
	slowLink, failingLink = hop{"r2", "r7"}, hop{"r4", "r6"}
)

const (
	laneName  = "video"
	slowDelay = 5 * time.Millisecond
)

func (d *Paths) applyLane(ctx context.Context) (err error) {
	d.heading("6. Say what a workload needs instead: kubectl apply -f examples/video-lane.yaml")
	if err := d.lab.SetDelay(slowLink.from, slowLink.to, slowDelay); err != nil {
		return err
	}
	d.say("The link %s now takes %v, and IS-IS does not know. Beside client runs a pod video, in this Lane:\n", slowLink, slowDelay)
	_, lane, _ := strings.Cut(examples.VideoLane, "---\n")
	d.say("%s", quoted.Sprint(lane))
	if err := d.apply(ctx, examples.VideoLane); err != nil {
		return err
	}
	if d.video, err = d.findPod(ctx, "video"); err != nil {
		return err
	}
	if err := d.lab.WaitForProtection(ctx, laneName, fastestPath.routers()); err != nil {
		return err
	}
	d.say("lane/%s is Ready. Its two paths are computed, and the nodes probe them.", laneName)
	return d.pause(ctx)
}

func (d *Paths) showBothPods(ctx context.Context) error {
	d.heading("7. Ping server from both pods of worker1, and capture")
	d.say("From client:\n")
	seen, err := d.watchPings(ctx, d.client)
	if err != nil {
		return err
	}
	if err := seen.requests.steeredAlong(pathViaR5, r5); err != nil {
		return fmt.Errorf("the pings from client left r5: %w", err)
	}
	d.say("From video:\n")
	if seen, err = d.watchPings(ctx, d.video); err != nil {
		return err
	}
	if err := seen.followBothWays(fastestPath); err != nil {
		return fmt.Errorf("the pings from video did not take the fastest path: %w", err)
	}
	d.say("%s The Lane keeps off r5 and the slow link, both ways.", lit.Sprint("Two pods of one node take different paths to the same pod."))
	return d.pause(ctx)
}

func (d *Paths) showMap(ctx context.Context) error {
	d.heading("8. See what the nodes have measured: sixlane map")
	text, err := d.command(ctx, "", "sixlane", "map")
	if err != nil {
		return err
	}
	d.say("%s", strings.TrimSpace(text))
	return d.pause(ctx)
}

func (d *Paths) failSilently(ctx context.Context) error {
	d.heading(fmt.Sprintf("9. Break the Lane's path, with no loss of carrier: sixlane-lab link %s %s drop", failingLink.from, failingLink.to))
	report, err := d.measureFailure(ctx)
	if err != nil {
		return err
	}
	seen, err := d.watchPings(ctx, d.video)
	if err != nil {
		return err
	}
	if err := seen.followBothWays(shortestPath); err != nil {
		return fmt.Errorf("the pings from video did not move to the other path: %w", err)
	}
	d.say("video and server were sending each other a numbered datagram every %v, and %d were lost.", outage.Interval, report.Lost)
	d.say("%s The nodes moved by themselves; IS-IS waits 10 s for its neighbour.",
		lit.Sprintf("The outage lasted %d ms.", report.Longest.Round(time.Millisecond).Milliseconds()))
	if err := d.lab.SetLink(failingLink.from, failingLink.to, lab.LinkUp); err != nil {
		return err
	}
	d.say("The link is mended now, and the Lane returns to it after a hold time.")
	return d.pause(ctx)
}

func (d *Paths) measureFailure(ctx context.Context) (report outage.Report, err error) {
	stream, err := outage.Start(ctx, d.lab, d.video.end(), d.server.end())
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	if err := d.lab.SetLink(failingLink.from, failingLink.to, lab.LinkDrop); err != nil {
		return report, err
	}
	if report, err = stream.Report(ctx); err == nil && report.Lost == 0 {
		err = fmt.Errorf("nothing was lost, so the Lane was not on %s", failingLink)
	}
	return report, err
}

func (p pod) end() outage.End { return outage.End{Place: "pod/" + p.name, Address: p.address} }
