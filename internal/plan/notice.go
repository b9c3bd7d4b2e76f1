package plan

import "fmt"

// Object names one of Kubernetes' own objects, whose status is not ours to write.
type Object struct{ APIVersion, Kind, Namespace, Name, UID string }

// Key returns NAMESPACE/NAME.
func (o Object) Key() string { return o.Namespace + "/" + o.Name }

// Notice is a problem with such an object, for its owner to find in an Event.
type Notice struct {
	About           Object
	Reason, Message string
}

// summarise makes one warning of any number of notices.
func summarise(notices []Notice) []*Problem {
	if len(notices) == 0 {
		return nil
	}
	warning := &Problem{notices[0].Reason, notices[0].Message}
	if more := len(notices) - 1; more > 0 {
		warning.Message += fmt.Sprintf(" (and %d more: see their Events)", more)
	}
	return []*Problem{warning}
}
