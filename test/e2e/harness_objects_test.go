package e2e

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// node adds a node for the next load, and returns its name, which is unique in the sandbox.
func (e *env) node(name string, options ...fixture.NodeOption) string {
	return e.Node(e.Namespace+"-"+name, options...).Name
}

// deployment adds a Deployment, its ReplicaSet, and one Ready pod on each of the nodes.
func (e *env) deployment(app string, nodes []string, options ...fixture.PodOption) *appsv1.Deployment {
	set, _ := e.ReplicaSet(app, nodes, options...)
	spec := set.Spec.DeepCopy()
	deployment := &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: app},
		Spec:       appsv1.DeploymentSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template},
	}
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	e.Add(deployment)
	return deployment
}

// load creates the objects added since the last load, confined to the test's pool. They are
// copied, so use get to see their real UIDs.
func (e *env) load() {
	e.t.Helper()
	for _, object := range e.Objects {
		e.confine(object.(client.Object))
	}
	e.must(e.Load(e.ctx, e.Objects...))
	e.Objects = nil
	// Load cannot wait for this: in a user's dump, a budget that the controller fails to sync is never observed.
	e.eventually(func() error {
		var budgets policyv1.PodDisruptionBudgetList
		if err := e.Client.List(e.ctx, &budgets, client.InNamespace(e.Namespace)); err != nil {
			return err
		}
		unseen := func(b policyv1.PodDisruptionBudget) bool { return b.Status.ObservedGeneration < b.Generation }
		return expect(!slices.ContainsFunc(budgets.Items, unseen), "a budget has no status yet")
	})
}

// create creates one object as a user would, confined to the test's pool, and updates it from the answer.
func (e *env) create(object client.Object) {
	e.t.Helper()
	e.confine(object)
	object.SetUID("")
	e.must(e.Client.Create(e.ctx, object))
}

func (e *env) confine(object client.Object) {
	pool := labels.Set{poolLabel: e.Namespace}
	var pod *corev1.PodSpec
	switch object := object.(type) {
	case *corev1.Node:
		object.Labels = labels.Merge(object.Labels, pool)
	case *v1alpha1.RebalanceRequest:
		object.Spec.Namespaces = []string{e.Namespace}
		selector := cmp.Or(object.Spec.NodeSelector.DeepCopy(), &v1alpha1.Selector{})
		if selector.MatchLabels == nil {
			selector.MatchLabels = v1alpha1.Labels{}
		}
		selector.MatchLabels[poolLabel] = v1alpha1.LabelValue(e.Namespace)
		object.Spec.NodeSelector = selector
	case *corev1.Pod:
		pod = &object.Spec
	case *appsv1.Deployment:
		pod = &object.Spec.Template.Spec
	case *appsv1.ReplicaSet:
		pod = &object.Spec.Template.Spec
	case *appsv1.StatefulSet:
		pod = &object.Spec.Template.Spec
	case *batchv1.Job:
		pod = &object.Spec.Template.Spec
	}
	if pod != nil {
		pod.NodeSelector = labels.Merge(pod.NodeSelector, pool)
	}
}

// get reads an object again, by its name.
func (e *env) get(object client.Object) {
	e.t.Helper()
	e.must(e.Client.Get(e.ctx, client.ObjectKeyFromObject(object), object))
}

// update reads an object, calls change, which edits it, and writes it, as often as conflicts require.
func (e *env) update(object client.Object, change func()) {
	e.t.Helper()
	e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		e.get(object)
		change()
		return e.Client.Update(e.ctx, object)
	}))
}

// getNode reads a node.
func (e *env) getNode(name string) *corev1.Node {
	e.t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	e.get(node)
	return node
}

// annotateNode sets an annotation, such as sandbox.ReadyDelay.
func (e *env) annotateNode(name, key, value string) {
	e.t.Helper()
	node := e.getNode(name)
	e.update(node, func() { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) })
}

