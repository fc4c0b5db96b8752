package e2e

import (
	"regexp"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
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

// teamToken returns the token of an account with the built-in role view and the chart's roles, in the test's namespace only.
func (e *env) teamToken() string {
	e.t.Helper()
	e.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "team"}})
	for role, may := range map[string]authorizationv1.ResourceAttributes{
		"system:aggregate-to-view": {Verb: "list", Resource: "pods"},
		"rebalance-viewer":         {Verb: "list", Resource: "podmoves", Group: v1alpha1.GroupVersion.Group},
		"rebalance-mover":          {Verb: "create", Resource: "podmoves", Group: v1alpha1.GroupVersion.Group},
	} {
		e.create(&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, GenerateName: "team-"},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: e.Namespace, Name: "team"}},
		})
		e.eventually(func() error { return expect(e.teamMay(may), "the binding to %s is not in force yet", role) })
	}
	token, err := e.Token(e.ctx, e.Namespace, "team")
	e.must(err)
	return token
}

func (e *env) teamMay(attributes authorizationv1.ResourceAttributes) bool {
	e.t.Helper()
	attributes.Namespace = e.Namespace
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: serviceaccount.MakeUsername(e.Namespace, "team"), ResourceAttributes: &attributes,
	}}
	e.create(review)
	return review.Status.Allowed
}

func TestATeamExplainsMovesAndLooksBackWithRightsInItsNamespaceOnly(t *testing.T) {
	e := newEnv(t)
	source, target := e.node("source"), e.node("target")
	e.deployment("web", fixture.Times(2, source))
	e.deployment("lone", []string{source})
	e.load()
	token := e.teamToken()
	as := "-n " + e.Namespace + " --token " + token
	status := authorizationv1.ResourceAttributes{Verb: "update", Group: v1alpha1.GroupVersion.Group, Resource: "podmoves", Subresource: "status"}
	e.wantEqual("it may write a move's status", e.teamMay(status), false)
	deletion := authorizationv1.ResourceAttributes{Verb: "delete", Group: v1alpha1.GroupVersion.Group, Resource: "podmoves"}
	e.wantEqual("it may delete the record of a move", e.teamMay(deletion), false)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}
	e.update(namespace, func() { metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, v1alpha1.WindowsAnnotation, "00:00-24:00") })
	e.freeze("web", time.Now().Add(time.Hour))
	e.startPlugin("explain pod/web-0 %s", as).exits(0, `stays \(OutsideWindow\): its Deployment web`,
		`^Namespace \S+ +kore.boring.io/windows: .* is open now$`, `^No move of the workload`, `- the nodes`, `- the RebalanceRequests`)
	e.startPlugin("move web-0 %s", as).exits(3, `Cancelled \(OutsideWindow\)`)
	e.startPlugin("move lone-0 %s", as).exits(3, `Cancelled \(SingleReplica\)`)
	e.startPlugin("move lone-0 --allow SingleReplica %s", as).exits(1, `need the right to read the whole cluster`)
	e.wantEqual("evictions", len(e.evicted()), 0)

	e.freeze("web", time.Now().Add(-time.Hour))
	e.startPlugin("move web-1 %s", as).exits(0, `Succeeded .*web-1 +`+source+` -> `+target)
	e.startPlugin("move lone-0 --start-first %s", as).exits(0, `Succeeded`)
	e.wantEqual("the fewest Ready pods of lone", e.minReady("lone"), 1)
	e.startPlugin("explain deployment/web %s", as).exits(0, `no mark that you can see`, `has passed$`, `/web-1 .* LandedAsPlanned +written by hand$`)

	e.startPlugin("history --token %s", token).exits(0, `/web-1 .* LandedAsPlanned`, `the ones in `+e.Namespace)
	e.startPlugin("history -A --token %s", token).exits(1, `forbidden`)
	e.startPlugin("explain node/%s --token %s", source, token).exits(1, `forbidden`)
}

func TestExplainAndMoveFindTheRequestAndTheTargetInALiveCluster(t *testing.T) {
	e := newEnv(t)
	source, target := e.node("source"), e.node("target")
	e.deployment("web", fixture.Times(4, source), fixture.DefaultScheduler)
	e.deployment("lone", []string{source})
	e.Budget("web", 0)
	e.load()
	e.startPlugin("move lone-0 -n %s --start-first --dry-run", e.Namespace).exits(0, `can move from `+source+` to `+target)
	e.startPlugin("move lone-0 -n %s --allow SingleReplica", e.Namespace).exits(0, source+` -> `+target)

	spec := cpuLine(30)
	spec.PodScope, spec.IntervalSeconds = v1alpha1.ScopeAll, 60
	request := e.request(spec)
	e.startPlugin("explain pod/web-0 -n %s", e.Namespace).exits(0, `web-0 stays \(DisruptionBudget\)`, `^Request: `+request.Name+`$`)
}
