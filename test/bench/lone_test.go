package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// BenchmarkLoneReplicas packs 100 nodes that are about 35% full, in each order. Of the 400 Deployments,
// half have one replica, and one in ten may not surge.
func BenchmarkLoneReplicas(b *testing.B) {
	c, random := &fixture.Cluster{}, rand.New(rand.NewPCG(1, 5))
	for i := range 100 {
		c.Node(fmt.Sprint("node-", i), fixture.Size("16", "64Gi"))
	}
	for i := range 400 {
		var homes []string
		for _, node := range random.Perm(100)[:[]int{1, 1, 1, 2, 3, 8}[random.IntN(6)]] {
			homes = append(homes, fmt.Sprint("node-", node))
		}
		set, _ := c.ReplicaSet(fmt.Sprint("app-", i), homes, fixture.Requests("500m", "1Gi"))
		owner := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, UID: "of-" + set.UID}}
		if i%10 == 0 {
			owner.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}
		set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
		c.Add(owner)
	}
	for _, order := range []v1alpha1.Order{v1alpha1.OrderEvictFirst, v1alpha1.OrderStartFirst} {
		b.Run(string(order), func(b *testing.B) {
			w := newWorld(b, c.Objects, requestFor(b, "drain: {below: {cpu: 50}}\norder: "+string(order)))
			for b.Loop() {
				plan, freed := w.plan(), 0
				for _, drain := range plan.Drains {
					if drain.Refusal == nil {
						freed++
					}
				}
				b.ReportMetric(float64(freed), "nodes-freed")
				b.ReportMetric(float64(len(plan.Moves)), "moves")
			}
		})
	}
}
