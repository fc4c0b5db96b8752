package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/dump"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
)

// newRevision stands for the hash of a template that has just been applied.
const newRevision = "applied"

// apply adds to the edits what the API server and the controllers would make of the manifests.
func (f *forecast) apply(e *edits) error {
	volumes := newStorage(f.Snapshot, f.Add.others)
	e.with = append(e.with, volumes.others...)
	existing, total := f.podsByWorkload(), 0
	for _, w := range f.Add.workloads {
		old := existing[w.Name]
		if w.Kind == "Deployment" { // It adopts a ReplicaSet of its name that has no owner.
			old = slices.Concat(old, existing[outage.Name{Namespace: w.Namespace, Kind: "ReplicaSet", Name: w.Name.Name}])
		}
		wantedNow := f.retire(e, old)
		pod, err := f.podOf(w)
		if err != nil {
			return fmt.Errorf("%s %s: %w", w.Kind, w.Name, err)
		}
		if w.Kind == "DaemonSet" {
			f.createDaemons(e, pod)
			continue
		}
		// Without replicas, kubectl apply leaves the number as it is.
		replicas := int(ptr.Deref(w.replicas, cmp.Or(max(wantedNow, f.Add.floors[w.Name]), 1)))
		total += replicas
		if total > MaxPods {
			return fmt.Errorf("%s %s: with it the manifests ask for %d pods, and the limit is %d", w.Kind, w.Name, total, MaxPods)
		}
		if controller := w.controller(pod, replicas); controller != nil {
			e.with = append(e.with, controller)
		}
		// A rollout frees the room of the old pods as it goes, so the new ones try that first.
		for i := range replicas {
			replica, home := w.replica(pod, i), ""
			if i < len(old) {
				home = old[i].Spec.NodeName
			}
			e.with = append(e.with, volumes.provide(replica, w.set)...)
			e.create(replica, home)
		}
	}
	return nil
}

// podsByWorkload returns the pods of the snapshot: a StatefulSet's by ordinal, and else those with a node first.
func (f *forecast) podsByWorkload() map[outage.Name][]*cluster.Pod {
	named := map[outage.Name][]*cluster.Pod{}
	for _, pod := range f.Snapshot.AllPods() {
		name := outage.NameOf(f.Snapshot, pod)
		named[name] = append(named[name], pod)
	}
	for _, siblings := range named {
		slices.SortStableFunc(siblings, func(a, b *cluster.Pod) int { return cmp.Compare(outage.Ordinal(a), outage.Ordinal(b)) })
	}
	return named
}

// retire deletes pods, with their controllers and their copies on new nodes. It returns how many replicas those wanted.
func (f *forecast) retire(e *edits, pods []*cluster.Pod) (wanted int32) {
	if len(pods) == 0 {
		return 0
	}
	owners := map[types.UID]bool{}
	for _, pod := range pods {
		e.without = append(e.without, pod)
		if pod.Owner() == nil || owners[pod.ControllerUID()] {
			continue
		}
		owners[pod.ControllerUID()] = true
		w := f.Snapshot.Workload(pod.ControllerUID())
		wanted += int32(w.Desired)
		if w.Controller != nil {
			e.without = append(e.without, w.Controller)
		}
	}
	e.with = slices.DeleteFunc(e.with, func(obj runtime.Object) bool {
		pod, ok := obj.(*corev1.Pod)
		return ok && metav1.GetControllerOfNoCopy(pod) != nil && owners[metav1.GetControllerOfNoCopy(pod).UID]
	})
	return wanted
}

// podOf returns a workload's pod as admission would leave it, but without a name.
func (f *forecast) podOf(w *workload) (*corev1.Pod, error) {
	template := w.template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Labels: labels.Merge(nil, template.Labels)}, Spec: template.Spec}
	owner := metav1.OwnerReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: w.Kind, Name: w.Name.Name, UID: w.uid(), Controller: new(true)}
	switch w.Kind {
	case "Deployment":
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = newRevision
		owner.Kind, owner.Name = "ReplicaSet", owner.Name+"-"+newRevision
	case "StatefulSet":
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = newRevision
	case "DaemonSet":
		daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
	}
	if w.Kind != "Pod" {
		pod.OwnerReferences = []metav1.OwnerReference{owner}
	}
	if pod.Spec.NodeName != "" {
		pod.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pod.Spec.Affinity, pod.Spec.NodeName)
	}
	pod.Spec.NodeName, pod.Spec.SchedulingGates = "", nil // Whoever sets a gate will lift it.
	dump.Defaulted(pod)
	implyPodRequests(&pod.Spec)
	mergeLabelKeys(pod)
	return pod, f.classes.resolve(&pod.Spec)
}

