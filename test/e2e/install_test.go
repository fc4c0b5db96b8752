package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// releaseNamespace is not kube-system, and admits only pods that meet the restricted standard.
const releaseNamespace = "rebalancer"

// TestInstall takes a sandbox of its own through the life of an installation, with the real helm and kubectl.
func TestInstall(t *testing.T) {
	t.Parallel()
	s := ownSandbox(t, sandbox.Options{EnforceOwnerReferences: true})
	system := fixture.Cluster{}
	system.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: releaseNamespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}})
	system.Node("system", fixture.NodeLabel(corev1.LabelOSStable, "linux"))
	if err := s.Load(t.Context(), system.Objects...); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		name string
		test func(*env)
	}{
		{"the chart's requests come with a first install, and follow its values", testChartRequests},
		{"an upgrade in the middle of a move", testUpgradeMidMove},
		{"a second scheduler moves only pods that opted in", testSecondScheduler},
		{"the only scheduler", testOnlyScheduler},
		{"the evictor alone", testEvictorAlone},
		{"metrics need a permitted token, and are those that the alerts name", testMonitoring},
		{"no replacement starts first where the cluster refuses that", testOwnersEnforced},
		{"doctor names what is amiss", testDoctorFindsWhatIsAmiss},
		{"an upgrade that turns the webhook off", testWebhookTurnedOffMidMove},
		{"an uninstall in the middle of a drain", testUninstallMidDrain},
		{"nothing may be written to kube-system", testWithoutKubeSystem},
		{"make deploy and undeploy", testMakeDeploy},
		{"a missing CRD or permission is named, and keeps the pod unready", testStartUpChecks},
	} {
		t.Run(step.name, func(t *testing.T) {
			e := newEnvIn(t, s)
			e.serial = true
			step.test(e)
		})
	}
}

// helmInstall installs or upgrades the release. Values of earlier installs do not carry over.
func (e *env) helmInstall(chart string, args ...string) {
	e.t.Helper()
	_, err := e.Helm(e.ctx, append([]string{"upgrade", "--install", "--reset-values", "--namespace", releaseNamespace, "rebalancer", chart}, args...)...)
	e.must(err)
}

func (e *env) startReleased(deployment string, args ...string) *sandbox.Process {
	e.t.Helper()
	return e.start(sandbox.Replica{Deployment: deployment, Namespace: releaseNamespace, Args: args})
}

// installed returns a Deployment, or nil if there is none.
func (e *env) installed(namespace, name string) *appsv1.Deployment {
	e.t.Helper()
	deployment := &appsv1.Deployment{}
	err := e.Client.Get(e.ctx, client.ObjectKey{Namespace: namespace, Name: name}, deployment)
	if apierrors.IsNotFound(err) {
		return nil
	}
	e.must(err)
	return deployment
}

// relieveOnce runs a request that has to move exactly one of eight 400m pods, and returns how its move ended.
func (e *env) relieveOnce() v1alpha1.PodMoveStatus {
	e.t.Helper()
	e.awaitPhase(e.request(above75), v1alpha1.RequestCompleted)
	if moves, evicted := e.moves(), e.evicted(); len(moves) != 1 || len(evicted) != 1 {
		e.t.Fatalf("%d moves and evictions of %v, want one of each", len(moves), evicted)
	}
	return e.moves()[0].Status
}

var above75 = v1alpha1.RebalanceRequestSpec{Load: &v1alpha1.LoadGoal{High: v1alpha1.Thresholds{"cpu": 75}}}

func testUpgradeMidMove(e *env) {
	e.helmInstall(e.olderChart())
	oldScheduler, oldEvictor := e.startReleased(sandbox.Scheduler), e.startReleased(sandbox.Evictor)
	oldTemplate := e.installed(releaseNamespace, sandbox.Evictor).Spec.Template

	// A StatefulSet's replacement comes only when its pod is gone, so the hold has to outlive both processes.
	full, empty := e.node("full"), e.node("empty")
	e.StatefulSet("db", fixture.Times(8, full), fixture.Prefers(corev1.LabelHostname, full))
	e.load()
	e.annotateNode(full, sandbox.TerminationDelay, sandbox.Never)
	request := e.request(above75)
	e.awaitMove(v1alpha1.MoveEvicted)

	e.helmInstall(sandbox.Chart, "--set-json", `scheduler.pluginArgs={"LowRequested": {"resources": [{"name": "cpu", "weight": 2}]}}`)
	if template := e.installed(releaseNamespace, sandbox.Evictor).Spec.Template; template.String() == oldTemplate.String() {
		e.t.Error("new plugin arguments would not restart the evictor")
	}
	e.eventually(func() error {
		resources, err := e.Clientset.Discovery().ServerResourcesForGroupVersion(v1alpha1.GroupVersion.String())
		return expect(err == nil && slices.ContainsFunc(resources.APIResources, func(r metav1.APIResource) bool { return slices.Contains(r.ShortNames, "rbr") }),
			"the CRD was not upgraded: %v, %v", resources, err)
	})
	// As in a rolling update, the new replicas must be ready while the old ones still lead.
	e.startReleased(sandbox.Scheduler)
	e.startReleased(sandbox.Evictor)
	oldScheduler.Stop()
	oldEvictor.Stop()

	e.annotateNode(full, sandbox.TerminationDelay, "0s")
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	if move, evicted := e.moves()[0].Status, e.evicted(); move.Reason != v1alpha1.ReasonLandedAsPlanned || move.Replacement.Node != empty || len(evicted) != 1 {
		e.t.Errorf("the move ended %s on %s after evictions of %v", move.Reason, move.Replacement.Node, evicted)
	}
}

