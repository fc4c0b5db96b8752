// Package boot tells a node that is still starting from one that is in service or broken.
package boot

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// Timeout is how long after it joined a node is taken to be starting.
const Timeout = 10 * time.Minute

func startsWith(t corev1.Taint) bool {
	return strings.HasSuffix(t.Key, "not-ready") || t.Key == corev1.TaintNodeNetworkUnavailable ||
		t.Key == "node.cloudprovider.kubernetes.io/uninitialized" || t.Key == "karpenter.sh/unregistered"
}

// Done reports whether a node is usable and rid of the taints that it starts with.
func Done(node *corev1.Node) bool {
	return cluster.Usable(node) && !slices.ContainsFunc(node.Spec.Taints, startsWith)
}

// UnderWay reports whether a node has joined lately, and only needs time to take pods.
func UnderWay(node *corev1.Node, now time.Time) bool {
	young := now.Before(node.CreationTimestamp.Add(Timeout))
	return young && !Done(node) && !node.Spec.Unschedulable && !cluster.Departing(node)
}

// Afterwards returns a node without the taints that it starts with.
func Afterwards(node *corev1.Node) *corev1.Node {
	after := *node
	after.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), startsWith)
	return &after
}
