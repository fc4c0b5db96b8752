package e2e

import (
	"os"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/autoscaling"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// TestSpotFallback runs one rebalance-fallback, under the chart's permissions, for all of its subtests.
func TestSpotFallback(t *testing.T) {
	e := newSerialEnv(t)
	e.must(e.InstallChart(e.ctx, "--set=fallback.enabled=true"))
	e.must(e.Install(e.ctx, []byte(clusterAPICRDs)))
	server := autoscaling.Start(t)
	fallback := sandbox.Replica{Deployment: sandbox.Fallback, Env: server.Env()}
	e.start(fallback)
	providers := map[string]cloudProvider{"AWS": onAWS(server), "ClusterAPI": onClusterAPI}

	t.Run("loop", func(t *testing.T) {
		for name, provider := range providers {
			t.Run(name+" spot available", func(t *testing.T) {
				p := newSpotPool(newEnv(t), provider, 1)
				p.threaten()
				p.finish(v1alpha1.FallbackOutcomeSpot)
			})
			t.Run(name+" spot unavailable and later back", func(t *testing.T) { fallBackAndReturn(newSpotPool(newEnv(t), provider, 1)) })
			t.Run(name+" three at once", func(t *testing.T) { fallBackAndReturn(newSpotPool(newEnv(t), provider, 3)) })
		}
		t.Run("examples and schema", testFallbackExamples)
		t.Run("it may delete Machines and nothing near them", testFallbackPermissions)
	})
	t.Run("killed after each step", func(t *testing.T) {
		var pools []*spotPool
		for _, provider := range providers {
			pools = append(pools, newSpotPool(newSharedEnv(t, false), provider, 1))
		}
		for _, step := range fallbackSteps {
			for _, p := range pools {
				step(p)
			}
			e.kill(sandbox.Fallback)
			e.kill(sandbox.Evictor)
			evictor := e.launch(sandbox.Replica{Deployment: sandbox.Evictor})
			e.start(fallback)
			e.awaitReady(evictor)
		}
		for _, p := range pools {
			p.onDemand.frozen = false
			p.finish(v1alpha1.FallbackOutcomeReturned)
		}
	})
}

func fallBackAndReturn(p *spotPool) {
	p.spot.soldOut = true
	p.threaten()
	p.awaitFallbacks(v1alpha1.FallbackOnDemand)
	p.awaitPodsOnAdded(p.onDemand)
	for _, f := range p.status().Fallbacks {
		if !strings.Contains(f.LastFailure, autoscaling.NoCapacity) {
			p.t.Errorf("%s gives %q as the failure", f.ID, f.LastFailure)
		}
	}
	p.spot.soldOut = false
	p.finish(v1alpha1.FallbackOutcomeReturned)
}

// fallbackSteps take one fallback to on-demand and back. Each ends where nothing can go on until the next releases it.
var fallbackSteps = []func(*spotPool){
	func(p *spotPool) { // Spot has grown.
		p.spot.soldOut, p.spot.frozen, p.onDemand.frozen = true, true, true
		p.threaten()
		p.awaitSize(p.spot, 2)
	},
	func(p *spotPool) { // That has failed, and on-demand has grown.
		p.spot.frozen = false
		p.awaitSize(p.onDemand, 2)
	},
	func(p *spotPool) { // The evacuation is under way.
		p.annotateNode(p.spot.machine(1), sandbox.TerminationDelay, sandbox.Never)
		p.onDemand.frozen = false
		p.await(func() error { return expect(len(p.evicted()) > 0, "no pod is evicted") })
	},
	func(p *spotPool) { // The pods are on on-demand, and spot is being tried again.
		p.annotateNode(p.spot.machine(1), sandbox.TerminationDelay, "0s")
		p.awaitFallbacks(v1alpha1.FallbackOnDemand)
		p.awaitPodsOnAdded(p.onDemand)
	},
	func(p *spotPool) { // Spot is back, and the return is under way.
		p.annotateNode(p.onDemand.machine(2), sandbox.TerminationDelay, sandbox.Never)
		p.spot.soldOut = false
		p.await(func() error { return expect(len(p.evicted()) > 2, "no pod is on its way back") })
	},
	func(p *spotPool) { // The on-demand machine has been removed, but its node is still up.
		p.onDemand.frozen = true
		p.annotateNode(p.onDemand.machine(2), sandbox.TerminationDelay, "0s")
		p.awaitSize(p.onDemand, 1)
	},
}

// testFallbackExamples applies the shipped examples, whose groups do not exist here, and then tries bad edits on them.
func testFallbackExamples(t *testing.T) {
	e := newEnv(t)
	const capi, aws = "spot-fallback-cluster-api", "spot-fallback-aws"
	examples := map[string]*unstructured.Unstructured{}
	for _, name := range []string{aws, capi} {
		manifest, err := os.ReadFile("../../docs/examples/" + name + ".yaml")
		e.must(err)
		example := &unstructured.Unstructured{}
		e.must(yaml.Unmarshal(manifest, example))
		e.must(e.Client.Create(e.ctx, example, client.FieldValidation(metav1.FieldValidationStrict)))
		t.Cleanup(func() { e.must(e.Client.Delete(e.ctx, example)) })
		examples[name] = example
		e.eventually(func() error {
			object := &v1alpha1.SpotFallback{ObjectMeta: metav1.ObjectMeta{Name: example.GetName()}}
			e.get(object)
			ready := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady)
			return expect(ready != nil && ready.Reason == "GroupNotFound", "%s: Ready is %v", name, ready)
		})
	}
	for _, bad := range []struct{ example, spec, want string }{
		{aws, `{"spot":{"autoScalingGroup":{"name":"other"}}}`, "cannot be changed"},
		{aws, `{"spot":{"autoScalingGroup":null,"machineDeployment":{"namespace":"a","name":"b"}}}`, "cannot be changed"},
		{aws, `{"spot":{"machineDeployment":{"namespace":"a","name":"b"}}}`, "set one of"},
		{capi, `{"onDemand":{"machineDeployment":{"name":"workers-spot"}}}`, "different groups"},
		{capi, `{"taints":[]}`, "spec.taints"},
		{capi, `{"checkIntervalSeconds":0}`, "spec.checkIntervalSeconds"},
		{capi, `{"requests":{"protection":{"allow":["OptedOut"]}}}`, "OptedOut"},
	} {
		err := e.Client.Patch(e.ctx, examples[bad.example].DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+bad.spec+`}`)))
		if err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%s: got %v, want an error with %q", bad.spec, err, bad.want)
		}
	}
}

func testFallbackPermissions(t *testing.T) {
	e := newEnv(t)
	const capi = "cluster.x-k8s.io"
	for attributes, want := range map[authorizationv1.ResourceAttributes]bool{
		{Verb: "delete", Group: capi, Resource: "machines"}:           true,
		{Verb: "deletecollection", Group: capi, Resource: "machines"}: false,
		{Verb: "create", Group: capi, Resource: "machines"}:           false,
		{Verb: "delete", Group: capi, Resource: "machinedeployments"}: false,
		{Verb: "delete", Resource: "nodes"}:                           false,
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:kube-system:" + sandbox.Fallback, ResourceAttributes: &attributes,
		}}
		if e.create(review); review.Status.Allowed != want {
			t.Errorf("%+v is allowed: %t, want %t", attributes, review.Status.Allowed, want)
		}
	}
}
