package controller_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	restfake "k8s.io/client-go/rest/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/keeper"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/meter"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/request"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/savings"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/trigger"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// world runs the controllers on an injected clock, to test what would take hours on the sandbox. A
// controller is called only when it was woken or asked to be. The world plays the rest of the
// cluster: it grants every hold, and replaces an evicted pod at once.
type world struct {
	t      *testing.T
	api    client.Client
	clock  *clocktesting.FakePassiveClock
	store  *cluster.Store
	due    map[task]time.Time
	calls  int // to the API server, by anyone
	serial int

	requests *request.Reconciler
	triggers bool
	// refuse, if set, may fail a write to a status. onClock, if set, is called when a controller reads the time.
	refuse  func(client.Object) error
	onClock func()
	// land changes a replacement, which is otherwise Ready on its move's target.
	land func(*corev1.Pod)
	// uses gives the millicores of a node or a pod. Without it there is no metrics API. asked has the calls to that.
	uses      func(name string) int64
	asked     []string
	evictions []time.Duration // since testcluster.Now
}

type task struct {
	reconciler controller.Reconciler
	key        types.NamespacedName
}

func newWorld(t *testing.T, c *fixture.Cluster) *world {
	w := &world{t: t, clock: clocktesting.NewFakePassiveClock(testcluster.Now), land: func(*corev1.Pod) {}}
	kinds := runtime.NewScheme()
	w.must(scheme.AddToScheme(kinds))
	w.must(v1alpha1.AddToScheme(kinds))
	w.api = testcluster.IndexByName(fake.NewClientBuilder().WithScheme(kinds)).
		WithRuntimeObjects(c.Objects...).WithGlobalResourceVersionCounter().
		WithObjectTracker(clienttesting.NewObjectTracker(kinds, scheme.Codecs.UniversalDecoder())).
		WithStatusSubresource(&v1alpha1.PodMove{}, &v1alpha1.RebalanceRequest{}, &corev1.Pod{}).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }).
		WithInterceptorFuncs(w.watch()).Build()
	w.store = cluster.NewStore()
	for _, obj := range c.Objects {
		w.must(w.api.Get(t.Context(), client.ObjectKeyFromObject(obj.(client.Object)), obj.(client.Object)))
		w.store.Put(obj)
	}
	w.restart()
	return w
}

// watch passes every write on to the Store, and fills in what an API server would.
func (w *world) watch() interceptor.Funcs {
	seen := func(ctx context.Context, c client.Client, obj client.Object, err error) error {
		w.calls++
		if current := obj.DeepCopyObject().(client.Object); c.Get(ctx, client.ObjectKeyFromObject(obj), current) == nil {
			w.store.Put(current)
		} else {
			w.store.Delete(obj)
		}
		return err
	}
	return interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			w.serial++
			obj.SetUID(types.UID(fmt.Sprint("uid-", w.serial)))
			obj.SetCreationTimestamp(metav1.NewTime(w.clock.Now()))
			obj.SetGeneration(1)
			return seen(ctx, c, obj, c.Create(ctx, obj, opts...))
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			obj.SetGeneration(obj.GetGeneration() + 1)
			return seen(ctx, c, obj, c.Update(ctx, obj, opts...))
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return seen(ctx, c, obj, c.Patch(ctx, obj, patch, opts...))
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return seen(ctx, c, obj, c.Delete(ctx, obj, opts...))
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, obj client.Object, patch client.Patch,
			opts ...client.SubResourcePatchOption) error {
			return seen(ctx, c, obj, c.SubResource(name).Patch(ctx, obj, patch, opts...))
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			if w.refuse != nil {
				if err := w.refuse(obj); err != nil {
					return err
				}
			}
			return seen(ctx, c, obj, c.SubResource(name).Update(ctx, obj, opts...))
		},
	}
}

// restart replaces the controllers and their Store, with the evictor's default options.
func (w *world) restart() {
	before := w.store.Snapshot()
	w.store, w.due = cluster.NewStore(), map[task]time.Time{}
	w.store.TimeTaints(w.clock)
	for obj := range before.Objects() {
		w.store.Put(obj)
	}
	env := controller.Env{Client: w.api, Store: w.store, Profiles: testcluster.Profiles(w.t), Clock: w, Events: &events.FakeRecorder{}}
	moves := &move.Reconciler{Env: env, Options: move.Options{
		Caps: protection.Caps{InFlight: 20, WorkloadPercent: 25}, HoldTimeout: time.Minute, ReadyTimeout: 10 * time.Minute, Backoff: 5 * time.Minute, Retention: time.Hour,
	}, Core: &restfake.RESTClient{NegotiatedSerializer: scheme.Codecs.WithoutConversion(), Client: restfake.CreateHTTPClient(w.evict)}}
	requests := &request.Reconciler{Env: env, Moves: moves, Drains: drain.NewReconciler(env)}
	w.requests, requests.Rooms = requests, &keeper.Keeper{Env: env, Placeholders: steering.Template{Namespace: "ours"}, Handovers: &moves.Handovers, Released: requests.Wake}
	moves.Meter = &meter.Meter{Env: env, Period: 30 * time.Second, Source: w.metricsAPI()}
	all := []controller.Reconciler{moves, requests, requests.Drains, requests.Rooms, moves.Meter, &savings.Reconciler{Env: env}}
	if w.triggers {
		all = append(all, &trigger.Reconciler{Env: env, QuietPeriod: time.Minute, Template: trigger.DefaultTemplate(), Hurry: requests.Hurry})
	}
	for _, r := range all {
		r.Watch(func(key types.NamespacedName) { w.due[task{r, key}] = w.clock.Now() })
	}
	w.pass(0)
}

