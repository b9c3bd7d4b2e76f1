package te

import "math"

// cost is what a path is judged by: its objective, and at a tie the IGP's metric.
type cost struct{ objective, metric int64 }

// unreachable is more than any path costs.
var unreachable = cost{math.MaxInt64, math.MaxInt64}

func (c cost) plus(d cost) cost { return cost{c.objective + d.objective, c.metric + d.metric} }

func (c cost) less(d cost) bool {
	return c.objective < d.objective || c.objective == d.objective && c.metric < d.metric
}

// rank orders paths: by the toll for what they share with another, then by cost, then by their number of segments.
type rank struct {
	cost
	toll, segments int32
}

func (r rank) cheaper(s rank) bool { return r.toll < s.toll || r.toll == s.toll && r.less(s.cost) }

func (r rank) before(s rank) bool {
	switch {
	case r.toll != s.toll:
		return r.toll < s.toll
	case r.objective != s.objective:
		return r.objective < s.objective
	case r.metric != s.metric:
		return r.metric < s.metric
	}
	return r.segments < s.segments
}

// queue is a binary heap. The searches spend most of their time in it, and container/heap would allocate for each entry.
type queue []entry

type entry struct {
	rank
	id int
}

func (q *queue) push(e entry) {
	*q = append(*q, e)
	q.rise(len(*q)-1, e)
}

// rise fills a hole. An entry passes its equals, so that a search among ties goes deep and not wide.
func (q queue) rise(hole int, e entry) {
	for hole > 0 && !q[(hole-1)/2].before(e.rank) {
		q[hole] = q[(hole-1)/2]
		hole = (hole - 1) / 2
	}
	q[hole] = e
}

func (q *queue) pop() entry {
	heap, n := *q, len(*q)-1
	first, last, hole := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*hole + 1 {
		if child+1 < n && heap[child+1].before(heap[child].rank) {
			child++
		}
		if !heap[child].before(last.rank) {
			break
		}
		heap[hole], hole = heap[child], child
	}
	heap[hole], *q = last, heap[:n]
	return first
}
