package dump

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

type object = client.Object

// kind is one type of object that is read. Its older API versions have the
// same fields, as far as scheduling goes, so they decode into the same type.
type kind struct {
	schema.GroupVersion
	namespaced bool
	new        func() runtime.Object
	// reads reports whether planning reads a path of JSON names. It is nil if planning reads nothing of the kind.
	reads func(path string) bool
}

const namespaced, clusterScoped = true, false

const requestKind = "RebalanceRequest"

// kinds are those of a cluster's snapshot, and a few that only files bring.
var kinds = func() map[string]kind {
	all := map[string]kind{
		"Origin":      {v1alpha1.GroupVersion, clusterScoped, empty[Origin], readsAll},
		"NodeMetrics": {metrics.SchemeGroupVersion, clusterScoped, empty[metrics.NodeMetrics], readsAll},
		"PodMetrics":  {metrics.SchemeGroupVersion, namespaced, empty[metrics.PodMetrics], readsAll},
		// Planning reads none of these, but an API server needs them to take a dump's pods.
		"DaemonSet":     {appsv1.SchemeGroupVersion, namespaced, empty[appsv1.DaemonSet], nil},
		"Job":           {batchv1.SchemeGroupVersion, namespaced, empty[batchv1.Job], nil},
		"PriorityClass": {schedulingv1.SchemeGroupVersion, clusterScoped, empty[schedulingv1.PriorityClass], nil},
	}
	for _, k := range cluster.Kinds() {
		all[k.Kind] = kind{k.GroupVersion(), k.Namespaced, k.New, func(path string) bool { return cluster.Reads(k.Kind, path) }}
	}
	return all
}()

func empty[T any]() runtime.Object { return any(new(T)).(runtime.Object) }

func readsAll(string) bool { return true }

// defaults are the API server's.
var defaults = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(coredefaults.RegisterDefaults(scheme), appsdefaults.RegisterDefaults(scheme),
		storagedefaults.RegisterDefaults(scheme)))
	return scheme
}()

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
