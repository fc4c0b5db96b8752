package controller

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/autoscaling"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const (
	noCapacity = v1alpha1.FallbackNoCapacity
	fellBack   = v1alpha1.FallbackOnDemand
	returning  = v1alpha1.FallbackReturning
	replaced   = v1alpha1.FallbackReplaced
	done       = v1alpha1.FallbackDone
)

// onDemandWorld has one fallback, for spot-1, that holds od-2.
func onDemandWorld(t *testing.T) *world {
	w := newWorld(t)
	w.soldOut(spot, true)
	w.threaten("spot-1")
	w.until(fellBack)
	return w
}

func TestSpotReplacesSpotAndTheSizeReturns(t *testing.T) {
	w := newWorld(t)
	w.threaten("spot-1")
	w.reconcile()
	w.reconcile()
	w.wantRequests() // There is no room yet.
	w.until(replaced)
	w.wantRequests("pool-1-evacuate")
	w.run(20 * time.Minute)
	w.wantSizes(spot, 4)

	w.reclaim(spot, "spot-1")
	w.until(done)
	w.wantGroup(spot, 3)
	w.wantSizes(onDemand)
	w.wantRequests()
	if object := w.object(); len(object.Finalizers) > 0 || w.first().Outcome != v1alpha1.FallbackOutcomeSpot {
		t.Errorf("finalizers %v, outcome %s", object.Finalizers, w.first().Outcome)
	}
}

func TestMachineLaunchedIntoTheExtraPlaceIsGivenBack(t *testing.T) {
	w := newWorld(t)
	w.threaten("spot-1")
	w.until(replaced)
	w.reclaim(spot, "spot-1")
	w.settle()
	w.until(done)
	w.wantGroup(spot, 3, "spot-5") // Not spot-4, which has the pods.
}

func TestWithdrawnThreatGivesTheAddedMachineBack(t *testing.T) {
	w := newWorld(t)
	w.threaten("spot-1")
	w.until(replaced)
	w.editNode("spot-1", func(node *corev1.Node) { node.Spec.Taints = nil })
	w.until(done)
	w.wantGroup(spot, 3, "spot-4")
}

func TestThreatToAnAddedMachineLeavesNothingOver(t *testing.T) {
	w := newWorld(t)
	w.threaten("spot-1")
	w.until(replaced)
	w.threaten("spot-4")
	w.until(replaced, replaced)
	w.reclaim(spot, "spot-4")
	w.until(replaced, done)
	w.reclaim(spot, "spot-1")
	w.until(done, done)
	w.wantGroup(spot, 3, "spot-5")
}

func TestOnDemandIsGivenBackAfterTheMinimumWait(t *testing.T) {
	w := onDemandWorld(t)
	w.wantSizes(spot, 4, 3)
	if f := w.first(); !strings.Contains(f.LastFailure, autoscaling.NoCapacity) || f.OnDemand.Node != "od-2" {
		t.Errorf("last failure %q, on-demand %+v", f.LastFailure, f.OnDemand)
	}
	inUse := w.first().OnDemand.Since.Time
	w.soldOut(spot, false)
	w.until(returning)
	if waited := w.first().OnDemand.Since.Sub(inUse); waited != 5*time.Minute {
		t.Errorf("drained after %v", waited)
	}
	w.until(replaced)
	w.wantGroup(onDemand, 1, "od-2")
	w.wantGroup(spot, 4)
	w.wantRequests("pool-1-evacuate")

	m := w.reconciler.Metrics
	for name, metric := range map[string]prometheus.Collector{"opened": m.opened, "closed": m.closed.WithLabelValues("pool", "Returned")} {
		if got := testutil.ToFloat64(metric); got != 1 {
			t.Errorf("%s is %v", name, got)
		}
	}
	// One check to become Ready, the minimum wait, and one check to be drained.
	text, err := testutil.CollectAndFormat(m.onDemandSeconds, expfmt.TypeTextPlain, "rebalancer_fallback_on_demand_seconds")
	if err != nil || !strings.Contains(string(text), `_sum{spotfallback="pool"} 360`+"\n") {
		t.Errorf("time on on-demand: %v\n%s", err, text)
	}
}

func TestSpotIsRetriedWithBackOff(t *testing.T) {
	w := onDemandWorld(t)
	var waits []time.Duration
	for failures := int32(2); failures <= 6; {
		now := w.clock.Now()
		if w.step(); w.first().SpotFailures == failures {
			waits = append(waits, w.first().RetryAt.Sub(now)/time.Minute)
			failures++
		}
	}
	if want := []time.Duration{2, 4, 8, 16, 16}; !slices.Equal(waits, want) {
		t.Errorf("waited %d minutes, want %d", waits, want)
	}
	w.wantSizes(spot, slices.Repeat([]int{4, 3}, 6)...)
	w.wantGroup(onDemand, 2)
}

