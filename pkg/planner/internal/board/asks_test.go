package board

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestShrunkSiblingsShareTheTemplatesSizeAndKeepTheirOwnUse(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a")
	set, pods := c.ReplicaSet("web", []string{"a", "a"}, fixture.CPU("100m"))
	fixture.CPU("900m")(&set.Spec.Template)
	use := map[types.UID]load.Use{pods[0].UID: {MilliCPU: 10}, pods[1].UID: {MilliCPU: 20}}
	b := New(t.Context(), Setup{
		Snapshot: testcluster.Snapshot(c.Objects), Profiles: testcluster.Profiles(t), Now: testcluster.Now,
		ByUse: true, Usage: &load.Readings{Pods: use},
	})
	for _, pod := range b.Snapshot.Nodes[0].Pods {
		has, asks := b.Has(pod), b.Asks(pod)
		if has[CPU] != 100 || asks[CPU] != 900 || asks[b.Gauge(CPU, true)] != use[pod.UID].MilliCPU {
			t.Errorf("%s has %v and asks for %v", pod.Name, has, asks)
		}
	}
	if len(b.next) != 1 {
		t.Errorf("%d replacements were made for one class", len(b.next))
	}
}
