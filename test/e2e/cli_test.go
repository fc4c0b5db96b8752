package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// pluginRun is one run of kubectl-rebalance.
type pluginRun struct {
	*exec.Cmd
	e              *env
	stdout, stderr bytes.Buffer
}

// startPlugin starts the plugin as the administrator, unless the line has a --token.
func (e *env) startPlugin(format string, args ...any) *pluginRun {
	e.t.Helper()
	binary, err := sandbox.Binary(e.ctx, "kubectl-rebalance")
	e.must(err)
	run := &pluginRun{Cmd: exec.CommandContext(e.t.Context(), binary, strings.Fields(fmt.Sprintf(format, args...))...), e: e}
	run.Env, run.Stdout, run.Stderr = append(os.Environ(), "KUBECONFIG="+e.Kubeconfig), &run.stdout, &run.stderr
	e.must(run.Start())
	return run
}

// exits waits for an exit code and for output that matches each pattern, and returns standard output.
func (r *pluginRun) exits(code int, patterns ...string) string {
	r.e.t.Helper()
	ended := make(chan error, 1)
	go func() { ended <- r.Wait() }()
	r.e.eventually(func() error { return expect(len(ended) > 0, "%v is still running", r.Args[1:]) })
	if err := <-ended; !errors.As(err, new(*exec.ExitError)) {
		r.e.must(err)
	}
	output := r.stdout.String() + r.stderr.String()
	r.e.t.Logf("%v\n%s", r.Args[1:], output)
	if got := r.ProcessState.ExitCode(); got != code {
		r.e.t.Fatalf("exit code %d, want %d", got, code)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			r.e.t.Errorf("the output does not match %s", pattern)
		}
	}
	return r.stdout.String()
}

// policyFlags confine a command to the test's pods and nodes, and take its waits away.
func (e *env) policyFlags() string {
	return fmt.Sprintf("-n %s --node-selector %s=%[1]s --min-pod-age 0 --cooldown 0", e.Namespace, poolLabel)
}

// lopsided loads a node at 80% CPU, in eight pods, and an empty one.
func (e *env) lopsided(options ...fixture.PodOption) (full, empty string) {
	full, empty = e.node("full"), e.node("empty")
	e.ReplicaSet("web", fixture.Times(8, full), options...)
	e.load()
	return full, empty
}

// tokenFor returns the token of a new ServiceAccount with these rules, in its namespace or in all.
func (e *env) tokenFor(everywhere bool, rules ...rbacv1.PolicyRule) string {
	e.t.Helper()
	name := metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Namespace + "-user"}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name.Name}
	account := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name.Namespace, Name: name.Name}}
	e.create(&corev1.ServiceAccount{ObjectMeta: name})
	e.create(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name.Name}, Rules: rules})
	if everywhere {
		e.create(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name.Name}, RoleRef: role, Subjects: account})
	} else {
		e.create(&rbacv1.RoleBinding{ObjectMeta: name, RoleRef: role, Subjects: account})
	}
	e.eventually(func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               serviceaccount.MakeUsername(name.Namespace, name.Name),
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: e.Namespace, Verb: rules[0].Verbs[0], Resource: rules[0].Resources[0]},
		}}
		e.create(review)
		return expect(review.Status.Allowed, "the binding is not in force yet")
	})
	token, err := e.Token(e.ctx, name.Namespace, name.Name)
	e.must(err)
	return token
}

func TestCLIReadsALiveClusterAndItsSnapshotAlike(t *testing.T) {
	e := newSerialEnv(t) // The advice counts the Pending pods of the whole cluster.
	full, empty := e.lopsided(func(p *corev1.PodTemplateSpec) {
		p.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}
	})
	e.startPlugin("nodes --high 70 --node-selector %s=%s", poolLabel, e.Namespace).exits(0, `^`+full+` .* 80% .*Overloaded$`, `^Overloaded nodes: 1 of 2\.$`)
	e.startPlugin("plan --high 70 %s", e.policyFlags()).exits(0, `^`+full+` +80% -> 70% `, `/web-0 +`+full+` +`+empty+`$`)
	e.startPlugin("explain pod/web-0 --high 70 %s", e.policyFlags()).exits(0, `web-0 moves to `+empty)
	e.startPlugin("explain node/%s --high 70 %s", empty, e.policyFlags()).exits(0, `web-0 .* comes from `+full)
	e.startPlugin("__complete explain -n %s pod/", e.Namespace).exits(0, `^pod/web-7$`)

	file := filepath.Join(t.TempDir(), "cluster.json")
	e.startPlugin("snapshot %s", file).exits(0, `^Saved \d+ nodes and \d+ pods`)
	saved, err := os.ReadFile(file)
	e.must(err)
	if bytes.Contains(saved, []byte("hunter2")) {
		t.Error("the snapshot has an environment value")
	}
	for _, goal := range []string{"--high 50", "--drain " + full + " --min-buffer 30 --min-node-age 0"} {
		live := e.startPlugin("plan -o json %s %s", goal, e.policyFlags()).exits(0)
		if diff := cmp.Diff(live, e.startPlugin("plan -o json %s %s -f %s", goal, e.policyFlags(), file).exits(0)); diff != "" {
			t.Errorf("%s (-live +snapshot):\n%s", goal, diff)
		}
	}
	if evicted := e.evicted(); len(evicted) > 0 {
		t.Errorf("reading evicted %v", evicted)
	}
}

