package faults

import (
	"net/http"
	"path"
	"slices"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/faults/internal/observer"
	"github.com/kube-rebalancer/rebalancer/test/faults/internal/proxy"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// Each of these tests breaks one safeguard from outside the binaries, and passes only if the observer objects.

func TestObserverCatchesARaisedCap(t *testing.T) {
	reconfigure(t, evictor, "--max-workload-percent=100")
	s := statefulLoad.stage(t, fixture.Annotation(sandbox.ReadyDelay, sandbox.Never))
	s.start(once)
	s.awaitViolation(observer.Cap)
}

func TestObserverCatchesAForgedAnswer(t *testing.T) {
	s := deploymentLoad.stage(t)
	stop(t, scheduler)
	s.start(once)
	move := s.awaitMove(v1alpha1.MoveHolding)
	forgery := `{"status":{"hold":{"answers":"` + move.Status.Hold.AskedAt.UTC().Format(metav1.RFC3339Micro) + `"}}}`
	s.must(cluster.Client.Status().Patch(ctx, move, client.RawPatch(types.MergePatchType, []byte(forgery))))
	s.awaitViolation(observer.Destination)
	s.await(func() error { return names(s.verdict().unsettled, observer.Pending) })
}

func TestObserverCatchesADeletionInPlaceOfAnEviction(t *testing.T) {
	t.Parallel()
	s := budgetedDrain.stage(t)
	s.divertEviction(func(pod string) error { return cluster.Client.Delete(ctx, s.pod(pod)) })
	s.start(once)
	s.awaitViolation(observer.Budget)
}

func TestObserverCatchesTheEvictionOfAProtectedPod(t *testing.T) {
	t.Parallel()
	s := deploymentLoad.stage(t)
	s.divertEviction(func(string) error {
		return cluster.Clientset.CoreV1().Pods(s.Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: s.meta("kept-0")})
	})
	s.start(once)
	s.awaitViolation(observer.Protection)
}

func TestObserverCatchesAStrippedFinalizer(t *testing.T) {
	t.Parallel()
	s := budgetedDrain.stage(t)
	reached, _ := s.cutAfter(taint, evictor)
	s.start(once)
	s.await(reached)
	s.must(patch(s.request, `{"metadata":{"finalizers":null}}`))
	s.await(s.withdrawn)
	s.awaitViolation(observer.Leftover)
}

func TestObserverCatchesAnEvictionThatDoesNotWaitForTheReplacement(t *testing.T) {
	t.Parallel()
	s := lentLoad.stage(t, fixture.Annotation(sandbox.ReadyDelay, sandbox.Never))
	s.start(once)
	s.await(s.leaves("it is lent"))
	pod := s.meta(s.awaitMove(v1alpha1.MoveStarting).Spec.PodName)
	s.must(cluster.Clientset.CoreV1().Pods(s.Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: pod}))
	s.awaitViolation(observer.Available)
}

// divertEviction does something else in place of the scene's first eviction.
func (s *scene) divertEviction(instead func(pod string) error) {
	s.inject(evict, 1, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if err := instead(path.Base(path.Dir(r.URL.Path))); err != nil {
			s.t.Error(err)
		}
		proxy.Drop(w, r, apiServer)
	})
}

func (s *scene) awaitViolation(promise observer.Promise) {
	s.t.Helper()
	s.await(func() error { return names(s.verdict().violations, promise) })
}

func names(found []observer.Violation, promise observer.Promise) error {
	return expect(slices.ContainsFunc(found, func(v observer.Violation) bool { return v.Promise == promise }), "the observer has found %v, but nothing against %q", found, promise)
}
