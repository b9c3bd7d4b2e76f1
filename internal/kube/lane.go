package kube

import (
	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lane"
)

func laneSection() *section[*lane.Lane] {
	return newSection(&v1alpha1.Lane{}, &v1alpha1.LaneList{}, func(object *v1alpha1.Lane) []*lane.Lane { return []*lane.Lane{lane.Read(object)} })
}
