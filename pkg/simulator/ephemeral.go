package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"
)

// A generic ephemeral volume's claim is deleted with its pod, and the replacement gets a new one.

func isEphemeral(v corev1.Volume) bool { return v.Ephemeral != nil }

// withPlainClaims returns a pod's volumes with each ephemeral one as a reference to a claim that
// introduceClaims makes. The slash keeps its name apart from every real one.
func withPlainClaims(pod *corev1.Pod) []corev1.Volume {
	if !slices.ContainsFunc(pod.Spec.Volumes, isEphemeral) {
		return pod.Spec.Volumes
	}
	volumes := slices.Clone(pod.Spec.Volumes)
	for i := range volumes {
		if v := &volumes[i]; v.Ephemeral != nil {
			source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: newClaimName(pod, v)}
			v.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: source}
		}
	}
	return volumes
}

func newClaimName(pod *corev1.Pod, v *corev1.Volume) string { return pod.Name + "/" + v.Name }

// introduceClaims shows a profile's plugins the claims that a pod's replacement would get.
func (e *engine) introduceClaims(s *scheduler, pod *corev1.Pod) error {
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			store := s.informers.Core().V1().PersistentVolumeClaims().Informer().GetStore()
			if err := store.Add(e.newClaim(pod, v)); err != nil {
				return err
			}
		}
	}
	return nil
}

// newClaim is unbound, and the plugins work out where its class can provision. A class that binds at
// once picks the place itself. Then the old volume stands in if any node can reach it, and otherwise
// the claim stays unbound and keeps the pod where it is.
func (e *engine) newClaim(pod *corev1.Pod, v *corev1.Volume) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: newClaimName(pod, v), ResourceVersion: "1"},
		Spec:       v.Ephemeral.VolumeClaimTemplate.Spec,
	}
	old, ok := e.snapshot.Object("PersistentVolumeClaim", pod.Namespace, ephemeral.VolumeClaimName(pod, v)).(*corev1.PersistentVolumeClaim)
	if !ok {
		return claim
	}
	claim.Spec.StorageClassName = cmp.Or(claim.Spec.StorageClassName, old.Spec.StorageClassName) // the default class
	class, ok := e.snapshot.Object("StorageClass", "", ptr.Deref(claim.Spec.StorageClassName, "")).(*storagev1.StorageClass)
	if ok && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer {
		return claim
	}
	if volume, ok := e.snapshot.Object("PersistentVolume", "", old.Spec.VolumeName).(*corev1.PersistentVolume); ok && volume.Spec.NodeAffinity == nil {
		claim.Annotations, claim.Spec.VolumeName, claim.Status = old.Annotations, old.Spec.VolumeName, old.Status
	}
	return claim
}