func (w *world) Now() time.Time {
	if w.onClock != nil {
		w.onClock()
	}
	return w.clock.Now()
}

func (w *world) Since(t time.Time) time.Duration { return w.clock.Since(t) }

func (w *world) evict(r *http.Request) (*http.Response, error) {
	snapshot, name := w.store.Snapshot(), path.Base(path.Dir(r.URL.Path))
	old := snapshot.Pod("default", name).Pod
	open := snapshot.OpenMoves[slices.IndexFunc(snapshot.OpenMoves, func(m *v1alpha1.PodMove) bool { return m.Spec.PodName == name })]
	replacement := old.DeepCopy()
	replacement.Name, replacement.ResourceVersion = fmt.Sprintf("%s-%d", old.Labels["app"], 1000+w.serial), ""
	replacement.Spec.NodeName, replacement.Status.StartTime = open.Spec.TargetNode, new(metav1.NewTime(w.clock.Now()))
	replacement.Finalizers = nil
	w.land(replacement)
	w.must(w.api.Delete(r.Context(), old.DeepCopy()))
	w.create(replacement)
	w.evictions = append(w.evictions, w.clock.Since(testcluster.Now))
	return &http.Response{StatusCode: http.StatusCreated, Body: io.NopCloser(strings.NewReader(""))}, nil
}

// pass lets time go by.
func (w *world) pass(d time.Duration) {
	w.t.Helper()
	end := w.clock.Now().Add(d)
	for steps := 0; ; steps++ {
		var next task
		for candidate, at := range w.due {
			if first, ok := w.due[next]; !ok || at.Before(first) || at.Equal(first) && candidate.key.Name < next.key.Name {
				next = candidate
			}
		}
		at, pending := w.due[next]
		if !pending || at.After(end) {
			w.clock.SetTime(end)
			return
		}
		if steps > 100_000 {
			w.t.Fatalf("%s is reconciled without end", next.key)
		}
		w.clock.SetTime(at)
		delete(w.due, next)
		after, err := next.reconciler.Reconcile(w.t.Context(), next.key)
		if apierrors.IsConflict(err) {
			w.due[next] = at
			continue
		}
		w.must(err)
		if _, woken := w.due[next]; after > 0 && !woken {
			w.due[next] = at.Add(after)
		}
		w.grantHolds()
	}
}

func (w *world) grantHolds() {
	for _, open := range w.store.Snapshot().OpenMoves {
		if hold := open.Status.Hold; hold.AskedAt != nil && !hold.Answered() {
			answered := open.DeepCopy()
			answered.Status.Hold.Answers = hold.AskedAt
			w.must(w.api.Status().Update(w.t.Context(), answered))
		}
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) create(obj client.Object) { w.must(w.api.Create(w.t.Context(), obj)) }

// crowd adds pods that may move, one on each of the nodes.
func (w *world) crowd(nodes ...string) {
	consent := fixture.Annotation(v1alpha1.EvictableAnnotation, "true")
	for _, pod := range new(fixture.Cluster).Owned("example.com/v1", "Thing", "new", nodes, consent) {
		w.create(pod)
	}
}

// apply creates the request named r, or edits it, with a spec in YAML.
func (w *world) apply(spec string) {
	w.t.Helper()
	r := fixture.Request("r", v1alpha1.RebalanceRequestSpec{})
	existing := w.store.Snapshot().Request("r")
	if existing != nil {
		r = existing.DeepCopy()
	}
	w.must(yaml.UnmarshalStrict([]byte(spec), &r.Spec))
	if existing != nil {
		w.must(w.api.Update(w.t.Context(), r))
	} else {
		w.create(r)
	}
	w.pass(0)
}

func (w *world) status() v1alpha1.RebalanceRequestStatus {
	return w.store.Snapshot().Request("r").Status
}

func (w *world) want(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("%s after %s (-want +got):\n%s", what, w.clock.Since(testcluster.Now), diff)
	}
}

// wantEvictionsAt checks the time of every eviction so far, in seconds from the start.
func (w *world) wantEvictionsAt(seconds ...int) {
	w.t.Helper()
	var got []int
	for _, at := range w.evictions {
		got = append(got, int(at.Seconds()))
	}
	w.want("evictions", got, seconds)
}

// wantState checks the phase, the conditions that are true, and the reason of Ready.
func (w *world) wantState(want string) {
	w.t.Helper()
	status := w.status()
	got, reason := []string{string(status.Phase)}, ""
	for _, c := range status.Conditions {
		if c.Status == metav1.ConditionTrue {
			got = append(got, c.Type)
		}
		if c.Type == v1alpha1.ConditionReady {
			reason = c.Reason
		}
	}
	slices.Sort(got[1:])
	w.want("state ("+status.Message+")", strings.Join(got, " ")+": "+reason, want)
	w.want("observed generation", status.ObservedGeneration, w.store.Snapshot().Request("r").Generation)
}

// lopsided returns a cluster with so many small pods on node a, and none on b.
func lopsided(pods int, options ...fixture.PodOption) *fixture.Cluster {
	c := &fixture.Cluster{}
	c.Node("a", fixture.NodeLabel("name", "a"))
	c.Node("b")
	c.ReplicaSet("web", fixture.Times(pods, "a"), append(options, fixture.CPU("100m"))...)
	return c
}
