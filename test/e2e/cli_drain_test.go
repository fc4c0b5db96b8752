package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// keepOneAvailable gives an app the budget minAvailable: 1.
func (e *env) keepOneAvailable(app string) {
	budget := &e.Budget(app, 0).Spec
	budget.MaxUnavailable, budget.MinAvailable = nil, new(intstr.FromInt32(1))
}

// drainRequestsFor returns the requests that the drain command has made for a node.
func (e *env) drainRequestsFor(node string) []v1alpha1.RebalanceRequest {
	e.t.Helper()
	var list v1alpha1.RebalanceRequestList
	e.must(e.Client.List(e.ctx, &list))
	return slices.DeleteFunc(list.Items, func(request v1alpha1.RebalanceRequest) bool {
		return request.Spec.Drain == nil || !strings.Contains(request.Spec.Drain.From.Phrase(""), "("+node+")")
	})
}

// wantLeftCordoned checks that the command has left nothing behind but its cordons.
func (e *env) wantLeftCordoned(nodes ...string) {
	e.t.Helper()
	for _, node := range nodes {
		e.wantEqual("the cordon of "+node, e.getNode(node).Spec.Unschedulable, true)
		e.wantEqual("requests for "+node, len(e.drainRequestsFor(node)), 0)
	}
}

func TestTheDrainCommandTakesNoLoneReplicaDown(t *testing.T) {
	e := newEnv(t)
	old, spare := e.node("old", fixture.Size("8", "16Gi")), e.node("spare", fixture.Size("8", "16Gi"))
	var apps []string
	for i := range 10 {
		apps = append(apps, fmt.Sprint("lone", i))
		e.deployment(apps[i], []string{old}, fixture.DefaultScheduler, fixture.Annotation(sandbox.ReadyDelay, "1s"))
		if i%2 == 0 {
			e.keepOneAvailable(apps[i])
		}
	}
	e.load()

	e.startPlugin("drain %s --dry-run", old).exits(0, "10 to move.*Down: 0")
	e.wantEqual("the cordon after a dry run", e.getNode(old).Spec.Unschedulable, false)

	e.startPlugin("drain %s", old).exits(0, "^node/"+old+" cordoned$", "^node/"+old+" drained$")
	e.wantEqual("pods by node", e.podsPerNode(), map[string]int{spare: 10})
	e.wantEqual("pods, with those that terminate", len(e.pods()), 10)
	for _, app := range apps {
		e.wantEqual("the fewest Ready pods of "+app, e.minReady(app), 1)
	}
	e.wantLeftCordoned(old)
	e.wantEqual("moves on record", len(e.moves()), 10)
	e.awaitDrainEvents(old)
}

func TestADebugPodBlocksOnlyItselfAndForceNeedsTheUsersOwnRights(t *testing.T) {
	e := newEnv(t)
	old, spare := e.node("old"), e.node("spare")
	e.deployment("web", []string{old}, fixture.DefaultScheduler)
	e.Bare("debug", old)
	e.load()

	e.startPlugin("drain %s", old).exits(2, "debug-0 .* --force +NoController", "1 pod could not leave.*add --force")
	e.wantEqual("pods by node", e.podsPerNode(), map[string]int{old: 1, spare: 1})
	e.wantLeftCordoned(old)

	reader := e.tokenFor(true, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods", "nodes"}, Verbs: []string{"list", "get"}})
	e.startPlugin("drain %s --force --token %s", old, reader).exits(2, "eviction was refused.*forbidden")
	e.wantEqual("evicted", e.evicted(), []string{"web-0"})

	e.startPlugin("drain %s --force", old).exits(0, "already cordoned", "Evicted +"+e.Namespace+"/debug-0")
	e.wantEqual("evicted", e.evicted(), []string{"web-0", "debug-0"})
	e.wantEqual("moves, of which the forced eviction is none", len(e.moves()), 1)
}

func TestADrainThatIsStoppedGivesLentPodsBack(t *testing.T) {
	for name, test := range map[string]struct {
		flags    string
		stop     func(e *env, run *pluginRun, node string)
		code     int
		says     string
		cordoned bool
	}{
		"by an uncordon": {"", func(e *env, _ *pluginRun, name string) {
			node := e.getNode(name)
			e.update(node, func() { node.Spec.Unschedulable = false })
		}, 3, "somebody uncordoned", false},
		"by Ctrl-C":      {"", func(e *env, run *pluginRun, _ string) { e.must(run.Process.Signal(os.Interrupt)) }, 4, "interrupt", true},
		"by its timeout": {"--timeout 15s", func(*env, *pluginRun, string) {}, 4, "still has 1 pod after 15s", true},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			old, _ := e.node("old"), e.node("spare")
			e.deployment("lone", []string{old}, fixture.DefaultScheduler, fixture.Annotation(sandbox.ReadyDelay, sandbox.Never))
			e.load()
			run := e.startPlugin("drain %s %s", old, test.flags)
			e.eventually(func() error {
				return expect(e.awaitMove(v1alpha1.MoveStarting).Status.Replacement.Name != "", "no replacement has a node")
			})
			test.stop(e, run, old)
			run.exits(test.code, test.says)

			e.wantEqual("the controller when the command ends", metav1.GetControllerOf(e.pod("lone-0")).Kind, "ReplicaSet")
			e.wantGivenBack("lone", 1)
			e.wantEqual("the fewest Ready pods", e.minReady("lone"), 1)
			e.wantEqual("the cordon", e.getNode(old).Spec.Unschedulable, test.cordoned)
			e.wantEqual("requests", len(e.drainRequestsFor(old)), 0)
		})
	}
}

