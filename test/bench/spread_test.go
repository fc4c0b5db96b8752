package bench

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/test/bench/internal/scenario"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// BenchmarkSoftSpread places workloads with a ScheduleAnyway spread under each profile, on zones that are
// unevenly loaded and all have room. It counts the workloads that end past their maxSkew of 1.
func BenchmarkSoftSpread(b *testing.B) {
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
		for _, loads := range [][]int{{60, 60, 0}, {45, 30, 15}, {32, 30, 28}} {
			for _, name := range []string{stock, ours} {
				b.Run(fmt.Sprint(path.Base(key), "/", loads, "/", name), func(b *testing.B) {
					for b.Loop() {
						spread(b, key, loads, name)
					}
				})
			}
		}
	}
}

func spread(b *testing.B, key string, loads []int, schedulerName string) {
	var c, arriving fixture.Cluster
	domainOf := map[string]string{}
	for i := range 30 {
		node := c.Node(fmt.Sprint("node-", i), fixture.Size("100", "400Gi"), fixture.Zone(fmt.Sprint("zone-", i%3)))
		c.Bare(node.Name, node.Name, fixture.Requests(fmt.Sprint(loads[i%3]), fmt.Sprint(4*loads[i%3], "Gi")))
		domainOf[node.Name] = node.Labels[key]
	}
	for i, replicas := range slices.Repeat([]int{3, 4, 6, 9, 12, 18, 30, 60}, 4) {
		app := fmt.Sprint("app-", i)
		scenario.Pending(&arriving, app, replicas, fixture.Requests("500m", "2Gi"), fixture.Spread(app, key), func(t *corev1.PodTemplateSpec) {
			t.Spec.TopologySpreadConstraints[0].WhenUnsatisfiable = corev1.ScheduleAnyway
		})
	}
	pods, controllers := splitPods(arriving.Objects)
	counts, skewed := map[string]map[string]int{}, 0
	for _, pod := range startScheduler(b, append(c.Objects, controllers...)).schedule(pods, schedulerName) {
		app := pod.Labels["app"]
		if counts[app] == nil {
			counts[app] = map[string]int{}
			for _, domain := range domainOf {
				counts[app][domain] = 0
			}
		}
		counts[app][domainOf[pod.Spec.NodeName]]++
	}
	for _, byDomain := range counts {
		if all := slices.Collect(maps.Values(byDomain)); slices.Max(all)-slices.Min(all) > 1 {
			skewed++
		}
	}
	b.ReportMetric(float64(skewed), "skewed-of-32")
}
