package tenant

import (
	"encoding/json"
	"slices"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Status is one entry of a pod's network-status annotation (Network Plumbing Working Group's specification, §5).
type Status struct {
	Name      string   `json:"name"`
	Interface string   `json:"interface"`
	IPs       []string `json:"ips,omitempty"`
	MAC       string   `json:"mac,omitempty"`
	Default   bool     `json:"default,omitempty"`
}

// says holds if the entry has all that another has. Multus knows more of the default interface than we do.
func (s Status) says(other Status) bool {
	return s.Interface == other.Interface && (other.MAC == "" || s.MAC == other.MAC) && (other.Default || s.Name == other.Name) &&
		slices.Equal(slices.Sorted(slices.Values(s.IPs)), slices.Sorted(slices.Values(other.IPs)))
}

// WithStatus returns the annotation with some entries in it, and with those of other interfaces as they were, but for
// any on chains, which can go while a pod runs. If it is so already, it is returned as it is.
func WithStatus(annotation string, ours []Status) (string, error) {
	var entries []json.RawMessage
	var read []Status
	if json.Unmarshal([]byte(annotation), &entries) != nil || json.Unmarshal([]byte(annotation), &read) != nil {
		entries, read = nil, nil // no one could read it
	}

	changed := false
	for i, status := range slices.Backward(read) {
		if strings.HasPrefix(status.Name, v1alpha1.StatusPrefix) && !slices.ContainsFunc(ours, func(s Status) bool { return s.Interface == status.Interface }) {
			entries, read, changed = slices.Delete(entries, i, i+1), slices.Delete(read, i, i+1), true
		}
	}
	for _, status := range ours {
		i := slices.IndexFunc(read, func(s Status) bool { return s.Interface == status.Interface })
		if i >= 0 && read[i].says(status) {
			continue
		}
		entry, err := json.Marshal(status)
		if err != nil {
			return "", err
		}
		switch changed = true; {
		case i >= 0:
			entries[i] = entry
		case status.Default:
			entries, read = slices.Insert(entries, 0, entry), slices.Insert(read, 0, status)
		default:
			entries, read = append(entries, entry), append(read, status)
		}
	}
	if !changed {
		return annotation, nil
	}
	text, err := json.MarshalIndent(entries, "", "    ")
	return string(text), err
}
