package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kube-rebalancer/rebalancer/test/sandbox/internal/usage"
)

const (
	// Use is the annotation that says what a running pod uses, such as "cpu=1500m,memory=1Gi". The
	// default is what it requests. On a node it is the use that belongs to no pod. See ServeMetrics.
	Use = usage.Annotation
	// Unmeasured is the Use of a pod or node that has no reading.
	Unmeasured = usage.Unmeasured
)

const (
	metricsAPIService = "v1beta1.metrics.k8s.io"
	scrapedLabel      = "sandbox.kore.boring.io/scraped"
)

// No Service leads to a process, but the aggregator follows an ExternalName.
const metricsManifests = `
apiVersion: v1
kind: Service
metadata: {name: metrics-server, namespace: kube-system}
spec: {type: ExternalName, externalName: ` + loopback + `}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: ` + metricsAPIService + `}
spec:
  group: metrics.k8s.io
  version: v1beta1
  service: {name: metrics-server, namespace: kube-system, port: %s}
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
`

// ServeMetrics has the API server serve metrics.k8s.io, through aggregation, until stop or Close.
// Call it after Load: a real metrics-server scrapes only the nodes that exist by then.
func (s *Sandbox) ServeMetrics(ctx context.Context) (stop func(context.Context) error, err error) {
	var port string
	var server *Process
	if binary := os.Getenv("SANDBOX_METRICS_SERVER"); binary == "" {
		port, err = s.serve(usage.API(s.Clientset))
	} else {
		server, port, err = s.runMetricsServer(ctx, binary)
	}
	if err != nil {
		return nil, err
	}
	if err := s.Install(ctx, fmt.Appendf(nil, metricsManifests, port)); err != nil {
		return nil, err
	}
	stop = func(ctx context.Context) error {
		if server != nil {
			defer server.Kill()
		}
		return s.Clientset.Discovery().RESTClient().Delete().
			AbsPath("/apis/apiregistration.k8s.io/v1/apiservices", metricsAPIService).Do(ctx).Error()
	}
	return stop, s.awaitMetrics(ctx)
}

// awaitMetrics waits for discovery as well, which lags behind.
func (s *Sandbox) awaitMetrics(ctx context.Context) error {
	var unserved error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(context.Context) (bool, error) {
		api := s.Clientset.Discovery()
		unserved = api.RESTClient().Get().AbsPath("/apis", metrics.SchemeGroupVersion.String(), "nodes").Do(ctx).Error()
		if unserved != nil {
			return false, nil
		}
		var lists []*metav1.APIResourceList
		_, lists, unserved = api.ServerGroupsAndResources()
		return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return list.GroupVersion == metrics.SchemeGroupVersion.String()
		}), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for metrics.k8s.io: %w", errors.Join(err, unserved))
	}
	return nil
}

// serve runs an HTTPS server on loopback until Close, and returns its port.
func (s *Sandbox) serve(handler http.Handler) (string, error) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Killed clients break off their handshakes.
	server.StartTLS()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = append(s.servers, server)
	_, port, err := net.SplitHostPort(server.Listener.Addr().String())
	return port, err
}

func (s *Sandbox) runMetricsServer(ctx context.Context, binary string) (*Process, string, error) {
	kubeletPort, err := s.serve(usage.Kubelets(s.Clientset))
	if err != nil {
		return nil, "", err
	}
	if err := s.pointNodesAtKubelets(ctx); err != nil {
		return nil, "", err
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, "", err
	}
	server := component(binary, "metrics-server", ports[0], "/readyz", "--cert-dir=.", "--kubeconfig="+s.Kubeconfig,
		"--authentication-kubeconfig="+s.Kubeconfig, "--authorization-kubeconfig="+s.Kubeconfig,
		"--node-selector="+scrapedLabel, "--kubelet-preferred-address-types=InternalIP", "--kubelet-port="+kubeletPort,
		"--kubelet-insecure-tls", "--metric-resolution=10s", "--kubelet-request-timeout=5s")
	server.args = server.args[1:]
	if err := s.add(server); err != nil {
		return nil, "", err
	}
	return server, ports[0], StartAll(ctx, server)
}

// pointNodesAtKubelets labels a node for scraping in the write that replaces its addresses, which in a
// dump are those of real machines.
func (s *Sandbox) pointNodesAtKubelets(ctx context.Context) error {
	nodes, err := s.Clientset.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		patch := fmt.Appendf(nil, `{
			"metadata": {"labels": {%q: "true"}, "annotations": {"metrics.k8s.io/resource-metrics-path": %q}},
			"status": {"addresses": [{"type": %q, "address": %q}]}
		}`, scrapedLabel, usage.KubeletPath(node.Name), corev1.NodeInternalIP, loopback)
		_, err := s.Clientset.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		if err != nil {
			return err
		}
	}
	return nil
}
