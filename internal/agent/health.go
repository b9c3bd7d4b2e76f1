package agent

import "log/slog"

// mostLogged bounds the lines of one update, for when an uplink takes every list with it.
const mostLogged = 16

// takeHealth puts what probes have shown in the snapshot, and logs the lists that have failed or recovered.
func (a *agent) takeHealth() {
	before, logged := a.snapshot.Health, 0
	if a.snapshot.Health = a.prober.Health(); a.result == nil {
		return
	}
	for _, list := range a.result.ProbedLists {
		if was, is := before.Of(list.Target.ID), a.snapshot.Health.Of(list.Target.ID); is.MovesTraffic(was) && logged < mostLogged {
			logged++
			slog.Info("a segment list is "+string(is.Liveness), "endpoint", list.Policy.Endpoint, "color", list.Policy.Color,
				"source", list.Path.Kind+"/"+list.Path.Source, "path", list.Path.Name, "list", list.Index)
		}
	}
}
