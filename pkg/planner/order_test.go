package planner

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// lone returns a cluster in which only the one replica of a Deployment can relieve node x1.
func lone(options ...fixture.PodOption) (*fixture.Cluster, *appsv1.Deployment) {
	c := zoned("x1", "x2")
	c.Bare("fixed", "x1", fixture.CPU("2600m"))
	set, _ := c.ReplicaSet("web", []string{"x1"}, options...)
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: "deployment", UID: "deployment"}}
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
	c.Add(deployment)
	return c, deployment
}

func TestStartingFirst(t *testing.T) {
	type scene struct {
		*fixture.Cluster
		strategy *appsv1.DeploymentStrategy
	}
	minAvailable := func(s scene) {
		budget := s.Budget("web", 0)
		budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = new(intstr.FromInt32(1)), nil
		budget.Status.CurrentHealthy, budget.Status.DesiredHealthy = 1, 1
	}
	for name, c := range map[string]struct {
		options []fixture.PodOption
		change  func(scene)
		reason  v1alpha1.Reason
		says    string
	}{
		"moves a lone replica":      {},
		"satisfies minAvailable":    {change: minAvailable},
		"obeys maxUnavailable: 0":   {change: func(s scene) { s.Budget("web", 0).Status.CurrentHealthy = 1 }, reason: v1alpha1.ReasonDisruptionBudget},
		"needs quota for both":      {change: func(s scene) { quota(s.Cluster, corev1.ResourcePods, "2", "2") }, reason: v1alpha1.ReasonResourceQuota},
		"minds the pod still there": {options: []fixture.PodOption{fixture.Apart("web", corev1.LabelTopologyZone)}, reason: v1alpha1.ReasonNoTarget, says: "anti-affinity"},
		"is not for Recreate":       {change: func(s scene) { s.strategy.Type = appsv1.RecreateDeploymentStrategyType }, reason: v1alpha1.ReasonSingleReplica, says: "Recreate"},
		"is not for maxSurge: 0%": {reason: v1alpha1.ReasonSingleReplica, says: "maxSurge", change: func(s scene) {
			s.strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromString("0%"))}
		}},
		"is not for a one-node disk": {change: func(s scene) { s.Disk(named[*corev1.Pod](s.Cluster, "web-0"), "x") }, reason: v1alpha1.ReasonSingleReplica, says: "volume"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, deployment := lone(c.options...)
			if c.change != nil {
				c.change(scene{cluster, &deployment.Spec.Strategy})
			}
			spec := with("order: StartFirst", line70)
			if c.reason != "" {
				wantBlocked(t, plan(t, cluster, spec), "web-0", c.reason, c.says)
			} else if moves := batch(t, cluster, spec, defaultCaps).Moves; len(moves) != 1 || moves[0].Order != v1alpha1.OrderStartFirst {
				t.Errorf("got %+v", moves)
			}
		})
	}
}

func TestNothingStartsFirstWhereTheClusterRefusesIt(t *testing.T) {
	c, _ := lone(fixture.OptedIn)
	in := input(t, c, with("order: StartFirst", line70))
	in.StartFirstRefused = "an admission policy says no"
	report, err := Make(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	wantBlocked(t, report, "web-0", v1alpha1.ReasonStartFirstRefused, "says no")
}
