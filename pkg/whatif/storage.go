package whatif

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// storage decides what becomes of the claims of new pods.
//
// A claim that the cluster has is used as it is. A new one whose class waits for its first consumer is left
// to the scheduler's plugins. Any other new claim is bound by a provisioner that is not modelled, so it is
// taken to follow its pod anywhere, and is left out.
type storage struct {
	snapshot *cluster.Snapshot
	// others are the manifests that go into the snapshot whether or not a pod uses them.
	others  []runtime.Object
	claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
	classes map[string]*storagev1.StorageClass
}

func newStorage(snapshot *cluster.Snapshot, manifests []runtime.Object) *storage {
	s := &storage{snapshot: snapshot, claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, classes: map[string]*storagev1.StorageClass{}}
	for _, obj := range slices.Concat(snapshot.OfKind("StorageClass"), manifests) {
		if class, ok := obj.(*storagev1.StorageClass); ok {
			s.classes[class.Name] = class
		}
	}
	for _, obj := range manifests {
		switch o := obj.(type) {
		case *corev1.PersistentVolumeClaim:
			s.claims[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}] = o
		case *corev1.PersistentVolume:
			if snapshot.Object("PersistentVolume", "", o.Name) == nil {
				volume := o.DeepCopy()
				volume.ResourceVersion, volume.Status.Phase = "1", corev1.VolumeAvailable
				s.others = append(s.others, volume)
			}
		default:
			s.others = append(s.others, obj)
		}
	}
	return s
}

// provide gives a new pod its volumes, and returns the claims that come into being. set is its StatefulSet, or nil.
func (s *storage) provide(pod *corev1.Pod, set *appsv1.StatefulSet) (created []runtime.Object) {
	volumes := slices.Clone(pod.Spec.Volumes)
	for _, template := range ptr.Deref(set, appsv1.StatefulSet{}).Spec.VolumeClaimTemplates {
		name := template.Name + "-" + pod.Name
		s.claims[types.NamespacedName{Namespace: pod.Namespace, Name: name}] = &template
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		volumes = slices.DeleteFunc(volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: source})
	}
	pod.Spec.Volumes = nil
	for _, volume := range volumes {
		claim := s.newClaim(pod.Namespace, volume)
		if claim != nil && !s.bearsOnPlacement(&claim.Spec) {
			continue
		}
		if claim != nil && volume.Ephemeral == nil {
			created = append(created, claim)
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
	}
	return created
}

// newClaim returns the claim that is made for a volume, or nil if none is.
func (s *storage) newClaim(namespace string, volume corev1.Volume) *corev1.PersistentVolumeClaim {
	if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
		return &corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec}
	}
	if volume.PersistentVolumeClaim == nil {
		return nil
	}
	name := volume.PersistentVolumeClaim.ClaimName
	given := s.claims[types.NamespacedName{Namespace: namespace, Name: name}]
	if given == nil || s.snapshot.Object("PersistentVolumeClaim", namespace, name) != nil {
		return nil
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, ResourceVersion: "1"}, Spec: given.Spec}
	if claim.Spec.VolumeName != "" {
		claim.Annotations, claim.Status.Phase = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}, corev1.ClaimBound
	}
	return claim
}

// bearsOnPlacement reports whether a new claim names its volume, a class that waits for the pod, or one that does not exist.
func (s *storage) bearsOnPlacement(claim *corev1.PersistentVolumeClaimSpec) bool {
	name := ptr.Deref(claim.StorageClassName, "")
	if claim.VolumeName != "" || name == "" {
		return claim.VolumeName != ""
	}
	class := s.classes[name]
	if class == nil {
		return s.snapshot.Covers("StorageClass")
	}
	return ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}
