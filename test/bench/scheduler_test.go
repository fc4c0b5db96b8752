package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic/dynamicinformer"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/plugins/lowrequested"
	"github.com/kube-rebalancer/rebalancer/pkg/plugins/plannedmove"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const stock, ours = corev1.DefaultSchedulerName, fixture.SchedulerName

// byUse is our profile with the argument usage.
const byUse = "by-use"

var podResource = corev1.SchemeGroupVersion.WithResource("pods")

// fakeCluster is kube-scheduler's own loop, with the stock profile and ours, on an API in memory.
// No client limit or API server hides what the plugins cost.
type fakeCluster struct {
	*testing.B
	api   clienttesting.ObjectTracker
	bound chan error
}

func startScheduler(b *testing.B, objects []runtime.Object, moves ...runtime.Object) *fakeCluster {
	watch.DefaultChanSize = 20_000                                  // The fake API panics when a watcher falls this far behind.
	ctx, client := b.Context(), fake.NewSimpleClientset(objects...) // NewClientset spends its time on managed fields.
	c := &fakeCluster{b, client.Tracker(), make(chan error, watch.DefaultChanSize)}
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		err := c.bind(action.(clienttesting.CreateAction).GetObject().(*corev1.Binding))
		c.bound <- err
		return true, nil, err
	})

	// PlannedMove takes its informer from the factory, and only calls the server to answer a new move.
	polled := make(chan struct{})
	scheme, server := runtime.NewScheme(), httptest.NewServer(nodeMetrics(objects, sync.OnceFunc(func() { close(polled) })))
	b.Cleanup(server.Close)
	check(b, v1alpha1.AddToScheme(scheme))
	factory := scheduler.NewInformerFactory(client, 0, nil)
	factory.InformerFor(&v1alpha1.PodMove{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		api, resource := dynamicfake.NewSimpleDynamicClient(scheme, moves...), v1alpha1.GroupVersion.WithResource("podmoves")
		return dynamicinformer.NewFilteredDynamicInformer(api, resource, metav1.NamespaceAll, 0, cache.Indexers{}, nil).Informer()
	})

	profiles, err := profile.Load("")
	check(b, err)
	metered := profiles[ours].DeepCopy()
	metered.SchedulerName = byUse
	for i, plugin := range metered.PluginConfig {
		if plugin.Name == lowrequested.Name {
			metered.PluginConfig[i].Args = &runtime.Unknown{Raw: []byte("{usage: true}")}
		}
	}
	ledger, meter := plannedmove.NewLedger(), lowrequested.NewMeter()
	s, err := scheduler.New(ctx, client, factory, nil, func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithKubeConfig(&rest.Config{Host: server.URL}),
		scheduler.WithProfiles(profiles[stock].KubeSchedulerProfile, profiles[ours].KubeSchedulerProfile, *metered),
		scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{lowrequested.Name: meter.NewPlugin, plannedmove.Name: ledger.NewPlugin}))
	check(b, err)
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	check(b, s.WaitForHandlersSync(ctx))
	check(b, ledger.Lead(ctx))
	go meter.Run(ctx)
	<-polled
	go s.Run(ctx)
	return c
}

// nodeMetrics serves a fresh reading of each node, at half of what it has.
func nodeMetrics(objects []runtime.Object, served func()) http.Handler {
	var list metricsapi.NodeMetricsList
	for _, object := range objects {
		if node, ok := object.(*corev1.Node); ok {
			has := node.Status.Allocatable
			list.Items = append(list.Items, metricsapi.NodeMetrics{
				ObjectMeta: metav1.ObjectMeta{Name: node.Name},
				Usage: corev1.ResourceList{
					corev1.ResourceCPU:    *resource.NewMilliQuantity(has.Cpu().MilliValue()/2, resource.DecimalSI),
					corev1.ResourceMemory: *resource.NewQuantity(has.Memory().Value()/2, resource.BinarySI),
				},
			})
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/apis/metrics.k8s.io/v1beta1/nodes", func(w http.ResponseWriter, _ *http.Request) {
		defer served()
		for i := range list.Items {
			list.Items[i].Timestamp = metav1.Now()
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list) // It fails only once the benchmark has ended.
	})
	return mux
}

func (c *fakeCluster) bind(binding *corev1.Binding) error {
	pod, err := c.api.Get(podResource, binding.Namespace, binding.Name)
	if err != nil {
		return fmt.Errorf("binding: %w", err)
	}
	pod.(*corev1.Pod).Spec.NodeName = binding.Target.Name
	return c.api.Update(podResource, pod, binding.Namespace)
}

// schedule creates pods for a profile, and returns them once all have a node.
func (c *fakeCluster) schedule(pods []*corev1.Pod, schedulerName string) (placed []*corev1.Pod) {
	for _, pod := range pods {
		pod.Spec.SchedulerName = schedulerName
		check(c.B, c.api.Create(podResource, pod, pod.Namespace))
	}
	for done := range pods {
		select {
		case err := <-c.bound:
			check(c.B, err)
		case <-time.After(time.Minute):
			c.Fatalf("%s placed only %d of %d pods", schedulerName, done, len(pods))
		}
	}
	for _, pod := range pods {
		current, err := c.api.Get(podResource, pod.Namespace, pod.Name)
		check(c.B, err)
		placed = append(placed, current.(*corev1.Pod))
	}
	return placed
}

func splitPods(objects []runtime.Object) (pods []*corev1.Pod, others []runtime.Object) {
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			pods = append(pods, pod)
		} else {
			others = append(others, object)
		}
	}
	return pods, others
}
