package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

const (
	managedRefusal = "kube-system is managed"
	// managedKubeSystem refuses every write there, as GKE Autopilot does. Only the API server itself is exempt.
	managedKubeSystem = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: managed}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"], scope: Namespaced}
  validations:
    - expression: request.namespace != 'kube-system' || request.userInfo.username == 'system:apiserver'
      message: ` + managedRefusal + `
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: managed}
spec: {policyName: managed, validationActions: [Deny]}
`
)

// manageKubeSystem has that policy in force until the test ends.
func (e *env) manageKubeSystem() {
	e.t.Helper()
	await := func(refused bool) {
		e.eventually(func() error {
			probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "probe"}}
			err := e.Client.Create(e.ctx, probe, client.DryRunAll)
			return expect(refused == (err != nil && strings.Contains(err.Error(), managedRefusal)), "a write to kube-system: %v", err)
		})
	}
	path := filepath.Join(e.t.TempDir(), "policy.yaml")
	e.must(os.WriteFile(path, []byte(managedKubeSystem), 0o600))
	e.runKubectl("create", "-f", path)
	e.t.Cleanup(func() {
		e.runKubectl("delete", "-f", path)
		await(false)
	})
	await(true)
}

// testWithoutKubeSystem installs every component, moves a pod of each scheduler, reads the metrics, and uninstalls.
func testWithoutKubeSystem(e *env) {
	e.manageKubeSystem()
	e.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "prometheus"}})
	token, err := e.Token(e.ctx, e.Namespace, "prometheus")
	e.must(err)
	e.helmInstall(sandbox.Chart, "--set", "fallback.enabled=true,cleanup.force=true,requests.idle.dryRun=true",
		"--set", "monitoring.readers[0].name=prometheus,monitoring.readers[0].namespace="+e.Namespace)
	processes := []*sandbox.Process{e.startReleased(sandbox.Scheduler), e.startReleased(sandbox.Evictor), e.startReleased(sandbox.Fallback)}

	source, target := e.node("source"), e.node("target")
	e.ReplicaSet("ours", fixture.Times(2, source))
	e.ReplicaSet("stock", fixture.Times(2, source), stock)
	e.load()
	for _, pod := range []string{"ours-0", "stock-0"} {
		move := e.moveByHand(pod, target, "")
		e.eventually(func() error {
			e.get(move)
			return expect(move.Status.Reason == v1alpha1.ReasonLandedAsPlanned, "the move is at %+v", move.Status)
		})
	}
	for _, process := range processes {
		status, _ := e.scrape(process, token)
		e.wantEqual("the answer from "+process.MetricsURL, status, http.StatusOK)
		if log := process.Log(); strings.Contains(log, managedRefusal) || strings.Contains(log, "extension-apiserver-authentication") {
			e.t.Errorf("a process needs kube-system:\n%s", process.Tail(40))
		}
	}

	uninstalled := e.helmMeanwhile("uninstall", "rebalancer")
	pod := e.mustRunHookJob()
	e.wantOnlyMarks(pod.Spec.ServiceAccountName)
	e.markSucceeded(pod)
	e.must(<-uninstalled)
	e.wantEqual("requests after the uninstall", len(e.ownRequests()), 0)
}

// wantOnlyMarks checks that the account of the uninstall's Job can change nothing in a request but its mark.
func (e *env) wantOnlyMarks(account string) {
	e.t.Helper()
	config := rest.CopyConfig(e.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + releaseNamespace + ":" + account
	job, err := client.New(config, client.Options{Scheme: e.Client.Scheme()})
	e.must(err)
	request := fixture.Request("other", v1alpha1.RebalanceRequestSpec{DryRun: true})
	e.create(request)
	for patch, allowed := range map[string]bool{
		`{"metadata": {"annotations": {"kore.boring.io/withdrawn": "true"}}}`: true,
		`{"metadata": {"annotations": {"kore.boring.io/declared": "{}"}}}`:    false,
		`{"metadata": {"finalizers": ["example.com/stay"]}}`:                  false,
		`{"spec": {"dryRun": false}}`:                                         false,
	} {
		err := job.Patch(e.ctx, request.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(patch)))
		if allowed && err != nil || !allowed && !strings.Contains(fmt.Sprint(err), "may only mark a request") {
			e.t.Errorf("%s: %v", patch, err)
		}
	}
	e.must(e.Client.Delete(e.ctx, request))
}
