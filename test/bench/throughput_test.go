package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/bench/internal/scenario"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// BenchmarkThroughput has one scheduler place ReplicaSets on a full-grown cluster, with the stock
// profile, ours, and ours by use in turn, so that all meet the same cluster and the same noise.
func BenchmarkThroughput(b *testing.B) {
	each(b, large(b), func(b *testing.B, s subject) {
		objects := s.objects(b)
		for _, holds := range []int{0, 200} {
			b.Run(fmt.Sprintf("holds-%d", holds), func(b *testing.B) {
				c := startScheduler(b, objects, heldMoves(b, s, objects, holds)...)
				c.round("warm-up", stock)
				const roundsPerLoop = 21
				spent, rounds := map[string]time.Duration{}, 0
				for b.Loop() {
					for range roundsPerLoop {
						for _, name := range slices.Repeat([]string{stock, ours, byUse}, 2)[rounds%3:][:3] {
							spent[name] += c.round(fmt.Sprintf("%s-%d", name, rounds), name)
						}
						rounds++
					}
				}
				if inForce := holdsInForce(b); holds > 0 && inForce != holds {
					b.Fatalf("%d of %d holds were in force", inForce, holds)
				}
				b.ReportMetric(float64(rounds*podsPerRound)/spent[stock].Seconds(), "stock-pods/s")
				b.ReportMetric(float64(rounds*podsPerRound)/spent[ours].Seconds(), "our-pods/s")
				b.ReportMetric(spent[stock].Seconds()/spent[ours].Seconds(), "ours/stock")
				b.ReportMetric(spent[stock].Seconds()/spent[byUse].Seconds(), "by-use/stock")
				b.ReportMetric(0, "ns/op")
			})
		}
	})
}

const podsPerRound = 50

// round times the placing of one ReplicaSet, and deletes its pods again.
func (c *fakeCluster) round(app, schedulerName string) time.Duration {
	var workload fixture.Cluster
	scenario.Pending(&workload, app, podsPerRound, fixture.Requests("100m", "128Mi"))
	pods, set := splitPods(workload.Objects)
	check(c.B, c.api.Add(set[0]))
	start := time.Now()
	c.schedule(pods, schedulerName)
	spent := time.Since(start)
	for _, pod := range pods {
		check(c.B, c.api.Delete(podResource, pod.Namespace, pod.Name))
	}
	return spent
}

// heldMoves returns the first moves of the cluster's plan, each with its room granted.
func heldMoves(b *testing.B, s subject, objects []runtime.Object, count int) (moves []runtime.Object) {
	if count == 0 {
		return nil
	}
	request := loadRequest(s.line, s.line)
	request.Spec.BatchSize = new(int32(count))
	planned, now := newWorld(b, objects, request).nextBatch().Plan.Moves, metav1.NowMicro()
	if len(planned) < count {
		b.Skipf("the plan has only %d moves", len(planned))
	}
	for _, m := range planned[:count] {
		moves = append(moves, &v1alpha1.PodMove{
			ObjectMeta: metav1.ObjectMeta{Namespace: m.Pod.Namespace, Name: m.Pod.Name, UID: m.Pod.UID + "/move", CreationTimestamp: metav1.Now()},
			Spec:       v1alpha1.PodMoveSpec{PodName: m.Pod.Name, TargetNode: m.To},
			Status: v1alpha1.PodMoveStatus{Phase: v1alpha1.MoveHolding, Hold: v1alpha1.Hold{AskedAt: &now, Answers: &now}, Subject: v1alpha1.Subject{
				UID: m.Pod.UID, Node: m.Pod.Spec.NodeName, Controller: *m.Pod.Owner(), Steered: true, SchedulerName: ours, Requests: load.List(m.Pod.Requests),
			}},
		})
	}
	return moves
}

func holdsInForce(b *testing.B) int {
	families, err := legacyregistry.DefaultGatherer.Gather()
	check(b, err)
	for _, family := range families {
		if family.GetName() == "rebalancer_holds" {
			return int(family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	return 0
}
