package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

var zones = []string{"a", "b", "c"}

func outage(int) scenario {
	c := &fixture.Cluster{Namespace: "shop"}
	for _, zone := range zones {
		c.Node(zone+"-1", fixture.Size("8", "32Gi"), fixture.Zone(zone))
		c.Node(zone+"-2", fixture.Size("8", "32Gi"), fixture.Zone(zone))
	}
	survivors := slices.Repeat([]string{"a-1", "b-1", "a-2", "b-2"}, 3)
	spread := func(app string) fixture.PodOption { return fixture.Spread(app, corev1.LabelTopologyZone) }
	c.ReplicaSet("web", survivors[:9], fixture.Requests("1", "2Gi"), spread("web"), unedited)
	c.ReplicaSet("api", survivors[:6], fixture.Requests("1500m", "4Gi"), spread("api"), unedited)
	c.StatefulSet("cache", survivors[1:4], fixture.Requests("1", "6Gi"), spread("cache"), unedited)
	c.Budget("api", 1)

	return scenario{
		story: "a cluster after an outage: zone c is back, but every pod is still in zone a or b.",
		load:  loader(c),
		view:  []string{"workloads"}, goal: []string{"--repair", "--all-pods"},
		problem: "Skewed workloads", unmet: skewed,
	}
}

// skewed counts the apps that have two pods more in one zone than in another.
func skewed(_ context.Context, _ *sandbox.Sandbox, nodes []*framework.NodeInfo) (count int, _ error) {
	perZone := map[string][]int{}
	for _, node := range nodes {
		for _, pod := range node.GetPods() {
			app := pod.GetPod().Labels["app"]
			if perZone[app] == nil {
				perZone[app] = make([]int, len(zones))
			}
			perZone[app][slices.Index(zones, node.Node().Labels[corev1.LabelTopologyZone])]++
		}
	}
	for _, pods := range perZone {
		if slices.Max(pods)-slices.Min(pods) > 1 {
			count++
		}
	}
	return count, nil
}
