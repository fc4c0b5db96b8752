package move

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	restfake "k8s.io/client-go/rest/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// situation is a Deployment of two pods on node a, and a move of the first to b that was written by hand.
type situation struct {
	fixture.Cluster
	deployment   *appsv1.Deployment
	set          *appsv1.ReplicaSet
	pod, sibling *corev1.Pod
	next         *corev1.Pod // the replacement
	// saved is the move after the look at it.
	move, saved *v1alpha1.PodMove
	// evictionCode is the Eviction API's answer, and patchFault that to an edit of a pod.
	evictionCode int
	patchFault   error
	// admit changes or refuses the replacement in its dry run.
	admit func(*corev1.Pod) error
	// unseen changes the API server's objects behind the Store's back.
	unseen func()
	// Saving the move takes saveTime on the clock.
	clock    *clocktesting.FakeClock
	saveTime time.Duration
}

type given = func(*situation)

func newSituation(phase v1alpha1.MovePhase) *situation {
	s := &situation{evictionCode: http.StatusCreated, unseen: func() {}, admit: func(*corev1.Pod) error { return nil }, clock: clocktesting.NewFakeClock(testcluster.Now)}
	s.Node("a")
	s.Node("b")
	s.Node("c")
	set, pods := s.ReplicaSet("web", []string{"a", "a"})
	s.set, s.pod, s.sibling = set, pods[0], pods[1]
	s.deployment = &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: "web",
		UID: "deployment"}}
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(s.deployment,
		appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	s.move = testcluster.Move(s.pod, "b", phase)
	status := &s.move.Status
	status.Deadline, status.Hold.AskedAt = testcluster.Ago(-time.Minute), new(metav1.NewMicroTime(testcluster.Now))
	if status.Hold.Answers = status.Hold.AskedAt; phase == "" {
		*status = v1alpha1.PodMoveStatus{}
	}
	s.Add(s.deployment, s.move)
	return s
}

func startsFirst(s *situation) {
	if s.move.Spec.Order = v1alpha1.OrderStartFirst; s.move.Status.Phase != "" {
		s.move.Status.Order, s.move.Finalizers = v1alpha1.OrderStartFirst, []string{v1alpha1.MoveFinalizer}
		s.move.Status.Subject.Borrower = &v1alpha1.Borrower{Name: "web", UID: s.deployment.UID}
	}
}

func lent(s *situation) {
	startsFirst(s)
	s.pod.OwnerReferences[0].Controller, s.move.Status.EvictedAt = new(false), nil
	s.pod.OwnerReferences = append(s.pod.OwnerReferences, s.set.OwnerReferences[0])
	metav1.SetMetaDataAnnotation(&s.pod.ObjectMeta, v1alpha1.LentByAnnotation, "web/"+string(s.set.UID))
}

// replacedOn adds a replacement that has just become Ready, and that the move knows of.
func replacedOn(node string) given {
	return func(s *situation) {
		s.next = s.sibling.DeepCopy()
		s.next.Name, s.next.UID, s.next.Spec.NodeName, s.next.CreationTimestamp = "new", "new", node, *testcluster.Ago(0)
		s.next.Status.Conditions[0].LastTransitionTime = *testcluster.Ago(0)
		s.move.Status.Replacement = v1alpha1.Replacement{Name: "new", UID: "new", Node: node}
		s.Add(s.next)
	}
}

func replacementUnready(s *situation) { s.next.Status.Conditions = nil }
func siblingUnready(s *situation)     { s.sibling.Status.Conditions = nil }
func expired(s *situation)            { s.move.Status.Deadline = testcluster.Ago(time.Second) }
func unanswered(s *situation)         { s.move.Status.Hold.Answers = nil }
func lone(s *situation)               { without(s, s.sibling); s.set.Spec.Replicas = new(int32(1)) }
func podGone(s *situation)            { without(s, s.pod) }

func optedOut(s *situation) {
	metav1.SetMetaDataAnnotation(&s.pod.ObjectMeta, v1alpha1.EvictableAnnotation, "false")
}

