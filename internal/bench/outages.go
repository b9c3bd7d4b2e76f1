package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/outage"
)

const worst = "-worst"

// measureOutages fails the links of the shortest path in turn, under the Lane's stream and an uncoloured one.
func (t *failoverTrial) measureOutages(ctx context.Context) (results []Result, err error) {
	var opened closers
	defer func() { err = errors.Join(err, opened.Close()) }()
	colored, err := t.protect(ctx)
	if err != nil {
		return nil, err
	}
	opened.add(colored)
	plain, err := outage.Start(ctx, t.lab, t.plain, t.server)
	if err != nil {
		return nil, err
	}
	opened.add(plain)

	var ofLane, ofISIS []float64
	for i := range t.Drops {
		link := [2]string(shortestPath[i%(len(shortestPath)-1):])
		gaps, err := t.dropOnce(ctx, link, colored, plain)
		if err != nil {
			return nil, fmt.Errorf("dropping on %s-%s: %w", link[0], link[1], err)
		}
		ofLane, ofISIS = append(ofLane, gaps[0]), append(ofISIS, gaps[1])
		t.Progress(fmt.Sprintf("drop %d of %d, on %s-%s: the Lane lost %.0f ms, and IS-IS %.0f ms", i+1, t.Drops, link[0], link[1], gaps[0], gaps[1]))
	}
	return []Result{
		resultOf(variantProtected, testOutage, "ms", ofLane...), resultOf(variantISIS, testOutage, "ms", ofISIS...),
		resultOf(variantProtected, testOutage+worst, "ms", slices.Max(ofLane)), resultOf(variantISIS, testOutage+worst, "ms", slices.Max(ofISIS)),
	}, nil
}

// dropOnce returns each stream's longest gap, from the failure until the last of them has recovered.
func (t *failoverTrial) dropOnce(ctx context.Context, link [2]string, streams ...*outage.Stream) (gaps []float64, err error) {
	if err := t.awaitCrossing(ctx, link, t.colored, t.plain); err != nil {
		return nil, err
	}
	if _, err := reportsOf(ctx, streams); err != nil {
		return nil, err
	}
	// The failure must not keep step with the probes, or with IS-IS's hellos.
	if err := pause(ctx, rand.N(time.Second)); err != nil {
		return nil, err
	}
	if err := t.lab.SetLink(link[0], link[1], lab.LinkDrop); err != nil {
		return nil, err
	}
	first, err := reportsOf(ctx, streams)
	if err != nil {
		return nil, err
	}
	// Meanwhile the controller and IS-IS have both reacted, which may have cost the Lane more.
	second, err := reportsOf(ctx, streams)
	if err != nil {
		return nil, err
	}
	for i := range streams {
		if first[i].Lost == 0 {
			return nil, errors.New("a stream lost nothing, so it was not on that link")
		}
		gaps = append(gaps, milliseconds(first[i].Add(second[i]).Longest))
	}
	return gaps, t.mend(ctx, link)
}

func reportsOf(ctx context.Context, streams []*outage.Stream) (reports []outage.Report, err error) {
	reports = make([]outage.Report, len(streams))
	for i, stream := range streams {
		if reports[i], err = stream.Report(ctx); err != nil {
			return nil, err
		}
	}
	return reports, nil
}

// mend returns once all is as it was before the failure.
func (t *failoverTrial) mend(ctx context.Context, link [2]string) error {
	if err := t.lab.SetLink(link[0], link[1], lab.LinkUp); err != nil {
		return err
	}
	if err := await(ctx, "every link to be up", podPatience, func() (bool, error) {
		var all v1alpha1.TopologyList
		err := t.api.List(ctx, &all)
		return len(all.Items) > 0 && !slices.ContainsFunc(all.Items[0].Status.Links, isInDoubt), err
	}); err != nil {
		return err
	}
	return t.lab.WaitForProtection(ctx, protectedLane, shortestPath)
}

func isInDoubt(link v1alpha1.LinkReport) bool { return link.Liveness != v1alpha1.LivenessUp }