// uid is short enough to be believed of an owner, however long the names are.
func (w *workload) uid() types.UID { return types.UID(fmt.Sprintf("applied/%d", w.serial)) }

// controller returns what spreads a workload's pods by default and counts them, or nil if that is not kept in a snapshot.
func (w *workload) controller(pod *corev1.Pod, replicas int) runtime.Object {
	if w.selector == nil && w.set == nil {
		return nil
	}
	meta := metav1.ObjectMeta{Namespace: w.Namespace, Name: pod.OwnerReferences[0].Name, UID: w.uid()}
	count := new(int32(replicas))
	if w.set != nil {
		spec := appsv1.StatefulSetSpec{Replicas: count, Selector: w.selector, PodManagementPolicy: w.set.Spec.PodManagementPolicy}
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: spec}
	}
	if w.Kind == "ReplicationController" {
		return &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Replicas: count, Selector: w.selector.MatchLabels}}
	}
	if w.Kind == "Deployment" {
		meta.OwnerReferences = []metav1.OwnerReference{{Kind: w.Kind, Name: w.Name.Name, Controller: new(true)}}
	}
	return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: count, Selector: w.selector}}
}

// replica returns one of a workload's pods.
func (w *workload) replica(like *corev1.Pod, i int) *corev1.Pod {
	pod := *like
	pod.Name, pod.UID = fmt.Sprintf("%s~%d~%d", w.Name.Name, w.serial, i), types.UID(fmt.Sprint(w.uid(), "/", i))
	if w.Kind == "Pod" {
		pod.Name = w.Name.Name
	}
	if w.set != nil {
		ordinal := strconv.Itoa(int(ptr.Deref(w.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start) + i)
		pod.Name, pod.Labels = w.Name.Name+"-"+ordinal, maps.Clone(like.Labels)
		pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, ordinal
	}
	return &pod
}

// createDaemons makes a DaemonSet's pod for each node that it selects. The filters see to taints and room.
func (f *forecast) createDaemons(e *edits, like *corev1.Pod) {
	var nodes []*corev1.Node
	for _, node := range f.Snapshot.Nodes {
		nodes = append(nodes, node.Node)
	}
	for _, obj := range e.with {
		if node, ok := obj.(*corev1.Node); ok && node.Name != stagingNode {
			nodes = append(nodes, node)
		}
	}
	affinity, owner := nodeaffinity.GetRequiredNodeAffinity(like), like.OwnerReferences[0]
	for _, node := range nodes {
		if selected, _ := affinity.Match(node); selected {
			pod := *like
			pod.Name, pod.UID = owner.Name+"~~"+node.Name, owner.UID+types.UID("/"+node.Name)
			e.create(&pod, node.Name)
		}
	}
}

// implyPodRequests makes a limit of the whole pod its request, where no container asks for that resource.
func implyPodRequests(spec *corev1.PodSpec) {
	if spec.Resources == nil {
		return
	}
	for name, limit := range spec.Resources.Limits {
		asks := func(c corev1.Container) bool { _, ok := c.Resources.Requests[name]; return ok }
		_, stated := spec.Resources.Requests[name]
		if stated || slices.ContainsFunc(slices.Concat(spec.Containers, spec.InitContainers), asks) {
			continue
		}
		if spec.Resources.Requests == nil {
			spec.Resources.Requests = corev1.ResourceList{}
		}
		spec.Resources.Requests[name] = limit
	}
}

// mergeLabelKeys writes the matchLabelKeys of a pod's required affinity terms into their selectors, as the API server does.
func mergeLabelKeys(pod *corev1.Pod) {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	terms := slices.Concat(
		ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution,
		ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution)
	merge := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, ok := pod.Labels[key]; ok && selector != nil {
				selector.MatchExpressions = append(selector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for _, term := range terms {
		merge(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		merge(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
}
