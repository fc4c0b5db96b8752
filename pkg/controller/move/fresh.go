package move

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
)

// cacheIsStale reports whether the API server knows something that the checks just made did not: a change
// to the pod, its controller, its node, the target or the request, a new pod on the target, a
// sibling that is no longer Ready, a team's mark, or a pause. A watch can lag without any sign, and an eviction is final.
func (s *step) cacheIsStale(ctx context.Context, pod *cluster.Pod) (bool, error) {
	workload := s.workload()
	checked := []client.Object{pod.Pod}
	if source := s.snapshot.Node(pod.Spec.NodeName); source != nil {
		checked = append(checked, source.Node)
	}
	var target *cluster.Node // It no longer matters once the replacement has a node.
	if s.move.AwaitsReplacement() && !s.leftToScheduler() {
		target = s.snapshot.Node(s.move.Spec.TargetNode)
		checked = append(checked, target.Node)
	}
	if request := s.request(); request != nil {
		checked = append(checked, request)
	}
	if controller, ok := workload.Controller.(client.Object); ok {
		checked = append(checked, controller)
	}
	for _, known := range checked {
		if changed, err := s.changed(ctx, known); changed || err != nil {
			return changed, err
		}
	}
	if target != nil {
		if gained, err := s.gainedPods(ctx, target); gained || err != nil {
			return gained, err
		}
	}
	if lost, err := s.lostReplicas(ctx, pod, workload); lost || err != nil {
		return lost, err
	}
	for _, source := range s.snapshot.MarkSources(pod) {
		if changed, err := s.marksChanged(ctx, pod.Namespace, source); changed || err != nil {
			return changed, err
		}
	}
	paused, err := pause.Read(ctx, s.Client)
	return paused != "", err
}

// marksChanged compares the marks themselves, since labels and annotations change without a new generation.
// It lists by name, which needs no right beyond those of the Store's watches.
func (s *step) marksChanged(ctx context.Context, namespace string, source cluster.MarkSource) (bool, error) {
	if source.Kind == "Namespace" {
		namespace = ""
	}
	live := &metav1.PartialObjectMetadataList{}
	live.SetGroupVersionKind(source.GroupVersion().WithKind(source.Kind + "List"))
	err := s.Client.List(ctx, live, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: source.Name})
	if err != nil {
		return false, fmt.Errorf("reading the marks of %s: %w", source, err)
	}
	var marks []cluster.Mark
	if len(live.Items) > 0 {
		marks = cluster.MarksOf(&live.Items[0])
	}
	return !slices.Equal(marks, cluster.MarksOf(source.Object)), nil
}

func (s *step) gainedPods(ctx context.Context, node *cluster.Node) (bool, error) {
	var live corev1.PodList
	if err := s.Client.List(ctx, &live, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return false, fmt.Errorf("listing the target's pods: %w", err)
	}
	for i := range live.Items {
		pod := &live.Items[i]
		if !load.Finished(pod) && !slices.ContainsFunc(node.Pods, func(known *cluster.Pod) bool { return known.UID == pod.UID }) {
			return true, nil
		}
	}
	return false, nil
}

func (s *step) lostReplicas(ctx context.Context, pod *cluster.Pod, workload *cluster.Workload) (bool, error) {
	selector, err := selectorOf(workload.Controller)
	if selector == nil || err != nil {
		return false, err
	}
	var siblings corev1.PodList
	if err := s.Client.List(ctx, &siblings, client.InNamespace(pod.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return false, fmt.Errorf("listing the pod's siblings: %w", err)
	}
	ready := 0
	for i := range siblings.Items {
		sibling := &siblings.Items[i]
		if owner := metav1.GetControllerOfNoCopy(sibling); owner != nil && owner.UID == pod.ControllerUID() && sibling.DeletionTimestamp == nil && podutil.IsPodReady(sibling) {
			ready++
		}
	}
	return ready < workload.Ready, nil
}

func (s *step) changed(ctx context.Context, known client.Object) (bool, error) {
	kind, err := s.Client.GroupVersionKindFor(known)
	if err != nil {
		return false, err
	}
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(kind)
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(known), live); err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	if kind.Kind != "Pod" && kind.Kind != "Node" { // Only the spec matters, and status changes with every move.
		return live.UID != known.GetUID() || live.Generation != known.GetGeneration(), nil
	}
	return live.ResourceVersion != known.GetResourceVersion(), nil
}

func selectorOf(controller runtime.Object) (labels.Selector, error) {
	switch c := controller.(type) {
	case *appsv1.ReplicaSet:
		return metav1.LabelSelectorAsSelector(c.Spec.Selector)
	case *appsv1.StatefulSet:
		return metav1.LabelSelectorAsSelector(c.Spec.Selector)
	case *corev1.ReplicationController:
		return labels.SelectorFromSet(c.Spec.Selector), nil
	}
	return nil, nil
}
