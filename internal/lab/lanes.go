package lab

import (
	"context"
	"fmt"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// WaitForProtection waits until a Lane is ready for a failure. Both ways, its one active path passes just these
// routers, and it has a standby that answers probes.
func (l *Lab) WaitForProtection(ctx context.Context, name string, routers []string) error {
	back := slices.Clone(routers)
	slices.Reverse(back)
	return waitForObject(ctx, l, "lanes", name, func(lane *v1alpha1.Lane) error {
		if err := checkReady(lane.Status.Conditions, lane.Generation); err != nil {
			return err
		}
		for _, way := range [][]string{routers, back} {
			if err := checkProtection(lane.Status.Routes, way); err != nil {
				return fmt.Errorf("from %s: %w", way[0], err)
			}
		}
		return nil
	})
}

func checkProtection(routes []v1alpha1.LaneRoute, routers []string) error {
	byState := map[v1alpha1.PathState][][]string{}
	for _, route := range routes {
		if route.From != routers[0] || route.To != routers[len(routers)-1] {
			continue
		}
		for _, path := range route.Paths {
			if path.Liveness != v1alpha1.LivenessUp {
				return fmt.Errorf("the path %v is %q", path.Routers, path.Liveness)
			}
			byState[path.State] = append(byState[path.State], path.Routers)
		}
	}
	active, standby := byState[v1alpha1.PathActive], byState[v1alpha1.PathStandby]
	if len(active) != 1 || !slices.Equal(active[0], routers) || len(standby) == 0 {
		return fmt.Errorf("%v is active, and %v stands by", active, standby)
	}
	return nil
}