func TestCLIPlansWithOnlyNodesAndPodsReadable(t *testing.T) {
	e := newEnv(t)
	e.lopsided()
	token := e.tokenFor(true, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods", "nodes"}, Verbs: []string{"list"}})
	e.startPlugin("plan --high 70 %s --token %s", e.policyFlags(), token).exits(0, `^1 move\.`, `^Warning: you may not list .*poddisruptionbudgets`)
	e.startPlugin("run --high 70 %s --token %s", e.policyFlags(), token).exits(1, `^error: creating the request: .* is forbidden`)
	e.startPlugin("nodes --token wrong").exits(1, `^error: you must be logged in`)
}

func TestCLIRunDoesWhatPlanShowed(t *testing.T) {
	e := newEnv(t)
	full, empty := e.lopsided()
	var plan struct{ Moves []v1alpha1.PlannedMove }
	e.must(json.Unmarshal([]byte(e.startPlugin("plan -o json --high 60 %s", e.policyFlags()).exits(0)), &plan))

	e.startPlugin("run --high 60 --batch-interval 0 %s", e.policyFlags()).exits(0,
		`^rebalancerequest/run-\w+ created$`, `Succeeded .*/web-0  `+full+` -> `+empty+`  web-\w+ is Ready$`, `^Completed after 2 evictions\.`)
	var planned []string
	for _, move := range plan.Moves {
		planned = append(planned, move.Pod)
	}
	if evicted := slices.Sorted(slices.Values(e.evicted())); !slices.Equal(evicted, planned) || e.podsPerNode()[empty] != 2 {
		t.Errorf("evicted %v, planned %v; pods per node: %v", evicted, planned, e.podsPerNode())
	}
}

func TestCLIRunTellsAnUnmetGoal(t *testing.T) {
	e := newEnv(t)
	e.lopsided(fixture.Annotation(v1alpha1.EvictableAnnotation, "false"))
	e.startPlugin("run --high 60 %s", e.policyFlags()).exits(2, `^Completed after 0 evictions`, `^OptedOut +8 `, `^error: the goal is not met`)
}

func TestCLIRunTellsAFailure(t *testing.T) {
	e := newEnv(t)
	e.Budget("web", 0)
	e.lopsided()
	e.startPlugin("run --high 60 --progress-deadline 1s --batch-interval 0 %s", e.policyFlags()).exits(3, `^Failed after 0 evictions`, `^DisruptionBudget +8 `)
}

func TestCLIRunSuspendsItsRequestOnCtrlC(t *testing.T) {
	e := newEnv(t)
	e.Budget("web", 0)
	e.lopsided()
	run := e.startPlugin("run %s --high 60 %s", e.Namespace, e.policyFlags())
	e.eventually(func() error { return expect(len(e.ownRequests()) == 1, "there is no request yet") })
	request := &e.ownRequests()[0]
	e.awaitPhase(request, v1alpha1.RequestRunning)

	e.must(run.Process.Signal(os.Interrupt))
	run.exits(4, `rebalancerequest/`+e.Namespace+` is suspended`)
	e.awaitPhase(request, v1alpha1.RequestSuspended)
}

func TestCLIMovesOnePodAndRefusesUnsafeMoves(t *testing.T) {
	e := newEnv(t)
	source, target, tiny := e.node("source"), e.node("target"), e.node("tiny", fixture.Size("100m", "1Gi"))
	e.node("emptier", fixture.Size("64", "256Gi"))
	e.ReplicaSet("web", fixture.Times(2, source))
	e.ReplicaSet("lone", fixture.Times(1, source))
	e.load()

	e.startPlugin("move lone-0 -n %s --to %s", e.Namespace, target).exits(2, `stays \(SingleReplica\)`)
	e.startPlugin("move web-0 -n %s --to %s", e.Namespace, tiny).exits(2, `stays \(NoTarget\).*Insufficient cpu`)
	e.startPlugin("move absent -n %s --to %s", e.Namespace, target).exits(1, `"absent" not found`)
	e.startPlugin("move pod/web-0 -n %s --to %s --dry-run", e.Namespace, target).exits(0, `can move from `+source+` to `+target)
	if moves := e.moves(); len(moves) > 0 {
		t.Fatalf("%d moves were created", len(moves))
	}

	e.startPlugin("move web-0 -n %s --to %s", e.Namespace, target).exits(0, `Succeeded .* is Ready$`)
	if evicted := e.evicted(); !slices.Equal(evicted, []string{"web-0"}) || e.podsPerNode()[target] != 1 {
		t.Errorf("evicted %v; pods per node: %v", evicted, e.podsPerNode())
	}
}

func TestCLIMoveByATenantIsCheckedByTheEvictor(t *testing.T) {
	e := newEnv(t)
	source, target, tiny := e.node("source"), e.node("target"), e.node("tiny", fixture.Size("100m", "1Gi"))
	e.ReplicaSet("web", fixture.Times(2, source))
	e.load()
	token := e.tokenFor(false,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
		rbacv1.PolicyRule{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"podmoves"}, Verbs: []string{"get", "create", "delete"}})

	e.startPlugin("move web-0 -n %s --to %s --token %s", e.Namespace, tiny, token).exits(3, `only the evictor checks`, `Cancelled \(NoTarget\).*Insufficient cpu`)
	if evicted := e.evicted(); len(evicted) > 0 {
		t.Fatalf("evicted %v", evicted)
	}
	e.startPlugin("move web-0 -n %s --to %s --token %s", e.Namespace, target, token).exits(0, `Succeeded`)
}

