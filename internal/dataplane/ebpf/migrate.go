package ebpf

import (
	"errors"

	"github.com/cilium/ebpf"
)

// flowV1 is a flow's entry in layout v1, which noted only those that came out of the stack. Its key has not changed.
type flowV1 struct {
	Seen    uint32
	Closing bool
	_       [3]byte
}

// closed is CLOSED in flow.h.
const closed = 3

func (old flowV1) migrated(table string) bpfFlow {
	flow := bpfFlow{Seen: old.Seen, Kind: bpfFlowKindFLOW_THROUGH_STACK, Established: table == bpfMapConnections}
	if old.Closing {
		flow.Closed = closed
	}
	return flow
}

// copyLearned adds to a learned table the entries of an earlier one that it lacks.
func copyLearned(name string, from, to *ebpf.Map) error {
	var problems []error
	add := func(key bpfTuple, flow bpfFlow) {
		if err := to.Update(&key, &flow, ebpf.UpdateNoExist); !errors.Is(err, ebpf.ErrKeyExist) {
			problems = append(problems, err)
		}
	}
	var err error
	if from.ValueSize() == to.ValueSize() {
		err = eachEntry(from, add)
	} else {
		err = eachEntry(from, func(key bpfTuple, old flowV1) { add(key, old.migrated(name)) })
	}
	return errors.Join(append(problems, err)...)
}
