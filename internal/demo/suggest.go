package demo

import (
	"context"
	"fmt"
)

const moveToR6 = `'{"spec":{"paths":[{"segmentLists":[{"segments":["fcff:6::1"]}]}]}}'`

// suggest leaves some traffic to look at, and says what to try.
func (d *Paths) suggest(ctx context.Context) error {
	keepPinging := fmt.Sprintf("ping -c 3600 %s </dev/null >/dev/null 2>&1 &", d.server.address)
	if _, err := d.kubectl(ctx, "", "exec", "client", "--", "sh", "-c", keepPinging); err != nil {
		return err
	}
	d.heading("The lab is still up, and client will ping server for an hour. Try:")
	d.try("Ask the data plane what it does with a packet, and why", "run", " -- sixlane trace client server")
	d.try("See every node and SR policy", "run", " -- sixlane status")
	d.try("Watch the packets reach r5", "run", " --on r5 -- tcpdump -c 3 -nvi to-r4 ip6 proto 43 and dst fcff:5::1")
	d.try("Go through r6 instead (router N is fcff:N::1), and trace again", "run", " -- kubectl patch srpolicy via-r5 --type merge -p "+moveToR6)
	d.try("Slow the Lane's path down, and it moves within seconds", "link", " r4 r6 delay 30")
	d.try("Draw the Lane's paths", "run", " -- sixlane map -o svg > map.svg")
	d.try("Remove the lab", "down", "")
	return nil
}
