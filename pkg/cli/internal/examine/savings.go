package examine

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// This file has the topics that save money, by emptying nodes for an autoscaler to remove.

// mostPodsToSurvive is the size up to which each emptied node is checked by playing the loss of every zone.
// That takes too long in a larger cluster, which keeps one zone's worth of room free instead.
const mostPodsToSurvive = 5000

const noNodeIsOurs = "Karpenter decides which of the nodes go"

// packingTopic takes any node whose pods fit elsewhere. A line such as 50% would miss the small nodes that
// their DaemonSets alone keep above it.
func packingTopic(in planner.Input, scalers *Autoscalers) *topic {
	t := &topic{
		Topic: report.Topic{Title: "Nodes whose pods fit elsewhere"},
		name:  "packing", comments: []string{"Empties the nodes whose pods fit elsewhere, for the autoscaler to remove."},
		goal: spec{Drain: &v1alpha1.DrainGoal{Below: v1alpha1.Thresholds{"cpu": 100}}}, flags: []string{"--below cpu=100"},
		companion: headroomTopic(in, scalers),
	}
	t.saveSafely(in.Snapshot)
	if !t.selectNodes(in, "--drain", &t.goal.Drain.From, scalers.ourNodes()) {
		t.Skipped = noNodeIsOurs
	}
	t.selectNodes(in, "--node-selector", &t.goal.NodeSelector, scalers.notConsolidated())
	return t
}

// headroomTopic keeps packing from filling nodes to the brim, since no request may set back one of a higher rank.
// By itself it moves a pod only to a node that is under half full, so it is quiet in a cluster that is full.
func headroomTopic(in planner.Input, scalers *Autoscalers) *topic {
	const brim = report.Brim
	t := &topic{
		name:     "headroom",
		comments: []string{fmt.Sprintf("Keeps packing from filling a node past %d%%, and relieves such a node while another is under half full.", brim)},
		goal: spec{Load: &v1alpha1.LoadGoal{
			High: v1alpha1.Thresholds{"cpu": brim, "memory": brim, "pods": brim},
			Low:  v1alpha1.Thresholds{"cpu": 50, "memory": 50, "pods": 50},
		}},
	}
	t.selectNodes(in, "--node-selector", &t.goal.NodeSelector, scalers.notConsolidated())
	t.keepDatabasesOffSpot(in.Snapshot)
	return t
}

// spotTopic drains onto the spot nodes, if one label marks those.
func spotTopic(in planner.Input, scalers *Autoscalers) *topic {
	t := &topic{
		Topic: report.Topic{Title: "On-demand nodes whose pods fit on spot"},
		name:  "back-to-spot", comments: []string{"Empties the on-demand nodes whose pods fit on spot, for the autoscaler to remove."},
		goal: spec{Drain: &v1alpha1.DrainGoal{}},
	}
	t.saveSafely(in.Snapshot)
	key, value := spotLabel(in.Snapshot)
	if key == "" || !t.selectNodes(in, "--to", &t.goal.Drain.To, requirement(key, metav1.LabelSelectorOpIn, value)) {
		t.Skipped = "no label tells spot nodes from others"
		return t
	}
	from := slices.Concat(requirement(key, metav1.LabelSelectorOpNotIn, value), scalers.ourNodes())
	if slices.ContainsFunc(in.Snapshot.Nodes, func(n *cluster.Node) bool { return cluster.ControlPlane(n.Node) }) {
		from = append(from, v1alpha1.Requirement{Key: cluster.ControlPlaneLabel, Operator: metav1.LabelSelectorOpDoesNotExist})
	}
	if !t.selectNodes(in, "--drain", &t.goal.Drain.From, from) {
		t.Skipped = noNodeIsOurs
	}
	return t
}

// saveSafely makes a topic one that saves money, and adds what keeps that from making a failure worse.
func (t *topic) saveSafely(snapshot *cluster.Snapshot) {
	t.Optional, t.mostMoves = true, movesToEmpty
	zones, pods := len(outage.Domains(snapshot, corev1.LabelTopologyZone)), 0
	for _, node := range snapshot.Nodes {
		pods += len(node.Pods)
	}
	switch {
	case zones < 2:
	case pods <= mostPodsToSurvive:
		t.goal.Drain.Survive = []v1alpha1.Key{corev1.LabelTopologyZone}
		t.flags = append(t.flags, "--survive "+corev1.LabelTopologyZone)
		t.comments = append(t.comments, "A node stays if the loss of a zone would be worse without it.")
	case zones < 5: // With more, the default buffer is one zone's worth already.
		share := (100 + zones - 1) / zones
		t.goal.Drain.MinimumBufferPercentage = new(v1alpha1.Percent(share))
		t.flags = append(t.flags, fmt.Sprint("--min-buffer ", share))
		t.comments = append(t.comments, "The buffer is one zone's worth of room.")
	}
}

// spotLabel returns the label that all spot nodes have and no others do, if there are nodes of both kinds.
func spotLabel(snapshot *cluster.Snapshot) (key, value string) {
	for _, key := range price.CapacityLabels() {
		var spot, others []string
		for _, node := range snapshot.Nodes {
			if price.CapacityType(node.Node) == "spot" {
				spot = append(spot, node.Labels[key])
			} else {
				others = append(others, node.Labels[key])
			}
		}
		spot = slices.Compact(spot)
		if len(spot) == 1 && spot[0] != "" && len(others) > 0 && !slices.Contains(others, spot[0]) {
			return key, spot[0]
		}
	}
	return "", ""
}