// olderChart returns a copy of the chart with a CRD that lacks its short name.
func (e *env) olderChart() string {
	e.t.Helper()
	chart := e.t.TempDir()
	e.must(os.CopyFS(chart, os.DirFS(e.inCheckout(sandbox.Chart))))
	crd := filepath.Join(chart, "files", "crds", "kore.boring.io_rebalancerequests.yaml")
	text, err := os.ReadFile(crd)
	e.must(err)
	if !bytes.Contains(text, []byte("- rbr\n")) {
		e.t.Fatal("the CRD has no short name to take away")
	}
	e.must(os.WriteFile(crd, bytes.Replace(text, []byte("- rbr\n"), []byte("- older\n"), 1), 0o600))
	return chart
}

func (e *env) inCheckout(path string) string {
	e.t.Helper()
	root, err := sandbox.Root()
	e.must(err)
	return filepath.Join(root, path)
}

func testSecondScheduler(e *env) {
	full := e.node("full")
	e.ReplicaSet("labelled", fixture.Times(2, full), fixture.OptedIn)
	e.ReplicaSet("bystander", fixture.Times(6, full), fixture.DefaultScheduler)
	e.load()

	e.helmInstall(sandbox.Chart, "--set", "evictor.nodeTriggers.quietPeriod=1s")
	for _, name := range []string{sandbox.Scheduler, sandbox.Evictor} {
		e.eventually(func() error {
			status := e.installed(releaseNamespace, name).Status
			return expect(status.UpdatedReplicas == 2 && status.ReadyReplicas == 2, "the pods of %s are not admitted and placed: %+v", name, status)
		})
	}
	e.startReleased(sandbox.Scheduler)
	e.startReleased(sandbox.Evictor, "--node-triggers=true")
	// A request that runs shows that the evictor leads, and so would notice a new node.
	e.awaitPhase(e.request(v1alpha1.RebalanceRequestSpec{DryRun: true}), v1alpha1.RequestCompleted)

	joined := e.node("joined")
	e.load()
	move := e.awaitMove(v1alpha1.MoveSucceeded)
	e.awaitPhase(&v1alpha1.RebalanceRequest{ObjectMeta: metav1.ObjectMeta{Name: move.Status.Request.Name}}, v1alpha1.RequestCompleted)
	if evicted := e.evicted(); len(evicted) != 1 || !strings.HasPrefix(evicted[0], "labelled") || e.podsPerNode("labelled")[joined] != 1 {
		e.t.Errorf("evicted %v, want one labelled pod that lands on the new node", evicted)
	}
}

func testOnlyScheduler(e *env) {
	e.helmInstall(sandbox.Chart, "--set", "scheduler.mode=only")
	if e.installed(releaseNamespace, sandbox.Scheduler) != nil {
		e.t.Error("a second scheduler is installed too")
	}
	scheduler, err := e.ReplaceDefaultScheduler(e.ctx, releaseNamespace)
	e.must(err)
	defer func() {
		scheduler.Stop()
		e.must(sandbox.StartAll(e.ctx, e.DefaultScheduler))
	}()
	e.awaitReady(scheduler)
	e.startReleased(sandbox.Evictor)

	full, empty := e.node("full"), e.node("empty")
	e.ReplicaSet("web", fixture.Times(8, full), fixture.DefaultScheduler, fixture.OptedIn, fixture.Prefers(corev1.LabelHostname, full))
	e.ReplicaSet("bystander", fixture.Times(2, full), fixture.DefaultScheduler, fixture.CPU("1m"))
	e.load()
	if move := e.relieveOnce(); !move.Subject.Steered || move.Replacement.Node != empty || move.Subject.Controller.Name != "web" {
		e.t.Errorf("a default-scheduler pod that prefers its old node was not steered: %+v", move)
	}
}

