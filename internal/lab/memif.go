package lab

import "sixlane.dev/sixlane/internal/lab/memif"

// StartMemif plays the program behind a pod's memif. The peer's Namespace is a place.
func (l *Lab) StartMemif(pod string, options memif.Options) (*memif.Peer, error) {
	network, err := l.NetworkNamespace(pod)
	if err != nil {
		return nil, err
	}
	options.Enter = func(f func() error) error { return l.Do(network, f) }
	return memif.Start(options)
}
