package controller

import (
	"hash/crc32"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

// planNumbers returns each Network's number, by name, unless there is none left.
func planNumbers(networks []*v1alpha1.Network, reports []*v1alpha1.SRNodeStatus) map[string]int32 {
	numbers, owners := map[string]int32{}, map[int32]string{}
	// Interfaces keep their number for life, so theirs is not free even if their Network has been forced out.
	used := map[string][]int32{}
	for _, report := range reports {
		for _, network := range report.Status.Networks {
			owners[network.Number], used[network.Name] = network.Name, append(used[network.Name], network.Number)
		}
	}
	give := func(name string, number int32) bool {
		if owner := owners[number]; numbers[name] == 0 && number >= 1 && number <= srv6.MaxNetworks && (owner == "" || owner == name) {
			numbers[name], owners[number] = number, name
		}
		return numbers[name] != 0
	}

	networks = slices.SortedStableFunc(slices.Values(networks), func(a, b *v1alpha1.Network) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	for _, network := range networks {
		for _, number := range slices.Concat([]int32{network.Status.Number}, used[network.Name]) {
			give(network.Name, number)
		}
	}
	// From a hash, so that a deleted network's SIDs, which a router may still send to, seldom go to the very next one.
	for _, network := range networks {
		for n := crc32.ChecksumIEEE([]byte(network.UID)) % srv6.MaxNetworks; len(owners) < srv6.MaxNetworks && !give(network.Name, int32(n%srv6.MaxNetworks+1)); n++ {
		}
	}
	return numbers
}