func recreates(s *situation) { s.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

func without(s *situation, gone runtime.Object) {
	s.Objects = slices.DeleteFunc(s.Objects, func(o runtime.Object) bool { return o == gone })
}

func refusing(err error) given {
	return func(s *situation) { s.admit = func(*corev1.Pod) error { return err } }
}

func forbidden(why string) error {
	return apierrors.NewForbidden(corev1.Resource("pods"), "web-", errors.New(why))
}

// overQuota refuses a replacement that asks for so much CPU.
func overQuota(cpu string) given {
	return refusing(forbidden("exceeded quota: q, requested: pods=1,requests.cpu=" + cpu + ", used: pods=2, limited: pods=2"))
}

func admittedWith(change fixture.PodOption) given {
	return func(s *situation) {
		s.admit = func(pod *corev1.Pod) error {
			template := corev1.PodTemplateSpec{Spec: pod.Spec}
			change(&template)
			pod.Spec = template.Spec
			return nil
		}
	}
}

// surging makes it the move of a surge request, whose pod somebody has asked to evict from a cordoned node.
func surging(s *situation) {
	request := fixture.Request("drains", v1alpha1.RebalanceRequestSpec{Surge: &v1alpha1.SurgeGoal{}})
	s.Add(request)
	s.move.Spec.Order, s.move.Status.Asked = v1alpha1.OrderStartFirst, &v1alpha1.AskedEviction{By: "somebody"}
	s.move.Status.Request = v1alpha1.RunReference{Name: request.Name, UID: request.UID}
	fixture.Cordoned(testcluster.All[*corev1.Node](s.Objects)[0])
}

func longAgo(s *situation) { s.move.Status.Deadline = testcluster.Ago(-30 * time.Second) }

func relabelledPod(s *situation) { s.pod.Labels = map[string]string{"app": "debug"} }

func forgone(s *situation) {
	metav1.SetMetaDataAnnotation(&s.next.ObjectMeta, corev1.PodDeletionCost, "-2147483648")
}

func answering(code int) given { return func(s *situation) { s.evictionCode = code } }
func attempts(n int32) given   { return func(s *situation) { s.move.Status.Attempts = n } }
func replicas(n int32) given   { return func(s *situation) { s.set.Spec.Replicas = &n } }

// budget allows one disruption, as any does once there is a pod too many.
func budget(maxUnavailable int32) given {
	return func(s *situation) {
		status := &s.Budget("web", maxUnavailable).Status
		status.DisruptionsAllowed, status.CurrentHealthy, status.DesiredHealthy = 1, 3, 2
	}
}

// transitions has a row for each way out of each phase: the phase and reason after one look, and what was done.
var transitions = map[v1alpha1.MovePhase][]struct {
	name  string
	given []given
	want  string
}{
	"": {
		{"a sound move", nil, "Admitted"},
		{"no such pod", []given{podGone}, "Cancelled PodGone"},
		{"a lone replica", []given{lone}, "Cancelled SingleReplica"},
		{"a lone replica that starts first", []given{lone, startsFirst}, "Admitted, starts first"},
		{"a lone replica that may not run twice", []given{lone, startsFirst, recreates}, "Cancelled SingleReplica"},
		{"one of two that may not run twice", []given{startsFirst, recreates}, "Admitted"},
	},
	v1alpha1.MoveQueued: {
		{"a place under the caps", []given{surging}, "Admitted, starts first"},
		{"a node that is back in service", []given{surging, func(s *situation) {
			testcluster.All[*corev1.Node](s.Objects)[0].Spec.Unschedulable = false
		}}, "Cancelled NodeInService"},
		{"a pod that the caller has evicted", []given{surging, podGone}, "Cancelled PodGone"},
		{"a status that somebody else wrote", nil, "Cancelled RequestStopped"},
	},
	v1alpha1.MoveAdmitted: {
		{"its turn", nil, "Holding"},
		{"a scale-down", []given{replicas(1)}, "Cancelled ScaledDown"},
	},
	v1alpha1.MoveHolding: {
		{"no answer yet", []given{unanswered}, "Holding"},
		{"no answer in time", []given{unanswered, expired}, "Cancelled SchedulerUnavailable"},
		{"an opt-out", []given{optedOut}, "Cancelled OptedOut"},
		{"room held", nil, "Evicted, evicts"},
		{"a hold that runs out as the move is saved", []given{func(s *situation) {
			s.move.Status.Deadline, s.saveTime = testcluster.Ago(-time.Second), time.Second
		}}, "Evicting"},
		{"a spent budget", []given{answering(http.StatusTooManyRequests)}, "Evicting, evicts"},
		{"a forbidden eviction", []given{answering(http.StatusForbidden)}, "Failed EvictionRefused, evicts"},
		{"a replacement that is refused", []given{refusing(forbidden("violates PodSecurity"))}, "Failed ReplacementRefused"},
		{"a webhook that has been down for a while", []given{longAgo, refusing(apierrors.NewInternalError(errors.New("failed calling webhook")))},
			"Failed ReplacementRefused"},
		{"a quota that the eviction frees", []given{overQuota("100m")}, "Evicted, evicts"},
		{"a quota and a replacement that has grown", []given{overQuota("3")}, "Failed ReplacementRefused"},
		{"a quota and a second copy", []given{overQuota("100m"), startsFirst}, "Failed ReplacementRefused, starts first"},
		{"a replacement that needs a larger hold", []given{admittedWith(fixture.CPU("3"))}, "Holding, holds 3"},
		{"one that is too large for the target", []given{admittedWith(fixture.CPU("5"))}, "Cancelled NoTarget"},
		{"one that is tied to another node", []given{admittedWith(fixture.NodeSelector(corev1.LabelHostname, "c"))}, "Cancelled NoTarget"},
		{"one of another scheduler", []given{admittedWith(fixture.Scheduler("other"))}, "Cancelled Unsteerable"},
		{"a surge whose target is lost", []given{surging, startsFirst, func(s *situation) {
			fixture.Cordoned(testcluster.All[*corev1.Node](s.Objects)[1])
		}}, "Holding, starts first"},
		{"room held for one that starts first", []given{startsFirst}, "Starting, starts first, lent"},
		{"a strategy that has changed", []given{startsFirst, recreates}, "Cancelled WorkloadUnsettled, starts first"},
		{"a cluster that refuses the loan", []given{startsFirst, func(s *situation) {
			s.patchFault = apierrors.NewForbidden(corev1.Resource("pods"), "web-0", io.EOF)
		}}, "Failed StartFirstRefused, starts first"},
	},
	v1alpha1.MoveStarting: {
		{"a loan that did not take effect", []given{startsFirst}, "Holding, starts first"},
		{"no replacement yet", []given{lent}, "Starting, starts first, lent"},
		{"no replacement in time", []given{lent, expired}, "Failed NeverReady, starts first, lent"},
		{"a replacement that is not Ready", []given{lent, replacedOn("b"), replacementUnready},
			"Starting, starts first, lent"},
		{"one that is not available", []given{lent, replacedOn("b"), func(s *situation) { s.set.Spec.MinReadySeconds = 9 }},
			"Starting, starts first, lent"},
		{"one that the Store only takes to be Ready", []given{lent, replacedOn("b"), func(s *situation) {
			s.unseen = func() { replacementUnready(s) }
		}}, "Starting, starts first, lent"},
		{"one that is available", []given{lent, replacedOn("b"), budget(1)}, "Evicted, starts first, lent, evicts"},
		{"one for a lone replica", []given{lent, replacedOn("b"), lone}, "Evicted, starts first, lent, evicts"},
		{"one on another node", []given{lent, replacedOn("c")}, "Evicted, starts first, lent, evicts"},
		{"one whose node is going away", []given{lent, replacedOn("b"), func(s *situation) {
			fixture.Cordoned(testcluster.All[*corev1.Node](s.Objects)[1])
		}}, "Cancelled NoTarget, starts first, lent"},
		{"one on the source", []given{lent, replacedOn("a")}, "Failed BackOnSource, starts first, lent"},
		{"a sibling that is down", []given{lent, replacedOn("b"), siblingUnready}, "Starting, starts first, lent"},
		{"one that stays down", []given{lent, replacedOn("b"), siblingUnready, expired},
			"Failed EvictionRefused, starts first, lent"},
		{"a budget that says never", []given{lent, replacedOn("b"), budget(0)}, "Starting, starts first, lent"},
		{"an opt-out", []given{lent, replacedOn("b"), optedOut}, "Cancelled OptedOut, starts first, lent"},
		{"a window that closes before it is Ready", []given{lent, replacedOn("b"), replacementUnready, func(s *situation) {
			s.deployment.Annotations = map[string]string{v1alpha1.WindowsAnnotation: "11:00-12:00"}
		}}, "Cancelled OutsideWindow, starts first, lent"},
		{"a freeze that the Store has not seen", []given{lent, replacedOn("b"), func(s *situation) {
			s.unseen = func() {
				s.deployment.Annotations = map[string]string{v1alpha1.FrozenUntilAnnotation: "2030-01-01T00:00:00Z"}
			}
		}}, "Starting, starts first, lent"},
		{"a pod that was relabelled", []given{lent, replacedOn("b"), relabelledPod}, "Cancelled NoController, starts first, lent"},
		{"a scale-down", []given{lent, replicas(1)}, "Cancelled ScaledDown, starts first, lent"},
		{"a pod that others removed", []given{lent, podGone}, "Cancelled PodGone, starts first"},
		{"a status that somebody else wrote", nil, "Cancelled RequestStopped"},
	},
	v1alpha1.MoveEvicting: {
		{"a call that took effect", []given{attempts(1), podGone}, "Evicted"},
		{"one that did not", []given{attempts(1)}, "Holding"},
		{"one that did not, for a lent pod", []given{attempts(1), lent}, "Starting, starts first, lent"},
		{"too many that did not", []given{attempts(maxAttempts)}, "Failed EvictionRefused"},
	},
	v1alpha1.MoveEvicted: {
		{"no replacement yet", []given{podGone}, "Evicted"},
		{"none in time", []given{podGone, expired}, "Failed NeverReady"},
		{"none needed", []given{podGone, replicas(1)}, "Cancelled ScaledDown"},
		{"one on the target", []given{podGone, replacedOn("b")}, "Succeeded LandedAsPlanned"},
		{"one elsewhere", []given{podGone, replacedOn("c")}, "Succeeded LandedElsewhere"},
		{"one on the source", []given{podGone, replacedOn("a")}, "Failed BackOnSource"},
	},
	v1alpha1.MoveSucceeded: {
		{"within its retention", nil, "Succeeded"},
		{"past it", []given{func(s *situation) { s.move.Status.FinishedAt.Time = testcluster.Now.Add(-2 * time.Hour) }},
			"deleted"},
	},
	v1alpha1.MoveFailed: {{"a pod that is still lent", []given{lent}, "Failed, starts first"}},
	v1alpha1.MoveCancelled: {
		{"a lent pod with a replacement", []given{lent, replacedOn("b")}, "Cancelled, starts first, forgoes"},
		{"one that was relabelled", []given{lent, replacedOn("b"), relabelledPod}, "Cancelled, starts first"},
		{"one that has failed", []given{lent, replacedOn("b"), func(s *situation) { s.pod.Status.Phase = corev1.PodFailed }},
			"Cancelled, starts first"},
		{"a replacement that outlives a sibling", []given{startsFirst, replacedOn("b"), forgone, lone, replicas(2), func(s *situation) {
			s.move.Status.EvictedAt = nil
		}}, "Cancelled, starts first"},
	},
}

func TestEachPhaseLeadsWhereItShould(t *testing.T) {
	for phase := range states {
		if len(transitions[phase]) == 0 {
			t.Errorf("no row starts from phase %q", phase)
		}
		for _, row := range transitions[phase] {
			t.Run(string(phase)+"/"+row.name, func(t *testing.T) {
				s := newSituation(phase)
				for _, arrange := range row.given {
					arrange(s)
				}
				if got, message := s.reconcile(t); got != row.want {
					t.Errorf("got %q (%s), want %q", got, message, row.want)
				}
			})
		}
	}
}

func TestTheDeadlineAllowsForMinReadySeconds(t *testing.T) {
	for name, order := range map[string]given{"evicting first": func(*situation) {}, "starting first": startsFirst} {
		s := newSituation(v1alpha1.MoveHolding)
		order(s)
		s.set.Spec.MinReadySeconds = 660
		for _, pod := range []*corev1.Pod{s.pod, s.sibling} {
			pod.Status.Conditions[0].LastTransitionTime = *testcluster.Ago(time.Hour)
		}
		s.reconcile(t)
		// The grace period is 30 seconds, and the ready timeout a minute.
		if got := s.saved.Status.Deadline.Sub(testcluster.Now); got != 750*time.Second {
			t.Errorf("%s: the replacement has %s in phase %s", name, got, s.saved.Status.Phase)
		}
	}
}

// reconcile looks at the move once, and describes what the API server then has.
func (s *situation) reconcile(t *testing.T) (outcome, message string) {
	store, evictions := cluster.NewStore(), 0
	for _, obj := range s.Objects {
		obj.(client.Object).SetResourceVersion("1")
		store.Put(obj.DeepCopyObject())
	}
	s.unseen()
	api := s.api(t)
	evict := func(*http.Request) (*http.Response, error) {
		evictions++
		return &http.Response{StatusCode: s.evictionCode, Body: io.NopCloser(strings.NewReader(""))}, nil
	}
	r := &Reconciler{
		Env: controller.Env{
			Client: api, Store: store, Profiles: testcluster.Profiles(t),
			Clock: s.clock, Events: &events.FakeRecorder{},
		},
		Options: Options{
			Caps:        protection.Caps{InFlight: 20, WorkloadPercent: 25},
			HoldTimeout: time.Minute, ReadyTimeout: time.Minute, Backoff: time.Minute, Retention: time.Hour,
		},
		Core: &restfake.RESTClient{NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
			Client: restfake.CreateHTTPClient(evict)},
	}
	if _, err := r.Reconcile(t.Context(), client.ObjectKeyFromObject(s.move)); err != nil {
		t.Fatal(err)
	}
	move, pod, next := &v1alpha1.PodMove{}, &corev1.Pod{}, &corev1.Pod{}
	exists := func(name string, obj client.Object) bool {
		return api.Get(t.Context(), client.ObjectKey{Namespace: s.move.Namespace, Name: name}, obj) == nil
	}
	if !exists(s.move.Name, move) {
		return "deleted", ""
	}
	outcome = strings.TrimSpace(fmt.Sprint(move.Status.Phase, " ", move.Status.Reason))
	note := func(happened bool, what string) {
		if happened {
			outcome += ", " + what
		}
	}
	note(move.StartsFirst(), "starts first")
	note(exists(s.pod.Name, pod) && (lending.Lent(pod) || metav1.GetControllerOf(pod).UID != s.set.UID), "lent")
	note(evictions > 0, "evicts")
	note(exists("new", next) && next.Annotations[corev1.PodDeletionCost] != "", "forgoes")
	note(!move.Status.Subject.Requests.Cpu().Equal(*s.move.Status.Subject.Requests.Cpu()) && s.move.Status.Phase != "",
		"holds "+move.Status.Subject.Requests.Cpu().String())
	s.saved = move
	return outcome, move.Status.Message
}

func (s *situation) api(t *testing.T) client.WithWatch {
	kinds := runtime.NewScheme()
	if err := new(runtime.NewSchemeBuilder(scheme.AddToScheme, v1alpha1.AddToScheme)).AddToScheme(kinds); err != nil {
		t.Fatal(err)
	}
	patch := func(ctx context.Context, c client.WithWatch, obj client.Object, p client.Patch,
		_ ...client.PatchOption) error {
		if _, isPod := obj.(*corev1.Pod); isPod && s.patchFault != nil {
			return s.patchFault
		}
		return c.Patch(ctx, obj, p)
	}
	create := func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.CreateOption) error {
		if pod, ok := obj.(*corev1.Pod); ok {
			return s.admit(pod)
		}
		return c.Create(ctx, obj)
	}
	save := func(ctx context.Context, c client.Client, _ string, obj client.Object,
		_ ...client.SubResourceUpdateOption) error {
		s.clock.Step(s.saveTime)
		return c.Status().Update(ctx, obj)
	}
	return testcluster.IndexByName(fake.NewClientBuilder().WithScheme(kinds)).
		WithRuntimeObjects(s.Objects...).WithStatusSubresource(s.move).
		WithObjectTracker(clienttesting.NewObjectTracker(kinds, scheme.Codecs.UniversalDecoder())).
		WithIndex(&corev1.Pod{}, "spec.nodeName",
			func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }).
		WithInterceptorFuncs(interceptor.Funcs{Create: create, Patch: patch, SubResourceUpdate: save}).Build()
}
