package usage

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
)

// KubeletPath is where Kubelets serves a node's /metrics/resource.
func KubeletPath(node string) string { return "/nodes/" + node + "/metrics/resource" }

// Kubelets serves the resource metrics of every node's kubelet.
func Kubelets(client kubernetes.Interface) http.Handler {
	mux, c := http.NewServeMux(), &counters{byName: map[string]counter{}}
	mux.HandleFunc("GET "+KubeletPath("{node}"), func(w http.ResponseWriter, request *http.Request) {
		reports, err := measure(request.Context(), client)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		at := slices.IndexFunc(reports, func(r *report) bool { return r.node.Name == request.PathValue("node") })
		if at < 0 {
			http.NotFound(w, request)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		c.write(w, reports[at].node.Name, "node", "", reports[at].node.Usage)
		for _, pod := range reports[at].pods {
			for _, container := range pod.Containers {
				labels := fmt.Sprintf("{container=%q,namespace=%q,pod=%q}", container.Name, pod.Namespace, pod.Name)
				c.write(w, reports[at].node.Name, "container", labels, container.Usage)
			}
		}
	})
	return mux
}

// counters turn CPU use into the seconds used so far, which is what a kubelet reports.
type counters struct {
	mu     sync.Mutex
	byName map[string]counter
}

type counter struct {
	seconds float64
	at      time.Time
}

func (c *counters) write(w io.Writer, node, subject, labels string, use corev1.ResourceList) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now().Truncate(time.Millisecond)
	cpu, known := c.byName[node+labels]
	if !known {
		cpu = counter{seconds: 1, at: now} // metrics-server takes 0 for a missing value.
	}
	cpu = counter{cpu.seconds + use.Cpu().AsApproximateFloat64()*now.Sub(cpu.at).Seconds(), now}
	c.byName[node+labels] = cpu
	fmt.Fprintf(w, "%s_cpu_usage_seconds_total%s %f %d\n", subject, labels, cpu.seconds, now.UnixMilli())
	fmt.Fprintf(w, "%s_memory_working_set_bytes%s %d %d\n", subject, labels, max(use.Memory().Value(), 1), now.UnixMilli())
}
