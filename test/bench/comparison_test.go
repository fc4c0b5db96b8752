package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/bench/internal/chart"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// maxDeschedulerRuns stands for a CronJob left to run: descheduler may never stop evicting.
const maxDeschedulerRuns = 5

// BenchmarkComparison rebalances the same cluster twice on the sandbox, with real controllers and
// evictions: by descheduler and the default scheduler, and by our evictor and scheduler.
func BenchmarkComparison(b *testing.B) {
	var rows []chart.Row
	m := newMeter(b)
	each(b, small(b), func(b *testing.B, s subject) {
		before := s.world(b).model()
		row := chart.Row{Title: s.name, Line: float64(s.line), Panels: []chart.Panel{before.panel("Before", "")}}
		b.Run("descheduler", func(b *testing.B) {
			deschedulerBinary(b)
			for b.Loop() {
				t := newTrial(b, s, stock)
				t.deschedule(m)
				row.Panels = append(row.Panels, t.report("descheduler"))
			}
		})
		b.Run("kube-rebalancer", func(b *testing.B) {
			for b.Loop() {
				t := newTrial(b, s, ours)
				t.rebalance()
				row.Panels = append(row.Panels, t.report("kube-rebalancer"))
			}
		})
		rows = append(rows, row)
	})
	if path := os.Getenv("BENCH_CHART"); path != "" {
		check(b, os.WriteFile(path, chart.SVG(rows), 0o644))
	}
}

func (m model) panel(title, caption string) chart.Panel {
	panel := chart.Panel{Title: title, Caption: fmt.Sprintf("%d nodes overloaded%s", m.Overloaded(), caption)}
	for i := range m.Nodes {
		panel.Loads = append(panel.Loads, m.Nodes[i].Load())
	}
	return panel
}

// trial is one tool's turn on a sandbox of its own.
type trial struct {
	*testing.B
	subject
	sandbox *sandbox.Sandbox
	// before and now are the pods at the start, and when they last settled.
	before, now []corev1.Pod
}

func newTrial(b *testing.B, s subject, schedulerName string) *trial {
	t := &trial{B: b, subject: s, sandbox: startSandbox(b, sandbox.Options{NoControllers: true})}
	check(b, t.sandbox.Load(b.Context(), s.scheduledBy(b, schedulerName)...))
	check(b, sandbox.StartAll(b.Context(), t.sandbox.Controllers))
	t.before = t.pods()
	t.settle()
	return t
}

func (t *trial) pods() []corev1.Pod {
	pods, err := t.sandbox.Clientset.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	check(t.B, err)
	return pods.Items
}

// settle waits until every evicted pod has a replacement that is Ready or unschedulable, and the
// budgets know it.
func (t *trial) settle() {
	await(t.B, "the pods to settle", func() bool {
		t.now = t.pods()
		return len(t.now) == len(t.before) && !slices.ContainsFunc(t.now, func(pod corev1.Pod) bool {
			_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
			stuck := scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable
			return pod.DeletionTimestamp != nil || !podutil.IsPodReady(&pod) && !stuck
		})
	})
	await(t.B, "the budgets to settle", func() bool {
		var budgets policyv1.PodDisruptionBudgetList
		check(t.B, t.sandbox.Client.List(t.Context(), &budgets))
		return !slices.ContainsFunc(budgets.Items, func(b policyv1.PodDisruptionBudget) bool {
			return b.Status.ObservedGeneration < b.Generation || len(b.Status.DisruptedPods) > 0 || t.pending() == 0 && b.Status.CurrentHealthy < b.Status.ExpectedPods
		})
	})
}

func (t *trial) pending() (count int) {
	for i := range t.now {
		if t.now[i].Spec.NodeName == "" {
			count++
		}
	}
	return count
}

// evictions is the API server's own count.
func (t *trial) evictions() int {
	served := scrape(t.B, t.sandbox, t.sandbox.Config.Host+"/metrics")
	return int(served.sum("apiserver_request_total", map[string]string{"subresource": "eviction", "code": "201"}))
}

// displaced counts the evictions that left a mark: a workload has one pod fewer on a node.
func (t *trial) displaced() (count int) {
	type slot struct{ owner, node string }
	fewer := map[slot]int{}
	for change, pods := range map[int][]corev1.Pod{1: t.before, -1: t.now} {
		for i := range pods {
			if owner := metav1.GetControllerOf(&pods[i]); owner != nil {
				fewer[slot{string(owner.UID), pods[i].Spec.NodeName}] += change
			}
		}
	}
	for _, n := range fewer {
		count += max(n, 0)
	}
	return count
}

func (t *trial) model() model {
	_, objects := splitPods(t.objects(t.B))
	for i := range t.now {
		objects = append(objects, &t.now[i])
	}
	return newWorld(t.B, objects, loadRequest(t.line, t.line)).model()
}

// deschedule runs descheduler until a run evicts nothing.
func (t *trial) deschedule(m meter) {
	command, runs := deschedulerCommand(t.B, t.sandbox, t.line, true), 0
	for before, after := -1, 0; before < after && runs < maxDeschedulerRuns; runs++ {
		took := m.run(t.B, append(command, "--client-connection-qps=200", "--client-connection-burst=200"))
		t.settle()
		before, after = after, t.evictions()
		t.Logf("run %d took %.0f s and evicted %d pods", runs+1, took.wall, after-before)
		if runs == 0 {
			t.ReportMetric(float64(after), "first-run-evictions")
			t.ReportMetric(float64(t.model().Overloaded()), "first-run-overloaded")
		}
	}
	t.ReportMetric(float64(runs), "runs")
}

// rebalance carries out one request that runs once.
func (t *trial) rebalance() {
	start(t.B, t.sandbox, sandbox.Replica{Deployment: sandbox.Scheduler})
	start(t.B, t.sandbox, sandbox.Replica{Deployment: sandbox.Evictor, Args: []string{fmt.Sprint("--max-moves-in-flight=", batchSize), "--node-triggers=false"}})
	t.carryOut(loadRequest(t.line, t.line))
	t.settle()
}

func (t *trial) carryOut(request *v1alpha1.RebalanceRequest) {
	request.UID = ""
	check(t.B, t.sandbox.Client.Create(t.Context(), request))
	await(t.B, "the request to finish", func() bool {
		check(t.B, t.sandbox.Client.Get(t.Context(), client.ObjectKeyFromObject(request), request))
		return request.Finished()
	})
	if request.Status.Phase != v1alpha1.RequestCompleted {
		t.Fatalf("the request failed: %s", request.Status.Message)
	}
}

func (t *trial) report(tool string) chart.Panel {
	after, evictions := t.model(), t.evictions()
	t.ReportMetric(float64(evictions), "evictions")
	t.ReportMetric(float64(evictions-t.displaced()), "wasted")
	t.ReportMetric(float64(after.Overloaded()), "overloaded")
	t.ReportMetric(float64(t.pending()), "pending")
	return after.panel(tool, fmt.Sprintf(", %d evictions", evictions))
}
