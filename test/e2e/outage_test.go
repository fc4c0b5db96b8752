package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestWorkloadsSpreadAgainAfterAZoneOutage(t *testing.T) {
	e := newEnv(t)
	join := func(zone string) string { return e.node(zone, fixture.Zone(zone), fixture.Size("8", "32Gi")) }
	a, b, c := join("a"), join("b"), join("c")
	spread := func(app string) fixture.PodOption { return fixture.Spread(app, corev1.LabelTopologyZone) }
	e.deployment("web", []string{a, a, a, b, b, b, c, c, c}, stock, spread("web"))
	e.deployment("api", []string{a, a, b, b, c}, fixture.OptedIn, spread("api"))
	e.StatefulSet("db", []string{a, b, c}, stock, spread("db"))
	e.Budget("web", 1)
	e.load()
	const pods = 17

	e.must(e.Client.Delete(e.ctx, e.getNode(c)))
	e.eventually(func() error {
		now := e.podsPerNode()
		return expect(now[a]+now[b] == pods, "the pods are on %v", now)
	})
	e.awaitAllReady(pods)
	repair := v1alpha1.RebalanceRequestSpec{Repair: &v1alpha1.RepairGoal{}}
	e.awaitPhase(e.request(repair), v1alpha1.RequestCompleted)
	e.wantEqual("evictions during the outage", len(e.evicted()), 0)

	join("c")
	e.load()
	e.awaitPhase(e.request(repair), v1alpha1.RequestCompleted)
	e.awaitAllReady(pods)
	// No fewer moves will do: zone c needs 3 of 9, 1 of 5 and 1 of 3.
	e.wantLandedAsPlanned(5)
	e.wantEqual("web", e.podsPerNode("web"), map[string]int{a: 3, b: 3, c: 3})
	e.wantEqual("api", e.podsPerNode("api"), map[string]int{a: 2, b: 2, c: 1})
	e.wantEqual("db", e.podsPerNode("db"), map[string]int{a: 1, b: 1, c: 1})
}