// request creates a request for the test's pods and nodes. The waits that the spec leaves open are
// zero: pod and node ages, cooldown, batch interval and settling. To keep the defaults, use create.
func (e *env) request(spec v1alpha1.RebalanceRequestSpec) *v1alpha1.RebalanceRequest {
	e.t.Helper()
	spec = *spec.DeepCopy()
	waits := []**int32{&spec.MinPodAgeSeconds, &spec.CooldownSeconds, &spec.BatchIntervalSeconds}
	if drain := spec.Drain; drain != nil {
		waits = append(waits, &drain.MinNodeAgeSeconds, &drain.MinTargetReadySeconds, &drain.SettleSeconds)
	}
	for _, seconds := range waits {
		*seconds = cmp.Or(*seconds, new(int32))
	}
	e.requests++
	request := fixture.Request(fmt.Sprintf("%s-%d", e.Namespace, e.requests), spec)
	e.create(request)
	return request
}

// awaitRequest reads the request until check, which looks at it, returns nil.
func (e *env) awaitRequest(request *v1alpha1.RebalanceRequest, check func() error) {
	e.t.Helper()
	e.eventually(func() error {
		// Decoding into the old copy would keep the fields that have gone since.
		*request = v1alpha1.RebalanceRequest{ObjectMeta: metav1.ObjectMeta{Name: request.Name}}
		e.get(request)
		return check()
	})
}

// awaitPhase waits until the request, as last edited, is in a phase. It fails at once if the request ends in another.
func (e *env) awaitPhase(request *v1alpha1.RebalanceRequest, phase v1alpha1.RequestPhase) {
	e.t.Helper()
	e.awaitRequest(request, func() error {
		status := request.Status
		err := expect(status.Phase == phase && status.ObservedGeneration == request.Generation,
			"request %s is %q (%s), want %s", request.Name, status.Phase, status.Message, phase)
		if request.Finished() {
			e.must(err)
		}
		return err
	})
}

// moves returns the test's moves, oldest first to the second.
func (e *env) moves() []v1alpha1.PodMove {
	e.t.Helper()
	var list v1alpha1.PodMoveList
	e.must(e.Client.List(e.ctx, &list, client.InNamespace(e.Namespace)))
	slices.SortStableFunc(list.Items, func(a, b v1alpha1.PodMove) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return list.Items
}

// awaitMove waits until one of the test's moves is in a phase, and returns it.
func (e *env) awaitMove(phase v1alpha1.MovePhase) *v1alpha1.PodMove {
	e.t.Helper()
	var found *v1alpha1.PodMove
	e.eventually(func() error {
		for _, move := range e.moves() {
			if move.Status.Phase == phase {
				found = &move
				return nil
			}
		}
		return fmt.Errorf("no move is %s", phase)
	})
	return found
}

// pods returns the test's pods: all of them, or those of the given apps.
func (e *env) pods(apps ...string) []corev1.Pod {
	e.t.Helper()
	var list corev1.PodList
	e.must(e.Client.List(e.ctx, &list, client.InNamespace(e.Namespace)))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return len(apps) > 0 && !slices.Contains(apps, pod.Labels["app"])
	})
}

// podsPerNode counts the pods that are neither deleted nor finished. Those without a node count under "".
func (e *env) podsPerNode(apps ...string) map[string]int {
	e.t.Helper()
	counts := map[string]int{}
	for _, pod := range e.pods(apps...) {
		if pod.DeletionTimestamp == nil && !podutil.IsPodTerminal(&pod) {
			counts[pod.Spec.NodeName]++
		}
	}
	return counts
}

// awaitAllReady waits until exactly n pods are left, finished ones aside, and all are Ready.
func (e *env) awaitAllReady(n int, apps ...string) {
	e.t.Helper()
	e.eventually(func() error {
		pods := slices.DeleteFunc(e.pods(apps...), func(pod corev1.Pod) bool { return podutil.IsPodTerminal(&pod) })
		for _, pod := range pods {
			if !podReady(&pod) {
				return fmt.Errorf("pod %s on %q is not Ready", pod.Name, pod.Spec.NodeName)
			}
		}
		return expect(len(pods) == n, "%d pods are Ready, want %d", len(pods), n)
	})
}

// podReady reports whether a pod serves: it is Ready and not being deleted.
func podReady(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && podutil.IsPodReady(pod) }
