package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	nodeutil "k8s.io/component-helpers/node/util"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// nodeIndex holds the cache's own objects, which must not be changed.
type nodeIndex struct {
	sorted               []*corev1.Node
	byName, byProviderID map[string]*corev1.Node
}

func (p *pass) readCluster(ctx context.Context) error {
	var list corev1.NodeList
	if err := p.Nodes.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	p.nodes = nodeIndex{byName: map[string]*corev1.Node{}, byProviderID: map[string]*corev1.Node{}}
	for i := range list.Items {
		node := &list.Items[i]
		p.nodes.sorted = append(p.nodes.sorted, node)
		p.nodes.byName[node.Name] = node
		if node.Spec.ProviderID != "" {
			p.nodes.byProviderID[node.Spec.ProviderID] = node
		}
	}
	slices.SortFunc(p.nodes.sorted, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	return p.readRequests(ctx)
}

func (p *pass) threatened(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(p.spec.Taints, v1alpha1.Key(taint.Key))
	})
}

// threatenedNode returns a fallback's node while it exists and has the taint.
func (p *pass) threatenedNode(f *v1alpha1.Fallback) *corev1.Node {
	if node := p.nodes.byName[f.Node]; node != nil && node.UID == f.NodeUID && p.threatened(node) {
		return node
	}
	return nil
}

// unidentified returns a Ready node of the group that cannot be matched to a machine, if there is one.
func (p *pass) unidentified(g *group) *corev1.Node {
	for _, node := range p.nodes.sorted {
		if node.Spec.ProviderID == "" && isReady(node) && g.selector.Matches(labels.Set(node.Labels)) {
			return node
		}
	}
	return nil
}

func readiness(node *corev1.Node) corev1.NodeCondition {
	_, ready := nodeutil.GetNodeCondition(&node.Status, corev1.NodeReady)
	return ptr.Deref(ready, corev1.NodeCondition{})
}

func isReady(node *corev1.Node) bool { return readiness(node).Status == corev1.ConditionTrue }

func (p *pass) stable(node *corev1.Node) bool {
	return isReady(node) && p.passed(readiness(node).LastTransitionTime.Time, p.spec.SpotStableSeconds)
}

// removable reports whether ending a machine harms no pod: its node, if any, has none and cannot be given one.
// It asks the API server itself, as this is the last check before a machine is ended.
func (p *pass) removable(ctx context.Context, cached *corev1.Node) (bool, error) {
	if cached == nil {
		return true, nil
	}
	node := &corev1.Node{}
	if err := p.Client.Get(ctx, client.ObjectKeyFromObject(cached), node); err != nil {
		return false, client.IgnoreNotFound(err) // The cache will catch up.
	}
	if isReady(node) && v1alpha1.DrainMarkOf(node).Phase != v1alpha1.DrainEmptied {
		return false, nil
	}
	occupied, err := p.occupied(ctx, node)
	return !occupied && err == nil, err
}

// occupied reports whether a node runs any pod but its DaemonSet and mirror pods.
func (p *pass) occupied(ctx context.Context, node *corev1.Node) (bool, error) {
	var pods corev1.PodList
	if err := p.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return false, fmt.Errorf("listing the pods of node %s: %w", node.Name, err)
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		// Without a kubelet, a deleted pod stays for ever.
		stuck := pod.DeletionTimestamp != nil && !isReady(node)
		return !mirror && !finished && !stuck && (owner == nil || owner.Kind != "DaemonSet")
	}), nil
}
