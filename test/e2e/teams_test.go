package e2e

import (
	"regexp"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func (e *env) freeze(name string, until time.Time) {
	e.t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name}}
	e.update(deployment, func() {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, v1alpha1.FrozenUntilAnnotation, until.Format(time.RFC3339))
	})
}

func TestAFreezeDuringALoanGivesThePodBack(t *testing.T) {
	e := newEnv(t)
	e.holdLoan()
	e.freeze("lone", time.Now().Add(time.Hour))
	e.awaitUndone()
	e.wantGivenBack("lone", 1)
	e.wantEqual("the reason, and evictions", []any{e.moves()[0].Status.Reason, len(e.evicted())}, []any{v1alpha1.ReasonOutsideWindow, 0})
}

func TestADailyRequestMovesAPodOnceItsFreezeIsOffAndTellsTheNewPodWhy(t *testing.T) {
	e := newEnv(t)
	hot, replicas := e.hotNode()
	e.node("empty")
	e.deployment("web", replicas, fixture.CPU("800m"))
	e.load()
	e.freeze("web", time.Now().Add(time.Hour))
	// The Deployment's controller copies the annotation to the ReplicaSet, where it stays.
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "web"}}
	e.eventually(func() error {
		e.get(set)
		return expect(set.Annotations[v1alpha1.FrozenUntilAnnotation] != "", "the ReplicaSet has no copy")
	})
	spec := cpuLine(70)
	spec.IntervalSeconds = 24 * 60 * 60
	request := e.request(spec)
	e.awaitBlocked(request, v1alpha1.ReasonOutsideWindow, "Deployment web is annotated "+v1alpha1.FrozenUntilAnnotation)

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "web"}}
	e.update(deployment, func() { delete(deployment.Annotations, v1alpha1.FrozenUntilAnnotation) })
	move := e.awaitMove(v1alpha1.MoveSucceeded)

	want := regexp.MustCompile(`^Replaces pod web-0 from node ` + hot + `, for RebalanceRequest ` + request.Name + `, with the goal Load: node at cpu`)
	e.eventually(func() error {
		var events corev1.EventList
		e.must(e.Client.List(e.ctx, &events, client.MatchingFields{"involvedObject.uid": string(move.Status.Replacement.UID), "reason": "MovedHere"}))
		return expect(len(events.Items) == 1 && want.MatchString(events.Items[0].Message), "the new pod has the events %v", events.Items)
	})
}
