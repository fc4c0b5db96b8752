package move

import (
	"context"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
)

// probedWebhook has no verdict against it, and answers probes as it is told.
type probedWebhook struct {
	Webhook
	reached bool
}

func (*probedWebhook) Health() (known bool, down error) { return true, nil }
func (w *probedWebhook) Probe(context.Context) bool     { return w.reached }

// The hold was asked for long ago, as by an evictor that has died since.
func TestOneDryRunWithoutTheGateDoesNotMakeAWorkloadUnsteerable(t *testing.T) {
	webhook := &probedWebhook{}
	r := &Reconciler{Webhook: webhook}
	for _, look := range []struct {
		second           int
		reached, givenUp bool
	}{{0, true, false}, {4, false, false}, {6, true, false}, {10, true, false}, {11, true, true}} {
		s := &step{
			Reconciler: r, snapshot: cluster.NewStore().Snapshot(), move: &v1alpha1.PodMove{},
			now: testcluster.Now.Add(time.Duration(look.second) * time.Second),
		}
		s.move.Status.Hold.AskedAt = new(metav1.NewMicroTime(testcluster.Now.Add(-time.Minute)))
		webhook.reached = look.reached
		s.withoutGate(t.Context())
		if got := s.move.Status.Unsteerable != ""; got != look.givenUp {
			t.Errorf("after %d s it is unsteerable: %t", look.second, got)
		}
	}
}
