package te

import "slices"

// network is a flow network in which each router is an entrance and an exit with a pipe between them, so that its
// capacity can be limited like a link's. Pipe i^1 undoes pipe i.
type network struct {
	pipes []pipe
	from  [][]int
}

type pipe struct {
	to   int
	cost cost
	// arc is nil inside a router, and in a pipe that undoes another.
	arc *arc
	// element is the router or link whose capacity the pipe has, or noElement in a pipe that undoes another.
	element int
}

func entrance(r int) int { return 2 * r }
func exit(r int) int     { return 2*r + 1 }

func (e *Engine) newNetwork() *network {
	n := &network{from: make([][]int, 2*len(e.routers))}
	add := func(from int, p pipe) {
		n.from[from], n.from[p.to] = append(n.from[from], len(n.pipes)), append(n.from[p.to], len(n.pipes)+1)
		n.pipes = append(n.pipes, p, pipe{to: from, cost: cost{-p.cost.objective, -p.cost.metric}, element: noElement})
	}
	for r := range e.routers {
		add(entrance(r), pipe{to: exit(r), element: r})
	}
	for _, a := range e.arcs {
		if !e.closed[a.link] {
			add(exit(a.from), pipe{entrance(a.to), a.cost(e.objective), a, a.link})
		}
	}
	return n
}

// disjointWays returns the two ways with the least total cost that share only the routers and links that every way
// passes: a least-cost flow of two units, as in Bhandari's algorithm. They heed only what is closed, and have no lists.
func (e *Engine) disjointWays(a, b int) []*way {
	if a == b {
		return nil
	}
	if e.network == nil {
		e.network = e.newNetwork()
	}
	n := e.network
	room := make([]int8, len(n.pipes))
	for i := 0; i < len(room); i += 2 {
		room[i] = 1
	}
	for _, i := range n.augment(room, exit(a), entrance(b)) {
		if island := e.islandsWithout(n.pipes[i].element); island[a] != island[b] {
			room[i]++
		}
	}
	n.augment(room, exit(a), entrance(b))
	return []*way{n.drain(room, exit(a), entrance(b)), n.drain(room, exit(a), entrance(b))}
}

// augment sends one more unit along the cheapest pipes that have room, and returns them. Undoing has a negative cost,
// so this is Bellman and Ford's algorithm.
func (n *network) augment(room []int8, source, sink int) (path []int) {
	least, last := slices.Repeat([]cost{unreachable}, len(n.from)), make([]int, len(n.from))
	least[source] = cost{}
	for q := (queue{{id: source}}); len(q) > 0; {
		next := q.pop()
		if next.cost != least[next.id] {
			continue
		}
		for _, i := range n.from[next.id] {
			p := &n.pipes[i]
			if c := next.plus(p.cost); room[i] > 0 && c.less(least[p.to]) {
				least[p.to], last[p.to] = c, i
				q.push(entry{rank{cost: c}, p.to})
			}
		}
	}
	for at := sink; at != source; at = n.pipes[last[at]^1].to {
		room[last[at]]--
		room[last[at]^1]++
		path = append(path, last[at])
	}
	return path
}

// drain takes one unit out of the flow, and returns its way.
func (n *network) drain(room []int8, source, sink int) *way {
	var walk []*arc
	for at := source; at != sink; {
		i := n.from[at][slices.IndexFunc(n.from[at], func(i int) bool { return i%2 == 0 && room[i^1] > 0 })]
		room[i^1]--
		if at = n.pipes[i].to; n.pipes[i].arc != nil {
			walk = append(walk, n.pipes[i].arc)
		}
	}
	return wayOver(walk)
}