func TestCLICleanupReleasesWhatAKilledEvictorLeft(t *testing.T) {
	e := newSerialEnv(t)
	e.deployment("api", fixture.Times(2, e.node("other")))
	e.Owned("example.com/v1", "Database", "db", fixture.Times(2, e.node("third")))
	e.ReplicaSet("stock", nil, fixture.DefaultScheduler)
	name := e.holdDrain()
	e.startPlugin("cleanup").exits(1, `an evictor still holds the lease`)

	e.kill(sandbox.Evictor)
	node, foreign := e.getNode(name), corev1.Taint{Key: "example.com/maintenance", Effect: corev1.TaintEffectNoSchedule}
	e.update(node, func() { node.Spec.Taints, node.Spec.Unschedulable = append(node.Spec.Taints, foreign), true })
	e.startPlugin("cleanup --dry-run").exits(0, `^node/`+name+` released from its drain \(dry run\)$`)
	if taints := e.getNode(name).Spec.Taints; len(taints) != 2 || len(e.moves()) == 0 {
		t.Fatalf("the dry run left taints %v and %d moves", taints, len(e.moves()))
	}

	listed := e.startPlugin("cleanup").exits(0, `^podmove/\S+ deleted`, `^rebalancerequest/\S+ finalizer removed$`)
	var workloads []string
	for _, row := range regexp.MustCompile(`(?m)^`+e.Namespace+` +(\S+) +(\S+)`).FindAllStringSubmatch(listed, -1) {
		workloads = append(workloads, row[1]+"/"+row[2])
	}
	if want := []string{"Database/db", "Deployment/api", "ReplicaSet/web"}; !slices.Equal(workloads, want) {
		t.Errorf("listed %v, want %v", workloads, want)
	}
	node = e.getNode(name)
	if !slices.Equal(node.Spec.Taints, []corev1.Taint{foreign}) || !node.Spec.Unschedulable || node.Annotations[v1alpha1.DrainAnnotation] != "" {
		t.Errorf("the node is left with %+v and %v", node.Spec, node.Annotations)
	}
	if open := func(m v1alpha1.PodMove) bool { return !m.Finished() }; slices.ContainsFunc(e.moves(), open) || len(e.ownRequests()[0].Finalizers) > 0 {
		t.Error("a hold or a finalizer is left")
	}
	e.startPlugin("cleanup").exits(0, `^No taints, holds or finalizers are left\.$`)
}
