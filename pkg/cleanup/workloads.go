package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Workload is an object whose next pod would wait for one of our schedulers.
type Workload struct{ Namespace, Kind, Name, Scheduler string }

// podMaker is a kind of object that holds a pod's spec at path.
type podMaker struct {
	schema.GroupVersionKind
	path []string
}

var (
	inTemplate = []string{"spec", "template", "spec"}
	podMakers  = []podMaker{
		{appsv1.SchemeGroupVersion.WithKind("Deployment"), inTemplate},
		{appsv1.SchemeGroupVersion.WithKind("StatefulSet"), inTemplate},
		{appsv1.SchemeGroupVersion.WithKind("DaemonSet"), inTemplate},
		{appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), inTemplate},
		{corev1.SchemeGroupVersion.WithKind("ReplicationController"), inTemplate},
		{batchv1.SchemeGroupVersion.WithKind("CronJob"), append([]string{"spec", "jobTemplate"}, inTemplate...)},
		{batchv1.SchemeGroupVersion.WithKind("Job"), inTemplate},
		{corev1.SchemeGroupVersion.WithKind("Pod"), []string{"spec"}},
	}
)

// Workloads lists what must be edited before the schedulers are removed.
func Workloads(ctx context.Context, c client.Reader, schedulers []string) ([]Workload, error) {
	var found []Workload
	for _, maker := range podMakers {
		err := eachItem(ctx, c, &unstructured.UnstructuredList{}, maker.GroupVersionKind, func(o *unstructured.Unstructured) {
			w, chooses := maker.workload(o)
			if chooses && slices.Contains(schedulers, w.Scheduler) {
				found = append(found, w)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Scheduler, b.Scheduler))
	})
	return slices.Compact(found), nil
}

// workload returns where an object's scheduler is chosen: in the object, or in
// an operator's resource that owns it. An owner that we list speaks for itself.
func (m podMaker) workload(o *unstructured.Unstructured) (Workload, bool) {
	field := func(path ...string) string {
		value, _, _ := unstructured.NestedString(o.Object, path...) // absent and mistyped are both empty
		return value
	}
	w := Workload{o.GetNamespace(), m.Kind, o.GetName(), field(append(slices.Clone(m.path), "schedulerName")...)}
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
		w.Kind, w.Name = owner.Kind, owner.Name
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		return w, !slices.ContainsFunc(podMakers, func(m podMaker) bool { return m.GroupVersionKind == kind })
	}
	// A bare pod that has its node, and a Job that is done, need no scheduler.
	return w, field("spec", "nodeName") == "" && field("status", "completionTime") == ""
}

// eachItem lists a kind in pages of the type of an empty list, so that a large cluster is never in memory whole.
func eachItem[T runtime.Object](ctx context.Context, c client.Reader, empty client.ObjectList, kind schema.GroupVersionKind, visit func(T)) error {
	empty.GetObjectKind().SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := empty.DeepCopyObject().(client.ObjectList)
		return page, c.List(ctx, page, client.Limit(options.Limit), client.Continue(options.Continue))
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(T))
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing %ss: %w", kind.Kind, err)
	}
	return nil
}
