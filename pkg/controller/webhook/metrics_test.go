package webhook

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestWebhooksThatAreCutOffShowOnAQuietCluster(t *testing.T) {
	called := true
	api := interceptor.NewClient(nil, interceptor.Funcs{
		Create: func(_ context.Context, _ client.WithWatch, pod client.Object, _ ...client.CreateOption) error {
			if called {
				pod.(*corev1.Pod).Spec.SchedulingGates = []corev1.PodSchedulingGate{steering.Gate}
			}
			return nil
		},
		SubResourceCreate: func(context.Context, client.Client, string, client.Object, client.Object, ...client.SubResourceCreateOption) error {
			if called {
				return errors.New(steering.ProbeAnswer)
			}
			return nil
		},
	})
	clock, r := clocktesting.NewFakePassiveClock(fixture.LongAgo.Time), &registrar{store: cluster.NewStore()}
	w := &Webhook{registrar: r, Prober: &Prober{client: api, clock: clock, registration: r.fault, leavesOut: r.LeavesOut}}
	want := func(want string) {
		t.Helper()
		text, err := testutil.CollectAndFormat(w, expfmt.TypeTextPlain, "rebalancer_webhook_reached")
		_, got, _ := strings.Cut(string(text), " gauge\n")
		got = strings.NewReplacer(`rebalancer_webhook_reached{webhook="`, "", `"}`, "", "\n", ";").Replace(got)
		if err != nil || got != want {
			t.Errorf("got %q and error %v, want %q", got, err, want)
		}
	}
	idle := func(looks int) (probes int) {
		for range looks {
			if w.due() {
				w.Probe(t.Context())
				probes++
			}
			clock.SetTime(clock.Now().Add(downPause))
		}
		return probes
	}
	const looksPerMinute = int(quietPause / downPause)

	want("")
	if probes := idle(5 * looksPerMinute); probes != 5 {
		t.Errorf("%d probes in five minutes, want 5", probes)
	}
	surge := fixture.Request("surge", v1alpha1.RebalanceRequestSpec{Surge: &v1alpha1.SurgeGoal{}})
	r.store.Put(surge)
	must(t, w.SeesEvictions(t.Context()))
	want("steering 1;surge 1;")

	called = false
	idle(looksPerMinute)
	_ = w.SeesEvictions(t.Context())
	want("steering 0;surge 0;")
	r.store.Delete(surge)
	want("steering 0;")
}
