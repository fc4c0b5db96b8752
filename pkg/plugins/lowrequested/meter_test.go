package lowrequested

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

var noon = fixture.LongAgo.Add(12 * time.Hour)

// metered is the plugin, for CPU alone, and an API by which node n used 40 CPUs in the minute before noon.
type metered struct {
	fwk.Handle
	t      *testing.T
	meter  *Meter
	plugin *plugin
	url    string
	calls  atomic.Int32
	down   atomic.Bool
}

func (m *metered) KubeConfig() *rest.Config { return &rest.Config{Host: m.url} }

func newMetered(t *testing.T, args string) *metered {
	m := &metered{t: t, meter: NewMeter()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m.calls.Add(1); m.down.Load() || r.URL.Path != "/apis/metrics.k8s.io/v1beta1/nodes" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(metrics.NodeMetricsList{Items: []metrics.NodeMetrics{{
			ObjectMeta: metav1.ObjectMeta{Name: "n"}, Timestamp: metav1.NewTime(noon),
			Window: metav1.Duration{Duration: time.Minute},
			Usage:  corev1.ResourceList{corev1.ResourceCPU: apiresource.MustParse("40"), corev1.ResourceMemory: {}},
		}}})
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	built, err := m.meter.NewPlugin(t.Context(), &runtime.Unknown{Raw: []byte("{resources: [{name: cpu}], " + args + "}")}, m)
	if err != nil {
		t.Fatal(err)
	}
	m.plugin = built.(*plugin)
	return m
}

func (m *metered) pollAt(afterNoon time.Duration) {
	m.meter.poll(m.t.Context(), func() time.Time { return noon.Add(afterNoon) })
}

// want checks the load of a node with 100 CPUs, in millicores.
func (m *metered) want(what string, node fwk.NodeInfo, milliCPU int64) {
	m.t.Helper()
	score, _ := m.plugin.Score(m.t.Context(), framework.NewCycleState(), &corev1.Pod{}, node)
	if got := (score + 5000) / 10_000; got != milliCPU {
		m.t.Errorf("%s: the load is %dm, want %dm", what, got, milliCPU)
	}
}

func TestANodeCountsByTheLargerOfRequestsAndUse(t *testing.T) {
	m := newMetered(t, "usage: true")
	m.want("before the first reading", node("10", "0"), 10_000)
	m.pollAt(0)
	m.want("using more than it requests", node("10", "0"), 40_000)
	m.want("using less", node("60", "0"), 60_000)
	unread := node("10", "0")
	unread.Node().Name = "other"
	m.want("with no reading", unread, 10_000)
	if calls := m.calls.Load(); calls != 1 {
		t.Errorf("%d calls for one poll", calls)
	}
}

func TestAPodCountsOnTopUntilAReadingIncludesIt(t *testing.T) {
	m, info := newMetered(t, "usage: true"), node("10", "0")
	m.pollAt(0)
	place := func(change func(*corev1.Pod)) {
		pod := (&fixture.Cluster{}).Bare("new", "n", fixture.CPU("2"))
		change(pod)
		info.AddPod(pod)
	}
	late := metav1.NewTime(noon.Add(-30 * time.Second))
	place(func(*corev1.Pod) {})
	m.want("an old pod", info, 40_000)
	place(func(pod *corev1.Pod) { pod.Status = corev1.PodStatus{Phase: corev1.PodPending} })
	m.want("a pod just placed", info, 42_000)
	place(func(pod *corev1.Pod) { pod.Status.StartTime = &late })
	m.want("a pod that started during the reading", info, 44_000)
	place(func(pod *corev1.Pod) { pod.Status.Conditions[0].LastTransitionTime = late })
	m.want("a pod that became Ready during it", info, 46_000)
	place(func(pod *corev1.Pod) { pod.Status, pod.Spec.Containers[0].Resources.Requests = corev1.PodStatus{}, nil })
	m.want("a new pod without requests", info, 46_100)
}

func TestAStaleReadingGivesWayToRequests(t *testing.T) {
	m, info := newMetered(t, "usage: true"), node("10", "0")
	m.pollAt(4 * time.Minute)
	m.want("served when stale", info, 10_000)
	m.pollAt(0)
	m.down.Store(true)
	m.pollAt(2 * time.Minute)
	m.want("early in an outage", info, 40_000)
	m.pollAt(4 * time.Minute)
	m.want("later", info, 10_000)
}

func TestWithoutTheArgumentNothingIsAsked(t *testing.T) {
	m := newMetered(t, "")
	m.meter.Run(t.Context())
	if calls := m.calls.Load(); calls != 0 {
		t.Errorf("%d calls", calls)
	}
}