func testEvictorAlone(e *env) {
	upgraded := e.helmMeanwhile("upgrade", "--reset-values", "--set", "scheduler.mode=none,evictor.webhook.enabled=false", "rebalancer", sandbox.Chart)
	e.markSucceeded(e.mustRunHookJob())
	e.must(<-upgraded)
	if e.installed(releaseNamespace, sandbox.Scheduler) != nil {
		e.t.Error("the scheduler is installed")
	}
	e.startReleased(sandbox.Evictor)

	full, empty := e.node("full"), e.node("empty")
	e.ReplicaSet("web", fixture.Times(8, full), fixture.DefaultScheduler, fixture.OptedIn)
	e.load()
	if move := e.relieveOnce(); move.Phase != v1alpha1.MoveSucceeded || move.Replacement.Node != empty {
		e.t.Errorf("the move did not succeed: %+v", move)
	}

	e.deployment("lone", []string{full}, fixture.DefaultScheduler, fixture.OptedIn)
	e.load()
	e.startPlugin("move lone-0 -n %s --to %s --start-first", e.Namespace, empty).exits(3,
		`StartFirstRefused.* may not patch pods`)
}

func testMakeDeploy(e *env) {
	const image = "registry.example/team/rebalancer:v1"
	makeTarget := func(args ...string) {
		e.t.Helper()
		e.runAsAdmin("make", append(args, "-C", e.inCheckout("."), "KUBECTL="+e.kubectlPath())...)
	}
	makeTarget("deploy", "IMG="+image)
	for _, name := range []string{sandbox.Scheduler, sandbox.Evictor} {
		if got := e.installed(metav1.NamespaceSystem, name).Spec.Template.Spec.Containers[0].Image; got != image {
			e.t.Errorf("%s runs %s", name, got)
		}
	}
	e.start(sandbox.Replica{Deployment: sandbox.Scheduler})
	requests := filepath.Join(e.t.TempDir(), "requests.yaml")
	e.must(os.WriteFile(requests, []byte("idle: {dryRun: true}"), 0o600))
	evictor := e.start(sandbox.Replica{Deployment: sandbox.Evictor, Args: []string{"--requests=" + requests}})
	node, other := e.holdDrain(), newEnvIn(e.t, e.Sandbox)
	other.holdPlaceholder()

	named := e.deployment("named", nil)
	e.load()
	refusal, err := e.asAdmin("make", "undeploy", "-C", e.inCheckout("."), "KUBECTL="+e.kubectlPath())
	if err == nil || !strings.Contains(refusal, "Deployment "+e.Namespace+"/"+named.Name) {
		e.t.Fatalf("with a Deployment that names our scheduler, undeploy says %v: %s", err, refusal)
	}
	makeTarget("undeploy", "FORCE=1")
	e.wantEqual("the evictor left its own request deleted", strings.Contains(evictor.Log(), "Leaving a withdrawn request"), true)
	e.wantEqual("placeholders", len(other.leftovers()), 0)
	e.wantReleased(node)
	if e.installed(metav1.NamespaceSystem, sandbox.Evictor) != nil {
		e.t.Error("the evictor is still installed")
	}
	makeTarget("uninstall") // with nothing left to remove
	makeTarget("install")
	e.eventually(func() error { return e.Client.List(e.ctx, &v1alpha1.RebalanceRequestList{}) })
	makeTarget("uninstall") // with CRDs, but no request
	makeTarget("install")
	e.eventually(func() error { return e.Client.List(e.ctx, &v1alpha1.RebalanceRequestList{}) })
}

func (e *env) kubectlPath() string {
	e.t.Helper()
	path, err := sandbox.Tool(e.ctx, "kubectl")
	e.must(err)
	return path
}

func (e *env) runKubectl(args ...string) {
	e.t.Helper()
	e.runAsAdmin(e.kubectlPath(), args...)
}

// runAsAdmin runs a program for which the sandbox is the current cluster, and the only one.
func (e *env) runAsAdmin(program string, args ...string) {
	e.t.Helper()
	if output, err := e.asAdmin(program, args...); err != nil {
		e.t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
}

func (e *env) asAdmin(program string, args ...string) (output string, _ error) {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"KUBECONFIG=" + e.Kubeconfig, "HOME=" + filepath.Dir(e.Kubeconfig), "PATH=" + os.Getenv("PATH")}
	text, err := cmd.CombinedOutput()
	return string(text), err
}