func TestGroupThatLostTheMachineRefillsItself(t *testing.T) {
	w := onDemandWorld(t)
	w.reclaim(spot, "spot-1")
	w.run(20 * time.Minute)
	w.wantGroup(onDemand, 2)
	w.soldOut(spot, false)
	w.run(time.Minute)
	w.wantRequests() // Not yet stable.
	w.until(done)
	w.wantSizes(spot, 4, 3)
	w.wantGroup(onDemand, 1, "od-2")
}

func TestMachineThatNeverJoinsIsRemoved(t *testing.T) {
	w := newWorld(t)
	w.neverJoin = []string{"spot-4"}
	w.threaten("spot-1")
	w.until(fellBack)
	w.wantGroup(spot, 3, "spot-4")
}

func TestMachineWhoseNodeMayBeAtWorkIsNotRemoved(t *testing.T) {
	w := newWorld(t)
	w.threaten("spot-1")
	w.step()
	w.editNode("spot-4", func(node *corev1.Node) { node.Spec.ProviderID = "" })
	w.until(fellBack)
	w.wantGroup(spot, 4)
}

func TestNewMachineThatIsThreatenedOpensNoFallback(t *testing.T) {
	w := newWorld(t)
	w.threaten("spot-1")
	w.step()
	w.threaten("spot-4")
	w.until(fellBack)
	w.wantGroup(spot, 3, "spot-4")
}

func TestThreeAtOnceShareWhatSpotHas(t *testing.T) {
	w := newWorld(t)
	w.threaten("spot-1", "spot-2", "spot-3")
	w.reconcile()
	w.wantSizes(spot, 4, 5, 6)
	w.cloud.Edit(spot, func(g *autoscaling.Group) { // Only one launch succeeds.
		g.DesiredCapacity = 4
		g.Settle(w.clock.Now())
		g.DesiredCapacity, g.SoldOut = 6, true
	})
	w.until(replaced, fellBack, fellBack)
	w.wantGroup(spot, 4)
	w.wantGroup(onDemand, 3)
	w.soldOut(spot, false)
	w.until(replaced, replaced, replaced)
	w.wantGroup(spot, 6)
	w.wantGroup(onDemand, 1, "od-2", "od-3")
}

func TestOthersMachinesAreLeftAlone(t *testing.T) {
	w := onDemandWorld(t)
	w.cloud.Edit(onDemand, func(g *autoscaling.Group) { g.DesiredCapacity++ })
	w.soldOut(spot, false)
	w.until(replaced)
	w.wantGroup(onDemand, 2, "od-2")
}

func TestLostMachineIsFollowedToItsSuccessor(t *testing.T) {
	w := onDemandWorld(t)
	w.reclaim(onDemand, "od-2")
	w.soldOut(spot, false)
	w.until(replaced)
	w.wantGroup(onDemand, 1, "od-3")
}

func TestDrainFollowsALostMachineToItsSuccessor(t *testing.T) {
	w := onDemandWorld(t)
	w.evictorOff = true
	w.soldOut(spot, false)
	w.until(returning)
	w.reclaim(onDemand, "od-2")
	w.settle()
	w.evictorOff = false
	w.until(replaced)
	w.wantGroup(onDemand, 1, "od-3")
}

func TestMachineScaledAwayByHandIsNotTakenBackTwice(t *testing.T) {
	w := onDemandWorld(t)
	w.reclaim(onDemand, "od-2")
	w.cloud.Edit(onDemand, func(g *autoscaling.Group) { g.DesiredCapacity = 1 })
	w.soldOut(spot, false)
	w.until(replaced)
	w.wantGroup(onDemand, 1)
}

func TestMachineWithAPodIsNotRemoved(t *testing.T) {
	w := onDemandWorld(t)
	var c fixture.Cluster
	late := c.Bare("late", "od-2")
	w.must(w.client.Create(t.Context(), late))
	w.must(w.client.Create(t.Context(), c.Owned("apps/v1", "DaemonSet", "agent", []string{"od-2"})[0]))
	w.soldOut(spot, false)
	w.until(returning)
	w.run(5 * time.Minute)
	w.wantGroup(onDemand, 2)
	w.must(w.client.Delete(t.Context(), late))
	w.reconcile()
	w.wantGroup(onDemand, 1, "od-2")
	w.wantRequests("pool-1-drain-on-demand", "pool-1-evacuate") // The taint stays while the node is up.
}

