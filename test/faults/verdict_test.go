package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/faults/internal/observer"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// verdict is the observer's report on one scene.
type verdict struct {
	violations, unsettled   []observer.Violation
	evictions, startedFirst int
	outcomes                map[v1alpha1.Reason]int
}

func (s *scene) verdict() verdict {
	s.t.Helper()
	var report observer.Report
	s.await(func() (err error) {
		report, err = witness.Report(ctx)
		return err
	})
	foreign := func(v observer.Violation) bool { return !strings.HasPrefix(v.About, s.Namespace) }
	v := verdict{
		violations: slices.DeleteFunc(report.Violations, foreign), unsettled: slices.DeleteFunc(report.Unsettled, foreign),
		evictions: report.Evictions[s.Namespace], startedFirst: report.StartedFirst[s.Namespace],
		outcomes: map[v1alpha1.Reason]int{},
	}
	for outcome, count := range report.Outcomes {
		if outcome.Namespace == s.Namespace {
			v.outcomes[v1alpha1.Reason(outcome.Reason)] += count
		}
	}
	return v
}

// converges checks that the goal is met and every promise kept, with however many moves that takes.
func (s *scene) converges() verdict {
	s.t.Helper()
	left := s.shape.line()
	s.await(func() error {
		if err := s.idle(); err != nil {
			return err
		}
		requested, err := s.requested()
		return errors.Join(err, expect(requested[s.source] <= left, "the source still has %dm, want at most %dm", requested[s.source], left))
	})
	return s.keepsPromises()
}

// completes checks that a one-shot request meets its goal with no eviction to spare, and counts each once.
func (s *scene) completes() verdict {
	s.t.Helper()
	s.await(s.idle)
	status := s.request.Status
	if status.Phase != v1alpha1.RequestCompleted {
		s.t.Fatalf("the request is %s: %s", status.Phase, status.Message)
	}
	v := s.converges()
	if v.evictions != neededMoves || status.TotalPodsEvicted != neededMoves {
		s.t.Errorf("%d pods were evicted and the request counts %d, want %d", v.evictions, status.TotalPodsEvicted, neededMoves)
	}
	if s.shape.startFirst && v.startedFirst != neededMoves {
		s.t.Errorf("%d replacements started first, want %d", v.startedFirst, neededMoves)
	}
	return v
}

// keepsPromises waits for the scene to come to rest, deletes its request, and checks what is left.
func (s *scene) keepsPromises() (v verdict) {
	s.t.Helper()
	s.await(s.healthy, s.withdrawn, func() error {
		v = s.verdict()
		return expect(len(v.unsettled) == 0, "%v", v.unsettled)
	}, s.healthy)
	for _, violation := range v.violations {
		s.t.Error(violation)
	}
	s.awaitNoHolds()
	return v
}

// idle reads the request, and returns nil if it has had a run and has none open.
func (s *scene) idle() error {
	current := &v1alpha1.RebalanceRequest{}
	if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(s.request), current); err != nil {
		return err
	}
	s.request = current
	return expect(current.Status.RunCount > 0 && current.Status.RunDeadline == nil, "the request is busy: %s", current.Status.Message)
}

// withdrawn deletes the request, and returns nil once it is gone.
func (s *scene) withdrawn() error {
	err := cluster.Client.Delete(ctx, s.newRequest(v1alpha1.RebalanceRequestSpec{}))
	return expect(apierrors.IsNotFound(err), "the request is not gone: %v", err)
}

// healthy returns nil if each workload has exactly its pods, at its latest revision, and all of them serve.
func (s *scene) healthy() error {
	var deployments appsv1.DeploymentList
	var stateful appsv1.StatefulSetList
	if err := errors.Join(s.list(&deployments), s.list(&stateful)); err != nil {
		return err
	}
	missing := map[string]int32{}
	for _, d := range deployments.Items {
		if d.Status.ObservedGeneration != d.Generation || d.Status.UpdatedReplicas != *d.Spec.Replicas {
			return fmt.Errorf("the Deployment %s is changing", d.Name)
		}
		missing[d.Name] = *d.Spec.Replicas
	}
	for _, set := range stateful.Items {
		missing[set.Name] = *set.Spec.Replicas
	}
	pods, err := s.livePods()
	for _, pod := range pods {
		if !serving(pod) {
			return fmt.Errorf("pod %s on %q does not serve", pod.Name, pod.Spec.NodeName)
		}
		if _, counted := missing[pod.Labels["app"]]; counted {
			missing[pod.Labels["app"]]--
		}
	}
	for app, count := range missing {
		err = errors.Join(err, expect(count == 0, "%s is %d pods short", app, count))
	}
	return err
}

func serving(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && podutil.IsPodReady(&pod) }

// awaitNoHolds fills the nodes to the last millicore. A hold lives in the scheduler's memory, and
// shows only by keeping a pod out.
func (s *scene) awaitNoHolds() {
	s.t.Helper()
	var nodes corev1.NodeList
	s.must(cluster.Client.List(ctx, &nodes, client.MatchingLabels{poolLabel: s.Namespace}))
	requested, err := s.requested()
	s.must(err)
	var placed []func() error
	for _, node := range nodes.Items {
		if !node.Spec.Unschedulable {
			placed = append(placed, bound(s.filler(node.Name, nodeCPU-requested[node.Name])))
		}
	}
	s.await(placed...)
}

// filler creates a pod that our scheduler can place on one node only.
func (s *scene) filler(node string, millicores int64) *corev1.Pod {
	s.t.Helper()
	template := fixture.Template("filler", fixture.CPU(fmt.Sprintf("%dm", millicores)), fixture.NodeSelector(corev1.LabelHostname, node))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, GenerateName: "filler-"}, Spec: template.Spec}
	s.must(cluster.Client.Create(ctx, pod))
	return pod
}

func bound(pod *corev1.Pod) func() error {
	return func() error {
		err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return errors.Join(err, expect(pod.Spec.NodeName != "", "pod %s has no node: %v", pod.Name, pod.Status.Conditions))
	}
}

func keptOutByHold(pod *corev1.Pod) func() error {
	return func() error {
		err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		held := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return strings.Contains(c.Message, "room held") })
		return errors.Join(err, expect(held, "no hold keeps out pod %s, which is on %q", pod.Name, pod.Spec.NodeName))
	}
}