func TestADrainOfSeveralNodesTakesThemInTurnAndSendsNoPodToALaterOne(t *testing.T) {
	e := newEnv(t)
	generation := fixture.NodeLabel("generation", e.Namespace)
	first, second, spare := e.node("a", generation), e.node("b", generation), e.node("spare")
	drawn := fixture.Prefers("generation", e.Namespace)
	web := e.deployment("web", []string{first, second}, fixture.DefaultScheduler, drawn)
	e.load()
	e.create(&batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "backup"},
		Spec: batchv1.JobSpec{Template: fixture.Template("backup", fixture.NodeSelector(corev1.LabelHostname, first),
			func(p *corev1.PodTemplateSpec) { p.Spec.RestartPolicy = corev1.RestartPolicyNever })},
	})
	e.awaitAllReady(3)

	run := e.startPlugin("drain -l generation=%s --force", e.Namespace)
	e.awaitMove(v1alpha1.MoveSucceeded)
	e.update(web, func() { web.Spec.Replicas = new(int32(4)) })
	e.awaitAllReady(4, "web")
	e.wantEqual("pods by node while the Job runs", e.podsPerNode(), map[string]int{first: 1, second: 1, spare: 3})

	backup := &e.pods("backup")[0]
	backup.Status.Phase = corev1.PodSucceeded
	e.must(e.Client.Status().Update(e.ctx, backup))
	run.exits(0, "backup-.* Job: it is left to finish", "(?s)"+first+" drained.*"+second+" drained")
	e.wantEqual("pods by node", e.podsPerNode(), map[string]int{spare: 4})
	e.wantEqual("evicted", e.evicted(), []string{"web-0", "web-1"})
	e.wantLeftCordoned(first, second)
}

func TestADrainWaitsForBudgetsEvenWithForce(t *testing.T) {
	e := newEnv(t)
	first, second, spare := e.node("a"), e.node("b"), e.node("spare")
	e.ReplicaSet("moved", []string{first, spare})
	e.ReplicaSet("forced", []string{second, spare}, fixture.Label(v1alpha1.OptInLabel, "false"))
	moved, forced := e.Budget("moved", 0), e.Budget("forced", 0)
	e.load()

	e.startPlugin("drain %s %s --force --max-concurrent 2 --timeout 5s", first, second).exits(4,
		"Waiting .*moved-0 +DisruptionBudget", "Waiting .*forced-0 .*disruption budget", "timed out on "+first+", "+second)
	e.wantEqual("evicted", len(e.evicted()), 0)
	e.wantLeftCordoned(first, second)

	run := e.startPlugin("drain %s %s --force --max-concurrent 2", first, second)
	e.eventually(func() error { return expect(len(e.drainRequestsFor(first)) == 1, "the drain has not begun") })
	e.update(forced, func() { forced.Spec.MaxUnavailable = new(intstr.FromInt32(1)) })
	e.eventually(func() error { return expect(e.podsPerNode()[second] == 0, "the second node waits for the first") })
	e.update(moved, func() { moved.Spec.MaxUnavailable = new(intstr.FromInt32(1)) })
	run.exits(0)
	e.wantEqual("evicted", e.evicted(), []string{"forced-0", "moved-0"})
}