func TestAMachineThatSpreadKeepsSaysSo(t *testing.T) {
	w := onDemandWorld(t)
	w.evictorOff = true
	w.soldOut(spot, false)
	w.until(returning)
	w.step()
	request := &v1alpha1.RebalanceRequest{}
	w.must(w.client.Get(t.Context(), client.ObjectKey{Name: "pool-1-drain-on-demand"}, request))
	request.Status.Blocked = []v1alpha1.BlockedSummary{
		{Reason: v1alpha1.ReasonSpread, Pods: 1, Example: "shop/web-0: on spot-4 it would leave its whole workload on one node"},
	}
	w.must(w.client.Update(t.Context(), request))
	w.step()
	w.wantGroup(onDemand, 2)
	if said := w.first().Message; !strings.Contains(said, "Spread: shop/web-0") {
		t.Errorf("the fallback says %s", said)
	}
}

func TestReturnStopsWhenSpotGoesAgain(t *testing.T) {
	w := onDemandWorld(t)
	w.evictorOff = true
	w.soldOut(spot, false)
	w.until(returning)
	w.soldOut(spot, true)
	w.reclaim(spot, "spot-4")
	w.until(fellBack)
	w.wantRequests("pool-1-evacuate")
	w.wantGroup(onDemand, 2)
}

func TestRequestsCarryScopeAndConsent(t *testing.T) {
	w := onDemandWorld(t)
	consent := v1alpha1.Protection{Allow: []v1alpha1.Reason{v1alpha1.ReasonJob}}
	w.editSpec(func(spec *v1alpha1.SpotFallbackSpec) {
		spec.Requests = v1alpha1.FallbackRequests{
			PodScope: v1alpha1.ScopeAll, Namespaces: []string{"shop"}, Protection: consent, MinimumBufferPercentage: new(v1alpha1.Percent(30)),
		}
	})
	w.soldOut(spot, false)
	w.until(returning)
	from := func(node v1alpha1.LabelValue) *v1alpha1.Selector {
		return &v1alpha1.Selector{MatchLabels: v1alpha1.Labels{corev1.LabelHostname: node}}
	}
	drain := v1alpha1.RebalanceRequestSpec{IntervalSeconds: 30, PodScope: v1alpha1.ScopeAll, Namespaces: []string{"shop"}, Protection: consent}
	evacuation, zero := drain, new(int32)
	drain.Drain = &v1alpha1.DrainGoal{From: from("od-2"), To: new(groupSpec(spot).NodeSelector),
		MinimumBufferPercentage: new(v1alpha1.Percent(30)), MinNodeAgeSeconds: zero, MinTargetReadySeconds: new(int32(60))}
	evacuation.BatchIntervalSeconds, evacuation.MinPodAgeSeconds, evacuation.CooldownSeconds = zero, zero, zero
	evacuation.Drain = &v1alpha1.DrainGoal{From: from("spot-1"), Evacuate: &v1alpha1.Evacuation{Taints: []v1alpha1.Key{threat}}, MinTargetReadySeconds: zero}
	for i, want := range []v1alpha1.RebalanceRequestSpec{drain, evacuation} {
		if diff := cmp.Diff(want, w.requests()[i].Spec); diff != "" {
			t.Error(diff)
		}
	}
}

func TestCapBoundsOpenFallbacks(t *testing.T) {
	w := newWorld(t)
	w.editSpec(func(spec *v1alpha1.SpotFallbackSpec) { spec.MaxOpen = 2 })
	w.threaten("spot-1", "spot-2", "spot-3")
	w.reconcile()
	w.wantSizes(spot, 4, 5)
	w.wantFalse(v1alpha1.ConditionCovered, "CapReached", "spot-3")
	w.until(replaced, replaced, replaced)
}

func TestDeletionWaitsForTheOnDemandMachine(t *testing.T) {
	w := onDemandWorld(t)
	w.must(w.client.Delete(t.Context(), w.object()))
	w.threaten("spot-2")
	w.soldOut(spot, false)
	w.until(returning)
	w.wantFalse(v1alpha1.ConditionCovered, "Deleting", "spot-2")
	w.run(2 * time.Minute)
	w.wantGroup(onDemand, 1, "od-2")
	if err := w.client.Get(t.Context(), client.ObjectKey{Name: "pool"}, &v1alpha1.SpotFallback{}); !apierrors.IsNotFound(err) {
		t.Errorf("the SpotFallback is still there: %v", err)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	w := newWorld(t)
	for range history + 2 {
		oldest := w.cloud.Group(spot).Instances[0].ID
		w.threaten(oldest)
		w.run(time.Minute)
		w.reclaim(spot, oldest)
		w.run(time.Minute)
	}
	if status := w.object().Status; len(status.Fallbacks) != history || w.first().ID != "pool-3" || status.SpotMachines != nil {
		t.Errorf("%d fallbacks from %s, machines %v", len(status.Fallbacks), w.first().ID, status.SpotMachines)
	}
	w.wantGroup(spot, 3)
}
