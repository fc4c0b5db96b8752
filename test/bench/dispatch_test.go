package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// running returns a sandbox that has the cluster, a scheduler, an evictor and then the request.
func running(b *testing.B, c *fixture.Cluster, spec v1alpha1.RebalanceRequestSpec) (*sandbox.Sandbox,
	*v1alpha1.RebalanceRequest) {
	sb := startSandbox(b, sandbox.Options{})
	check(b, sb.Load(b.Context(), c.Objects...))
	start(b, sb, sandbox.Replica{Deployment: sandbox.Scheduler})
	start(b, sb, sandbox.Replica{Deployment: sandbox.Evictor, Args: []string{"--node-triggers=false"}})
	spec.PodScope, spec.MinPodAgeSeconds, spec.BatchIntervalSeconds = v1alpha1.ScopeAll, new(int32), new(int32)
	request := fixture.Request("bench", spec)
	request.UID = ""
	check(b, sb.Client.Create(b.Context(), request))
	return sb, request
}

func movesIn(b *testing.B, sb *sandbox.Sandbox) []v1alpha1.PodMove {
	var list v1alpha1.PodMoveList
	check(b, sb.Client.List(b.Context(), &list))
	return list.Items
}

// BenchmarkSixtyMoves times sixty moves, five at a time, of which one in five takes 20 s to start
// and the others 1 s. Their work is the sum of those times over the five slots. Half of the pods
// name our scheduler.
func BenchmarkSixtyMoves(b *testing.B) {
	const moves, slots = 60, 5
	c, work := &fixture.Cluster{}, time.Duration(0)
	c.Node("parked", fixture.Cordoned, fixture.Size("100", "100Gi"))
	for i := range moves {
		hot, delay := fmt.Sprint("hot-", i/4), time.Second
		if i%4 == 0 {
			c.Node(hot)
			c.Node(fmt.Sprint("empty-", i/4))
			c.Bare("fixed-"+hot, hot, fixture.CPU("2400m"))
		}
		if i%5 == 0 {
			delay = 20 * time.Second
		}
		scheduler := fixture.Scheduler([]string{corev1.DefaultSchedulerName, fixture.SchedulerName}[i%2])
		c.ReplicaSet(fmt.Sprint("web-", i), []string{hot, "parked"}, scheduler,
			fixture.Annotation(sandbox.ReadyDelay, delay.String()))
		work += delay / slots
	}
	for b.Loop() {
		sb, request := running(b, c, v1alpha1.RebalanceRequestSpec{
			BatchSize: new(int32(slots)), Load: &v1alpha1.LoadGoal{High: v1alpha1.Thresholds{"cpu": 60}},
		})
		began := time.Now()
		await(b, "the request to end", func() bool {
			check(b, sb.Client.Get(b.Context(), client.ObjectKeyFromObject(request), request))
			return request.Finished()
		})
		took := time.Since(began)
		if request.Status.TotalPodsEvicted != moves {
			b.Fatalf("%d pods were evicted: %s", request.Status.TotalPodsEvicted, request.Status.Message)
		}
		b.ReportMetric(took.Seconds(), "s")
		b.ReportMetric(took.Seconds()/work.Seconds(), "time/work")
	}
}

// BenchmarkSecondInterruption times the first eviction from a node that is interrupted while
// replacements that never become Ready fill every slot of the evacuation.
func BenchmarkSecondInterruption(b *testing.B) {
	const notice = "aws-node-termination-handler/spot-itn"
	c := &fixture.Cluster{}
	c.Node("first", fixture.Taint(notice, corev1.TaintEffectNoSchedule))
	second := c.Node("second")
	c.Node("spare", fixture.Size("16", "64Gi"))
	c.ReplicaSet("stuck", fixture.Times(40, "first"), fixture.CPU("50m"),
		fixture.Annotation(sandbox.ReadyDelay, sandbox.Never))
	c.ReplicaSet("web", fixture.Times(4, "second"), fixture.DefaultScheduler)
	for b.Loop() {
		sb, _ := running(b, c, v1alpha1.RebalanceRequestSpec{IntervalSeconds: 60,
			Drain: &v1alpha1.DrainGoal{Evacuate: &v1alpha1.Evacuation{}}})
		await(b, "the slots to fill", func() bool {
			return len(slices.DeleteFunc(movesIn(b, sb),
				func(m v1alpha1.PodMove) bool { return m.Status.EvictedAt == nil })) == 5
		})
		pods, err := sb.Client.Watch(b.Context(), &corev1.PodList{}, client.MatchingFields{"spec.nodeName": second.Name})
		check(b, err)
		giveUp, began := time.AfterFunc(patience, pods.Stop), time.Now()
		taint := `{"spec":{"taints":[{"key":"` + notice + `","effect":"NoSchedule"}]}}`
		check(b, sb.Client.Patch(b.Context(), second.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(taint))))
		for evicted := false; !evicted; {
			pod, ok := (<-pods.ResultChan()).Object.(*corev1.Pod)
			if !ok {
				b.Fatal("the watch ended before any eviction")
			}
			evicted = pod.DeletionTimestamp != nil
		}
		b.ReportMetric(time.Since(began).Seconds(), "s")
		giveUp.Stop()
		pods.Stop()
	}
}