func TestADrainLeavesWhatItsFlagsDoNotCover(t *testing.T) {
	e := newEnv(t)
	old, _ := e.node("old"), e.node("spare")
	// A request counts a volume of this name as disposable unless it is told otherwise.
	sidecar := fixture.Volume("istio-data", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	e.deployment("cache", []string{old}, sidecar, fixture.Annotation(sandbox.TerminationDelay, sandbox.Never))
	e.deployment("web", []string{old})
	e.deployment("api", []string{old})
	e.load()

	e.startPlugin("drain %s --pod-selector app=web", old).exits(0)
	e.wantEqual("evicted", e.evicted(), []string{"web-0"})
	e.startPlugin("drain %s --force", old).exits(2, "cache-0 .* --delete-emptydir-data")
	e.wantEqual("evicted", e.evicted(), []string{"web-0", "api-0"})

	// A pod that is still terminating keeps the node from being empty.
	e.startPlugin("drain %s --delete-emptydir-data --grace-period 7 --timeout 20s", old).exits(4, "still has 1 pod")
	cache := e.pod("cache-0")
	e.wantEqual("the grace period", cache.DeletionGracePeriodSeconds, new(int64(7)))
	e.update(cache, func() { delete(cache.Annotations, sandbox.TerminationDelay) })
	e.startPlugin("drain %s", old).exits(0)
}

func TestADrainTakesNoReplicaDownThatItDidNotAnnounce(t *testing.T) {
	e := newEnv(t)
	first, second, _ := e.node("a"), e.node("b"), e.node("spare")
	slow := e.Bare("slow", first, fixture.Annotation(sandbox.TerminationDelay, sandbox.Never))
	lone := e.deployment("lone", []string{second})
	e.load()
	e.must(e.Client.Delete(e.ctx, e.pod(slow.Name)))

	run := e.startPlugin("drain %s %s", first, second)
	e.eventually(func() error { return expect(e.getNode(second).Spec.Unschedulable, "the drain has not begun") })
	e.update(lone, func() { lone.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType} })
	slow = e.pod(slow.Name)
	e.update(slow, func() { delete(slow.Annotations, sandbox.TerminationDelay) })
	run.exits(2, "Down: 0", "lone-0 .* --force +SingleReplica")
	e.wantEqual("evicted", len(e.evicted()), 0)

	e.startPlugin("drain %s", second).exits(0, "Down: 1")
}

func TestAPauseHoldsADrainUpForcedEvictionsIncluded(t *testing.T) {
	e := newSerialEnv(t)
	old := e.node("old")
	e.ReplicaSet("forced", []string{old, e.node("spare")}, fixture.Label(v1alpha1.OptInLabel, "false"))
	budget := e.Budget("forced", 0)
	e.load()

	run := e.startPlugin("drain %s --force --timeout 15s", old)
	e.eventually(func() error { return expect(e.getNode(old).Spec.Unschedulable, "the drain has not begun") })
	e.startPlugin("pause").exits(0)
	e.update(budget, func() { budget.Spec.MaxUnavailable = new(intstr.FromInt32(1)) })
	run.exits(4, "Waiting +all evictions are paused")
	e.wantEqual("evicted", len(e.evicted()), 0)
}

func TestADrainCordonsNothingIfNoPodCouldMove(t *testing.T) {
	e := newSerialEnv(t)
	old, _ := e.node("old"), e.node("spare")
	e.deployment("web", []string{old})
	e.load()

	e.startPlugin("pause").exits(0)
	e.startPlugin("drain %s", old).exits(1, "nothing was cordoned: all evictions are paused")
	e.startPlugin("resume").exits(0)

	e.kill(sandbox.Evictor)
	e.startPlugin("drain %s", old).exits(1, "nothing was cordoned: rebalance-evictor has not answered")
	e.wantEqual("the cordon", e.getNode(old).Spec.Unschedulable, false)
	e.wantEqual("requests", len(e.ownRequests()), 0)
}

func TestADrainSaysSoIfNothingIsInstalled(t *testing.T) {
	t.Parallel()
	e := newEnvIn(t, ownSandbox(t, sandbox.Options{}))
	old, _ := e.node("old"), e.node("spare")
	e.deployment("web", []string{old}, fixture.DefaultScheduler)
	e.load()
	e.startPlugin("drain %s", old).exits(1, "nothing was cordoned: kube-rebalancer is not installed")
	e.wantEqual("the cordon", e.getNode(old).Spec.Unschedulable, false)
}
