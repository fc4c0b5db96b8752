package e2e

import (
	"os/exec"
	"path/filepath"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// holdDrain starts a drain that stays half done, because its first replacement never becomes Ready, and returns its node.
func (e *env) holdDrain() string {
	e.t.Helper()
	source := e.node("source", fixture.NodeLabel("drain", "true"))
	e.node("target")
	e.ReplicaSet("web", fixture.Times(3, source), fixture.Annotation(sandbox.ReadyDelay, sandbox.Never))
	e.load()
	e.request(v1alpha1.RebalanceRequestSpec{Drain: &v1alpha1.DrainGoal{From: &v1alpha1.Selector{MatchLabels: v1alpha1.Labels{"drain": "true"}}}})
	e.eventually(func() error {
		return expect(e.awaitMove(v1alpha1.MoveEvicted).Status.Replacement.Node != "", "no replacement yet")
	})
	if len(e.getNode(source).Spec.Taints) == 0 {
		e.t.Fatal("the node is being drained without a taint")
	}
	return source
}

// wantReleased checks that holdDrain's drain has left nothing behind.
func (e *env) wantReleased(name string) {
	e.t.Helper()
	if node := e.getNode(name); len(node.Spec.Taints) > 0 || node.Annotations[v1alpha1.DrainAnnotation] != "" {
		e.t.Errorf("the node is left with taints %v and annotations %v", node.Spec.Taints, node.Annotations)
	}
	if pods := e.podsPerNode(); pods[name] != 2 || pods[""] > 0 {
		e.t.Errorf("pods per node: %v, want two left on %s and none without a node", pods, name)
	}
}

// holdPlaceholder writes a move by hand, whose placeholder holds room for a pod that is slow to stop.
func (e *env) holdPlaceholder() {
	e.t.Helper()
	e.StatefulSet("db", fixture.Times(2, e.node("source")), stock, lingers)
	target := e.node("target")
	e.load()
	e.create(&v1alpha1.PodMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "db-0"},
		Spec:       v1alpha1.PodMoveSpec{PodName: "db-0", TargetNode: target},
	})
	e.awaitMove(v1alpha1.MoveEvicted)
	e.wantEqual("placeholders", len(e.leftovers()), 1)
}

func testUninstallMidDrain(e *env) {
	e.helmInstall(sandbox.Chart, "--set", "evictor.ownerReferencesEnforced=true,requests.idle.dryRun=true")
	e.startReleased(sandbox.Scheduler)
	e.startReleased(sandbox.Evictor)
	node := e.holdDrain()
	other := newEnvIn(e.t, e.Sandbox)
	other.holdPlaceholder()
	lender := newEnvIn(e.t, e.Sandbox)
	lender.holdLoan()

	uninstalled := make(chan error, 1)
	go func() {
		_, err := e.Helm(e.ctx, "uninstall", "--namespace", releaseNamespace, "rebalancer")
		uninstalled <- err
	}()
	pod := e.runCleanupJob()
	// Helm removes the evictor as soon as the Job has succeeded, so this is the last moment.
	e.wantReleased(node)
	e.wantEqual("placeholders", len(other.leftovers()), 0)
	e.wantEqual("the controller of the pod that was lent", metav1.GetControllerOf(lender.pod("lone-0")).Kind, "ReplicaSet")
	e.markSucceeded(pod)
	e.must(<-uninstalled)

	var requests v1alpha1.RebalanceRequestList
	e.must(e.Client.List(e.ctx, &requests)) // the CRDs are kept
	if len(requests.Items) > 0 || e.installed(releaseNamespace, sandbox.Evictor) != nil {
		e.t.Errorf("the evictor or %d requests are left", len(requests.Items))
	}
}

// runCleanupJob waits for the pod of the chart's hook, and runs its container as its ServiceAccount.
func (e *env) runCleanupJob() *corev1.Pod {
	e.t.Helper()
	var pods corev1.PodList
	e.eventually(func() error {
		e.must(e.Client.List(e.ctx, &pods, client.InNamespace(releaseNamespace), client.HasLabels{batchv1.JobNameLabel}))
		return expect(len(pods.Items) == 1 && podReady(&pods.Items[0]), "%d pods of a Job, want one that runs", len(pods.Items))
	})
	pod := &pods.Items[0]
	token, err := e.Token(e.ctx, pod.Namespace, pod.Spec.ServiceAccountName)
	e.must(err)
	container, evictor := pod.Spec.Containers[0], e.installed(releaseNamespace,
		sandbox.Evictor).Spec.Template.Spec.Containers[0]
	e.wantEqual("the Job's image and command", []any{container.Image, container.Command},
		[]any{evictor.Image, evictor.Command})

	config, err := clientcmd.LoadFromFile(e.Kubeconfig)
	e.must(err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token = token
	kubeconfig := filepath.Join(e.t.TempDir(), "kubeconfig")
	e.must(clientcmd.WriteToFile(*config, kubeconfig))
	binary, err := sandbox.Binary(e.ctx, sandbox.Evictor)
	e.must(err)
	cmd := exec.Command(binary, container.Args...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig}
	if output, err := cmd.CombinedOutput(); err != nil {
		e.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return pod
}

func (e *env) markSucceeded(pod *corev1.Pod) {
	e.t.Helper()
	e.must(e.Client.Status().Patch(e.ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Succeeded"}}`))))
}
