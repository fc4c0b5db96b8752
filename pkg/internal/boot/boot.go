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

// Network and storage agents keep pods off a node with a taint until they are up, and some do so again whenever
// they restart. Its key is the agent's to choose, but has one of these ends, in any case and with any hyphens.
var (
	startupPrefixes = []string{
		"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/", "readiness.k8s.io/",
	}
	startupSuffixes = []string{"notready", "networkunavailable", "uninitialized", "karpenter.sh/unregistered"}
)

// StartupTaint reports whether a taint only says that something on the node has yet to start.
func StartupTaint(t corev1.Taint) bool {
	plain := strings.ToLower(strings.ReplaceAll(t.Key, "-", ""))
	return slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(t.Key, prefix) }) ||
		slices.ContainsFunc(startupSuffixes, func(suffix string) bool { return strings.HasSuffix(plain, suffix) })
}

// Done reports whether a node is usable and rid of the taints that it starts with.
func Done(node *corev1.Node) bool {
	return cluster.Usable(node) && !slices.ContainsFunc(node.Spec.Taints, StartupTaint)
}

// UnderWay reports whether a node has joined lately, and only needs time to take pods.
func UnderWay(node *corev1.Node, now time.Time) bool {
	young := now.Before(node.CreationTimestamp.Add(Timeout))
	return young && !Done(node) && !node.Spec.Unschedulable && !cluster.Departing(node)
}

// Afterwards returns a node without the taints that it starts with.
func Afterwards(node *corev1.Node) *corev1.Node {
	after := *node
	after.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), StartupTaint)
	return &after
}

// statePrefixes begin the keys of taints that tell of a node's state, and not of its kind.
var statePrefixes = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/", "kore.boring.io/",
}

// Passing reports whether a taint lifts by itself, or goes with the node. Another node of the same kind would not keep it.
func Passing(t corev1.Taint) bool {
	marksRemoval := cluster.Departing(&corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{t}}})
	return marksRemoval || StartupTaint(t) || slices.ContainsFunc(statePrefixes, func(prefix string) bool { return strings.HasPrefix(t.Key, prefix) })
}
