// Package usage reports what the sandbox's pods and nodes are said to use: as kubelets do, for a real
// metrics-server to scrape, and as metrics-server does.
package usage

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/kubernetes"
	resourcehelper "k8s.io/component-helpers/resource"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// The annotation, and its value for no reading. Package sandbox documents them.
const (
	Annotation = "sandbox.kore.boring.io/use"
	Unmeasured = "unmeasured"
)

// report is what one kubelet measures.
type report struct {
	node metrics.NodeMetrics
	pods []metrics.PodMetrics
}

// measure asks the API server each time, so that a changed annotation shows in the very next reading.
func measure(ctx context.Context, client kubernetes.Interface) ([]*report, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
	if err != nil {
		return nil, err
	}
	var reports []*report
	byNode := map[string]*report{}
	for _, node := range nodes.Items {
		if node.Annotations[Annotation] == Unmeasured {
			continue
		}
		use, err := parse(&node, nil)
		if err != nil {
			return nil, err
		}
		r := &report{node: metrics.NodeMetrics{ObjectMeta: identity(&node), Usage: use}}
		reports, byNode[node.Name] = append(reports, r), r
	}
	for _, pod := range pods.Items {
		if r := byNode[pod.Spec.NodeName]; r != nil {
			if err := r.add(&pod); err != nil {
				return nil, err
			}
		}
	}
	return reports, nil
}

func (r *report) add(pod *corev1.Pod) error {
	use, err := parse(pod, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	if err != nil {
		return err
	}
	r.node.Usage = quota.Add(r.node.Usage, use)
	if pod.Annotations[Annotation] == Unmeasured {
		return nil
	}
	sample, parts := metrics.PodMetrics{ObjectMeta: identity(pod)}, int64(len(pod.Spec.Containers))
	for _, container := range pod.Spec.Containers {
		part := corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(use.Cpu().MilliValue()/parts, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(use.Memory().Value()/parts, resource.BinarySI),
		}
		sample.Containers = append(sample.Containers, metrics.ContainerMetrics{Name: container.Name, Usage: part})
	}
	r.pods = append(r.pods, sample)
	return nil
}

func identity(o metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName(), Labels: o.GetLabels()}
}

// parse returns the CPU and memory in an object's annotation, or else in the fallback.
func parse(o metav1.Object, fallback corev1.ResourceList) (corev1.ResourceList, error) {
	use := corev1.ResourceList{corev1.ResourceCPU: *fallback.Cpu(), corev1.ResourceMemory: *fallback.Memory()}
	text := o.GetAnnotations()[Annotation]
	if text == "" || text == Unmeasured {
		return use, nil
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		amount, err := resource.ParseQuantity(value)
		if _, known := use[corev1.ResourceName(name)]; err != nil || !known {
			return nil, fmt.Errorf("%s of %s is %q, not like cpu=500m,memory=1Gi", Annotation, o.GetName(), text)
		}
		use[corev1.ResourceName(name)] = amount
	}
	return use, nil
}
