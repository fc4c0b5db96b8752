package whatif

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
)

// remedy is an edit to a workload's template.
type remedy struct {
	advice string
	// cause is what it may cure.
	cause outage.Cause
	edit  func(*corev1.PodSpec)
}

// remedies are tried in order, those that give up least first. A workload gets the first that cures it.
var remedies = []remedy{
	{"set nodeTaintsPolicy: Honor in its topology spread", outage.NotPlaced, hardSpreads(honourTaints)},
	{"take minDomains out of its topology spread", outage.NotPlaced, hardSpreads(dropMinDomains)},
	{"set whenUnsatisfiable: ScheduleAnyway in its topology spread", outage.NotPlaced, softenSpreads},
	{"make its pod anti-affinity preferred, not required", outage.NotPlaced, softenAntiAffinity},
	{"have it tolerate " + corev1.TaintNodeUnreachable + " only for a time, with tolerationSeconds", outage.Tolerates, limitToleration},
}

// suits reports whether a remedy is for a workload's cause, and would change it.
func (r remedy) suits(o outage.Outcome) bool {
	if o.Cause != r.cause {
		return false
	}
	edited := o.Example.Spec.DeepCopy()
	r.edit(edited)
	return !equality.Semantic.DeepEqual(edited, &o.Example.Spec)
}

func hardSpreads(edit func(*corev1.TopologySpreadConstraint)) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		for i := range spec.TopologySpreadConstraints {
			if cluster.IsHard(spec.TopologySpreadConstraints[i]) {
				edit(&spec.TopologySpreadConstraints[i])
			}
		}
	}
}

func honourTaints(c *corev1.TopologySpreadConstraint) {
	c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
}

func dropMinDomains(c *corev1.TopologySpreadConstraint) { c.MinDomains = nil }

var softenSpreads = hardSpreads(func(c *corev1.TopologySpreadConstraint) {
	c.WhenUnsatisfiable, c.MinDomains = corev1.ScheduleAnyway, nil
})

func softenAntiAffinity(spec *corev1.PodSpec) {
	if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
		return
	}
	rule := spec.Affinity.PodAntiAffinity
	for _, term := range rule.RequiredDuringSchedulingIgnoredDuringExecution {
		rule.PreferredDuringSchedulingIgnoredDuringExecution = append(rule.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: term})
	}
	rule.RequiredDuringSchedulingIgnoredDuringExecution = nil
}

// limitToleration puts a toleration with a limit first, since the first that matches decides.
func limitToleration(spec *corev1.PodSpec) {
	spec.Tolerations = slices.Insert(spec.Tolerations, 0, corev1.Toleration{
		Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
	})
}

// changeSpec edits a workload's pods where they stand, and the templates of their controllers.
func (e *edits) changeSpec(snapshot *cluster.Snapshot, w *outage.Workload, edit func(*corev1.PodSpec)) {
	seen := map[types.UID]bool{}
	for _, pod := range w.Pods {
		edited := pod.DeepCopy()
		edit(&edited.Spec)
		e.with = append(e.with, edited)
		if seen[pod.ControllerUID()] {
			continue
		}
		seen[pod.ControllerUID()] = true
		controller, _, template := copyController(snapshot, pod)
		if template != nil {
			edit(&template.Spec)
			e.with = append(e.with, controller)
		}
	}
}

// addReplica scales a workload up by one, and reports whether it is of a kind that can be.
func (e *edits) addReplica(snapshot *cluster.Snapshot, w *outage.Workload) bool {
	if !slices.Contains([]string{"Deployment", "ReplicaSet", "StatefulSet", "ReplicationController"}, w.Kind) {
		return false
	}
	sibling := w.Pods[len(w.Pods)-1]
	pod := &corev1.Pod{ObjectMeta: sibling.ObjectMeta, Spec: sibling.Spec}
	pod.Name, pod.UID, pod.DeletionTimestamp = sibling.Name+"~another", sibling.UID+"~another", nil
	if w.Kind == "StatefulSet" {
		// It gets the next ordinal, and volumes of its own.
		pod.Name = fmt.Sprint(w.Name.Name, "-", outage.Ordinal(sibling)+1)
		pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	} else if sibling.HasClaim() {
		return false // Two replicas can seldom share a volume.
	}
	e.create(pod, "")
	controller, replicas, _ := copyController(snapshot, sibling)
	if controller != nil {
		*replicas = new(ptr.Deref(*replicas, 1) + 1)
		e.with = append(e.with, controller)
	}
	return true
}

// copyController returns a copy of a pod's controller with two of its fields, or nil if the snapshot lacks it.
func copyController(snapshot *cluster.Snapshot, pod *cluster.Pod) (_ runtime.Object, replicas **int32, _ *corev1.PodTemplateSpec) {
	switch c := snapshot.Workload(pod.ControllerUID()).Controller.(type) {
	case *appsv1.ReplicaSet:
		c = c.DeepCopy()
		return c, &c.Spec.Replicas, &c.Spec.Template
	case *appsv1.StatefulSet:
		c = c.DeepCopy()
		return c, &c.Spec.Replicas, &c.Spec.Template
	case *corev1.ReplicationController:
		c = c.DeepCopy()
		return c, &c.Spec.Replicas, c.Spec.Template
	}
	return nil, nil, nil
}
