package scheduler

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// cached returns the objects as the scheduler's informers hold them.
func cached(t *testing.T, objects []runtime.Object, extenders ...config.Extender) (held []runtime.Object) {
	factory := informers.NewSharedInformerFactory(fake.NewSimpleClientset(objects...), 0)
	if err := trimCaches(factory, extenders); err != nil {
		t.Fatal(err)
	}
	pods, sets := factory.Core().V1().Pods().Informer(), factory.Apps().V1().ReplicaSets().Informer()
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
	for _, object := range objects {
		var stored any = object
		switch object.(type) {
		case *corev1.Pod:
			stored, _, _ = pods.GetStore().Get(object)
		case *appsv1.ReplicaSet:
			stored, _, _ = sets.GetStore().Get(object)
		}
		held = append(held, stored.(runtime.Object))
	}
	return held
}

func TestTrimmedCachesGiveTheSamePlacements(t *testing.T) {
	t.Parallel()
	plain := testcluster.NewPlain(t)
	for seed := range uint64(8) {
		whole := testcluster.Random(seed).Objects
		trimmed := cached(t, whole)
		for _, pod := range testcluster.All[*corev1.Pod](whole) {
			wantFeasible, wantBest := plain.Place(whole, pod)
			feasible, best := plain.Place(trimmed, pod)
			if !slices.Equal(feasible, wantFeasible) || !slices.Equal(best, wantBest) {
				t.Errorf("seed %d, %s: %v and best %v, want %v and %v", seed, pod.Name, feasible, best, wantFeasible, wantBest)
			}
		}
	}
}

func withEnv(t *corev1.PodTemplateSpec) {
	t.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "A", Value: "b"}}
}

func TestAPodStaysWholeWhileAPluginOrExtenderMayReadAllOfIt(t *testing.T) {
	var c fixture.Cluster
	c.ReplicaSet("web", []string{"", "a"}, withEnv, fixture.Annotation("a", "b"))
	given := testcluster.All[*corev1.Pod](c.Objects)

	pods := testcluster.All[*corev1.Pod](cached(t, c.Objects, config.Extender{FilterVerb: "filter"}))
	if diff := cmp.Diff(given[0], pods[0]); diff != "" {
		t.Errorf("the pod without a node has changed:\n%s", diff)
	}
	if pods[1].Annotations != nil || pods[1].Spec.Containers[0].Env != nil {
		t.Errorf("the pod on a node is not trimmed: %v", pods[1])
	}
	pods = testcluster.All[*corev1.Pod](cached(t, c.Objects, config.Extender{PreemptVerb: "preempt"}))
	if diff := cmp.Diff(given, pods); diff != "" {
		t.Errorf("an extender's victims have changed:\n%s", diff)
	}
}

func TestSiblingsShareOnlyWhatIsEqual(t *testing.T) {
	var c fixture.Cluster
	_, given := c.ReplicaSet("web", fixture.Times(3, "a"), withEnv, fixture.CPU("1"))
	// This one is being made smaller, and still has its old size.
	old := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}
	given[2].Labels["canary"] = "true"
	given[2].Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "app", AllocatedResources: old, Resources: &corev1.ResourceRequirements{Requests: old}},
	}
	trimmer, pods := newPodTrimmer(), []*corev1.Pod{}
	for _, pod := range given {
		before := pod.DeepCopy()
		trimmed, err := trimmer.trim(pod)
		if diff := cmp.Diff(before, pod); err != nil || diff != "" {
			t.Fatalf("%v, or the argument has changed:\n%s", err, diff)
		}
		pods = append(pods, trimmed.(*corev1.Pod))
	}
	if &pods[0].Spec.Containers[0] != &pods[1].Spec.Containers[0] {
		t.Error("equal containers are held twice")
	}
	if cpu := load.Requests(pods[2]).GetMilliCPU(); cpu != 3000 || pods[2].Labels["canary"] == "" {
		t.Errorf("the pod that differs takes %dm, and has the labels %v", cpu, pods[2].Labels)
	}
}
