package replacement

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// spareOrdinals is added to the ordinal of a StatefulSet's pod, whose own name is taken. Every number up
// to 16 divides it, so a webhook that deals ordinals out among zones gives the same answer.
const spareOrdinals = 720720

// Build returns a pod's replacement as its controller would send it to the API server. It reads the
// controller from there, since a snapshot keeps only a part of each template.
func Build(ctx context.Context, c client.Reader, snapshot *cluster.Snapshot, pod *cluster.Pod) (*corev1.Pod, error) {
	owner, workload := *pod.Owner(), snapshot.Workload(pod.ControllerUID())
	get := func(name string, obj client.Object) error {
		if err := c.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, obj); err != nil {
			return fmt.Errorf("reading %s, to build the replacement of %s: %w", name, pod.Name, err)
		}
		return nil
	}
	var next *corev1.Pod
	var err error
	switch workload.Controller.(type) {
	case *appsv1.ReplicaSet:
		set := &appsv1.ReplicaSet{}
		err = get(owner.Name, set)
		next = podOf(&set.Spec.Template)
	case *corev1.ReplicationController:
		controller := &corev1.ReplicationController{Spec: corev1.ReplicationControllerSpec{Template: &corev1.PodTemplateSpec{}}}
		err = get(owner.Name, controller)
		next = podOf(controller.Spec.Template)
	case *appsv1.StatefulSet:
		if workload.TemplateOf(pod) != nil {
			set := &appsv1.StatefulSet{}
			err = get(owner.Name, set)
			next = statefulPodOf(set, pod)
		}
	}
	if next == nil {
		// The template is out of reach, and the running pod is the nearest thing to it.
		running := &corev1.Pod{}
		err = get(pod.Name, running)
		next = podOf(&corev1.PodTemplateSpec{ObjectMeta: running.ObjectMeta, Spec: running.Spec})
		next.Spec.NodeName, next.Spec.EphemeralContainers = "", nil
	}
	// Some webhooks go by the owner. To block its deletion would take a further right on OpenShift.
	owner.BlockOwnerDeletion = nil
	next.Namespace, next.GenerateName, next.OwnerReferences = pod.Namespace, owner.Name+"-", []metav1.OwnerReference{owner}
	if _, stateful := workload.Controller.(*appsv1.StatefulSet); stateful {
		ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.Name, next.GenerateName)) // An adopted pod may have none.
		next.Name = next.GenerateName + strconv.Itoa(ordinal+spareOrdinals)
	}
	return next, err
}

func podOf(template *corev1.PodTemplateSpec) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
}

// statefulPodOf gives a StatefulSet's template the identity and the claims of one of its pods.
func statefulPodOf(set *appsv1.StatefulSet, pod *cluster.Pod) *corev1.Pod {
	next := podOf(&set.Spec.Template)
	identity := map[string]string{
		appsv1.StatefulSetPodNameLabel:  pod.Name,
		appsv1.PodIndexLabel:            pod.Labels[appsv1.PodIndexLabel],
		appsv1.StatefulSetRevisionLabel: set.Status.UpdateRevision,
	}
	next.Labels = labels.Merge(set.Spec.Template.Labels, identity)
	next.Spec.Hostname, next.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	for _, claim := range set.Spec.VolumeClaimTemplates {
		source := corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + pod.Name},
		}
		others := slices.DeleteFunc(next.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		next.Spec.Volumes = append(others, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	return next
}
