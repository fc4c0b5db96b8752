package scheduler

import (
	"errors"
	"reflect"
	"slices"
	"weak"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/utils/lru"
)

// trimCaches has the informers, which must not have started, keep only what scheduling reads. Unlike
// the planner's store it names what goes, not what stays, so a field that Kubernetes adds is kept.
func trimCaches(factory informers.SharedInformerFactory, extenders []config.Extender) error {
	err := errors.Join(
		factory.Apps().V1().ReplicaSets().Informer().SetTransform(trimController),
		factory.Apps().V1().StatefulSets().Informer().SetTransform(trimController))
	if slices.ContainsFunc(extenders, func(e config.Extender) bool { return e.PreemptVerb != "" }) {
		return err // It is shown the victims, and may read any part of them.
	}
	return errors.Join(err, factory.Core().V1().Pods().Informer().SetTransform(newPodTrimmer().trim))
}

// trimController drops the template. Default topology spread reads only the selector.
func trimController(obj any) (any, error) {
	switch o := obj.(type) {
	case *appsv1.ReplicaSet:
		return &appsv1.ReplicaSet{ObjectMeta: bare(o.ObjectMeta), Spec: appsv1.ReplicaSetSpec{Selector: o.Spec.Selector}}, nil
	case *appsv1.StatefulSet:
		return &appsv1.StatefulSet{ObjectMeta: bare(o.ObjectMeta), Spec: appsv1.StatefulSetSpec{Selector: o.Spec.Selector}}, nil
	}
	return obj, nil
}

func bare(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.Annotations, meta.ManagedFields = nil, nil
	return meta
}

// podTrimmer has the pods of one controller share the parts that are equal, which are most. That is
// safe because nothing may change an informer's objects.
type podTrimmer struct {
	// latest points to a pod for each controller's UID, weakly, so that deleted pods can go.
	latest *lru.Cache
}

// rememberedControllers is more than the largest cluster runs at once, and takes about 10 MB when full.
const rememberedControllers = 50_000

func newPodTrimmer() podTrimmer { return podTrimmer{lru.New(rememberedControllers)} }

// trim leaves its argument as it is: after a relist, that may be a pod that others are reading.
func (t podTrimmer) trim(obj any) (any, error) {
	whole, ok := obj.(*corev1.Pod)
	if !ok {
		return obj, nil
	}
	pod := new(*whole)
	pod.ManagedFields = nil
	if pod.Spec.NodeName == "" {
		return pod, nil // Every filter and extender has yet to see it.
	}
	spec, status := &pod.Spec, &pod.Status
	pod.Annotations = nil
	spec.Containers, spec.InitContainers = trimContainers(spec.Containers), trimContainers(spec.InitContainers)
	spec.Volumes = without(spec.Volumes, func(v corev1.Volume) bool {
		return v.ConfigMap != nil || v.Secret != nil || v.Projected != nil || v.DownwardAPI != nil
	})
	status.ContainerStatuses = trimStatuses(status.ContainerStatuses)
	status.InitContainerStatuses = trimStatuses(status.InitContainerStatuses)
	status.Conditions = without(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodInitialized || c.Type == corev1.ContainersReady || c.Type == corev1.PodReadyToStartContainers
	})
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		if latest, ok := t.latest.Get(owner.UID); ok {
			if sibling := latest.(weak.Pointer[corev1.Pod]).Value(); sibling != nil {
				shareWith(pod, sibling)
			}
		}
		t.latest.Add(owner.UID, weak.Make(pod))
	}
	return pod, nil
}

// without returns a new slice with no room to spare.
func without[T any](list []T, drop func(T) bool) []T {
	return append([]T(nil), slices.DeleteFunc(slices.Clone(list), drop)...)
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		c := &containers[i]
		c.Command, c.Args, c.Env, c.EnvFrom, c.VolumeMounts = nil, nil, nil, nil, nil
		c.LivenessProbe, c.ReadinessProbe, c.StartupProbe, c.Lifecycle, c.SecurityContext = nil, nil, nil, nil, nil
	}
	return containers
}

// trimStatuses keeps what a resize makes the scheduler count.
func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	statuses = slices.Clone(statuses)
	for i := range statuses {
		s := &statuses[i]
		s.State, s.LastTerminationState = corev1.ContainerState{}, corev1.ContainerState{}
		s.Image, s.ImageID, s.ContainerID, s.RestartCount, s.VolumeMounts, s.User = "", "", "", 0, nil, nil
	}
	return statuses
}

func shareWith(pod, sibling *corev1.Pod) {
	share(&pod.Labels, sibling.Labels)
	share(&pod.OwnerReferences, sibling.OwnerReferences)
	share(&pod.Spec.Containers, sibling.Spec.Containers)
	share(&pod.Spec.InitContainers, sibling.Spec.InitContainers)
	share(&pod.Spec.Volumes, sibling.Spec.Volumes)
	share(&pod.Spec.NodeSelector, sibling.Spec.NodeSelector)
	share(&pod.Spec.Affinity, sibling.Spec.Affinity)
	share(&pod.Spec.Tolerations, sibling.Spec.Tolerations)
	share(&pod.Spec.TopologySpreadConstraints, sibling.Spec.TopologySpreadConstraints)
	share(&pod.Status.ContainerStatuses, sibling.Status.ContainerStatuses)
	share(&pod.Status.InitContainerStatuses, sibling.Status.InitContainerStatuses)
}

func share[T any](own *T, siblings T) {
	if reflect.DeepEqual(*own, siblings) {
		*own = siblings
	}
}
