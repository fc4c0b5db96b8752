package dump

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

type object interface {
	runtime.Object
	metav1.Object
}

// kind is one type of object that is read. Its older API versions have the
// same fields, as far as scheduling goes, so they decode into the same type.
type kind struct {
	schema.GroupVersion
	namespaced bool
	new        func() object
	defaults   func(object)
}

const (
	namespaced    = true
	clusterScoped = false
)

func kindOf[T any, P interface {
	*T
	object
}](version schema.GroupVersion, namespaced bool, defaults func(P)) kind {
	return kind{version, namespaced, func() object { return P(new(T)) }, func(o object) {
		if defaults != nil {
			defaults(o.(P))
		}
	}}
}

const requestKind = "RebalanceRequest"

var kinds = map[string]kind{
	"Node":                  kindOf(corev1.SchemeGroupVersion, clusterScoped, coredefaults.SetObjectDefaults_Node),
	"Pod":                   kindOf(corev1.SchemeGroupVersion, namespaced, coredefaults.SetObjectDefaults_Pod),
	"Namespace":             kindOf(corev1.SchemeGroupVersion, clusterScoped, coredefaults.SetObjectDefaults_Namespace),
	"Service":               kindOf[corev1.Service](corev1.SchemeGroupVersion, namespaced, nil),
	"ResourceQuota":         kindOf[corev1.ResourceQuota](corev1.SchemeGroupVersion, namespaced, nil),
	"ReplicationController": kindOf(corev1.SchemeGroupVersion, namespaced, coredefaults.SetObjectDefaults_ReplicationController),
	"PersistentVolume":      kindOf(corev1.SchemeGroupVersion, clusterScoped, coredefaults.SetObjectDefaults_PersistentVolume),
	"PersistentVolumeClaim": kindOf(corev1.SchemeGroupVersion, namespaced, coredefaults.SetObjectDefaults_PersistentVolumeClaim),
	"ReplicaSet":            kindOf(appsv1.SchemeGroupVersion, namespaced, appsdefaults.SetObjectDefaults_ReplicaSet),
	"StatefulSet":           kindOf(appsv1.SchemeGroupVersion, namespaced, appsdefaults.SetObjectDefaults_StatefulSet),
	"Deployment":            kindOf[appsv1.Deployment](appsv1.SchemeGroupVersion, namespaced, nil),
	"DaemonSet":             kindOf[appsv1.DaemonSet](appsv1.SchemeGroupVersion, namespaced, nil),
	"Job":                   kindOf[batchv1.Job](batchv1.SchemeGroupVersion, namespaced, nil),
	"PodDisruptionBudget":   kindOf[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, namespaced, nil),
	"PriorityClass":         kindOf[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, clusterScoped, nil),
	"StorageClass":          kindOf(storagev1.SchemeGroupVersion, clusterScoped, storagedefaults.SetObjectDefaults_StorageClass),
	"CSIDriver":             kindOf(storagev1.SchemeGroupVersion, clusterScoped, storagedefaults.SetObjectDefaults_CSIDriver),
	"CSINode":               kindOf[storagev1.CSINode](storagev1.SchemeGroupVersion, clusterScoped, nil),
	"VolumeAttachment":      kindOf[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, clusterScoped, nil),
	requestKind:             kindOf[v1alpha1.RebalanceRequest](v1alpha1.GroupVersion, clusterScoped, nil),
	"NodeMetrics":           kindOf[metrics.NodeMetrics](metrics.SchemeGroupVersion, clusterScoped, nil),
	"PodMetrics":            kindOf[metrics.PodMetrics](metrics.SchemeGroupVersion, namespaced, nil),
	"Origin":                kindOf[Origin](v1alpha1.GroupVersion, clusterScoped, nil),
	"PodMove":               kindOf[v1alpha1.PodMove](v1alpha1.GroupVersion, namespaced, nil),
}

// lookUp returns false for what is to be skipped, such as Longhorn's Node. What
// is only misspelt is not skipped, or the plan would silently go without a node
// or follow another policy.
func lookUp(meta metav1.TypeMeta) (kind, bool, error) {
	group, _, grouped := strings.Cut(meta.APIVersion, "/")
	if !grouped {
		group = ""
	}
	ours := v1alpha1.GroupVersion
	k, known := kinds[meta.Kind]
	switch {
	case meta.Kind == requestKind && meta.APIVersion != ours.String():
		return k, false, fmt.Errorf("a %s has apiVersion %s, not %q", requestKind, ours, meta.APIVersion)
	case !known && group == ours.Group && meta.Kind != "SpotFallback":
		return k, false, fmt.Errorf("%s has no kind %q; is %s meant?", ours.Group, meta.Kind, requestKind)
	case !known:
		for name, other := range kinds {
			if group == other.Group && strings.EqualFold(name, strings.TrimSpace(meta.Kind)) {
				return k, false, fmt.Errorf("there is no kind %q; is %s meant?", meta.Kind, name)
			}
		}
	}
	return k, known && (meta.APIVersion == "" || group == k.Group || group == "extensions" && k.Group == appsv1.GroupName), nil
}

// isForeign reports whether meta names a type, and one that is skipped.
func isForeign(meta metav1.TypeMeta) bool {
	_, wanted, err := lookUp(meta)
	return meta.Kind != "" && !wanted && err == nil
}

// bundleFolder holds the objects of a troubleshoot.sh support bundle.
const bundleFolder = "cluster-resources"

func inBundle(file string) bool {
	return slices.Contains(strings.Split(filepath.ToSlash(file), "/"), bundleFolder)
}

// bundleType returns the type of the objects in a file of a troubleshoot.sh
// support bundle. Older bundles hold bare arrays, typed by their path alone:
// cluster-resources/nodes.json, cluster-resources/pods/NAMESPACE.json.
func bundleType(file string) metav1.TypeMeta {
	parts := strings.Split(filepath.ToSlash(file), "/")
	at := slices.Index(parts, bundleFolder)
	if at < 0 || at == len(parts)-1 || len(parts)-at > 3 {
		return metav1.TypeMeta{}
	}
	plural := strings.ReplaceAll(strings.TrimSuffix(parts[at+1], path.Ext(parts[at+1])), "-", "")
	plural = strings.NewReplacer("pvcs", "persistentvolumeclaims", "pvs", "persistentvolumes").Replace(plural)
	for name := range kinds {
		if lower := strings.ToLower(name); plural == lower+"s" || plural == lower+"es" {
			return metav1.TypeMeta{Kind: name}
		}
	}
	return metav1.TypeMeta{}
}
