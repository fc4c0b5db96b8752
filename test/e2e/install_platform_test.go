package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// limitedPriorityClasses makes an API server guard the system classes as GKE's does.
const limitedPriorityClasses = `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
`

// TestAManagedControlPlane has an API server that emulates 1.36, as during an upgrade, and limits priority classes.
func TestAManagedControlPlane(t *testing.T) {
	if os.Getenv("SANDBOX_APISERVER") != "" {
		t.Skip("only the sandbox's own API server is known to emulate 1.36")
	}
	root, err := sandbox.Root()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	admission, apiServer := filepath.Join(dir, "admission.yaml"), filepath.Join(dir, "kube-apiserver")
	script := fmt.Sprintf("#!/bin/sh\n"+
		"exec %q kube-apiserver --emulated-version=1.36 --admission-control-config-file=%q \"$@\"\n",
		filepath.Join(root, "bin", "sandbox", "controlplane"), admission)
	for name, text := range map[string]string{admission: limitedPriorityClasses, apiServer: script} {
		if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("SANDBOX_APISERVER", apiServer)
	s, err := sandbox.Start(t.Context(), sandbox.Options{NoDefaultScheduler: true, NoControllers: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := s.InstallShipped(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Run("the chart's pods are admitted in any namespace", func(t *testing.T) { testCriticalPods(newEnvIn(t, s)) })
	t.Run("the scheduler does without DeviceTaintRules", func(t *testing.T) { testNoDeviceTaintRules(newEnvIn(t, s)) })
}

func testCriticalPods(e *env) {
	documents := e.render()
	var deployment appsv1.Deployment
	e.must(yaml.Unmarshal([]byte(documents["Deployment/"+sandbox.Evictor]), &deployment))
	admit := func() error {
		pod := &corev1.Pod{ObjectMeta: deployment.ObjectMeta, Spec: deployment.Spec.Template.Spec}
		return e.Client.Create(e.ctx, pod.DeepCopy(), client.DryRunAll)
	}
	e.eventually(func() error {
		err := admit()
		return expect(err != nil && strings.Contains(err.Error(), "insufficient quota"), "without a quota: %v", err)
	})
	e.must(e.Install(e.ctx, []byte(documents["ResourceQuota/rebalance-critical-pods"])))
	e.eventually(admit)

	if e.render("--set", "priorityClassName=high")["ResourceQuota/rebalance-critical-pods"] != "" {
		e.t.Error("an ordinary priority class has a quota")
	}
}

func testNoDeviceTaintRules(e *env) {
	_, err := e.Clientset.ResourceV1().DeviceTaintRules().List(e.ctx, metav1.ListOptions{})
	if !apierrors.IsNotFound(err) {
		e.t.Fatalf("listing the DeviceTaintRules: %v, want them not to be served", err)
	}
	e.start(sandbox.Replica{Deployment: sandbox.Scheduler})
	e.node("only")
	e.load()
	e.create(e.Bare("new", "", fixture.CPU("100m")))
	e.awaitAllReady(1)
}

// scraperToken returns a token of the account whose Secret the ServiceMonitor names, once all that is installed.
func (e *env) scraperToken() string {
	e.t.Helper()
	documents := e.render("--set", "monitoring.prometheusOperator=true")
	var monitor struct {
		Spec struct {
			Endpoints []struct {
				BearerTokenFile string
				Authorization   struct{ Credentials corev1.SecretKeySelector }
			}
		}
	}
	e.must(yaml.Unmarshal([]byte(documents["ServiceMonitor/kube-rebalancer"]), &monitor))
	endpoint := monitor.Spec.Endpoints[0]
	credentials := endpoint.Authorization.Credentials
	var secret corev1.Secret
	e.must(yaml.Unmarshal([]byte(documents["Secret/"+credentials.Name]), &secret))
	if endpoint.BearerTokenFile != "" || secret.Type != corev1.SecretTypeServiceAccountToken ||
		credentials.Key != corev1.ServiceAccountTokenKey {
		e.t.Fatalf("the ServiceMonitor takes no token from a Secret that Kubernetes fills: %+v", endpoint)
	}
	account := secret.Annotations[corev1.ServiceAccountNameKey]
	binding := "ClusterRoleBinding/" + account + ":rebalance-metrics-reader"
	for _, object := range []string{"ServiceAccount/" + account, binding} {
		e.must(e.Install(e.ctx, []byte(documents[object])))
	}
	for _, resource := range []string{"pods", "secrets"} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + e.Namespace + ":" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: resource, Namespace: e.Namespace},
		}}
		if e.create(review); review.Status.Allowed {
			e.t.Errorf("the scraper may read %s", resource)
		}
	}
	token, err := e.Token(e.ctx, e.Namespace, account)
	e.must(err)
	return token
}
