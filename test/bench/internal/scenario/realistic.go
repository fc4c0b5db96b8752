package scenario

import (
	"crypto/sha256"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// Realistic returns a copy of a generated pod with what a production pod carries: a sidecar, an
// environment, probes, volumes, labels, annotations and container statuses. Its requests add up to
// the same, and its rules are the same.
func Realistic(generated *corev1.Pod) *corev1.Pod {
	pod, app := generated.DeepCopy(), generated.Labels["app"]
	maps.Copy(pod.Labels, map[string]string{
		"app.kubernetes.io/name": app, "app.kubernetes.io/instance": app + "-production", "app.kubernetes.io/version": "2.14.3",
		"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "service-4.2.0", "pod-template-hash": digest(app)[:10], "team": pod.Namespace,
	})
	pod.Annotations = map[string]string{
		"checksum/config": digest(app, "config"), "checksum/secret": digest(app, "secret"),
		"prometheus.io/scrape": "true", "prometheus.io/port": "9090", "cni.projectcalico.org/containerID": digest(pod.Name),
	}
	const sidecarCPU, sidecarMemory = 10, 16 << 20
	total, spec := load.Requests(generated), &pod.Spec
	spec.Containers = []corev1.Container{
		container(app, "app", 8080, 20, total.GetMilliCPU()-sidecarCPU, total.GetMemory()-sidecarMemory),
		container("proxy", "proxy", 15000, 10, sidecarCPU, sidecarMemory),
	}
	spec.ServiceAccountName = app
	spec.Volumes = []corev1.Volume{
		{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: app}}}},
		{Name: "certificates", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: app + "-tls"}}},
		{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}},
	}
	if spec.Priority == nil { // What admission adds.
		spec.Priority = new(int32(0))
		for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	pod.Status = runningStatus(pod)
	return pod
}

// RealisticSet returns a copy of a generated ReplicaSet that makes Realistic pods.
func RealisticSet(generated *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	set := generated.DeepCopy()
	pod := Realistic(&corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec})
	set.Spec.Template.Spec.Containers, set.Spec.Template.Spec.Volumes = pod.Spec.Containers, pod.Spec.Volumes
	return set
}

func digest(parts ...string) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, parts))) }

func container(image, name string, port int32, variables int, cpu, memory int64) corev1.Container {
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(port)}}}
	bytes := *resource.NewQuantity(memory, resource.BinarySI)
	c := corev1.Container{
		Name: name, Image: "registry.example.com/production/" + image + ":2.14.3",
		Args:  []string{"--config=/etc/config/settings.yaml", "--log-format=json"},
		Ports: []corev1.ContainerPort{{Name: name, ContainerPort: port}}, LivenessProbe: probe, ReadinessProbe: probe,
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(cpu, resource.DecimalSI), corev1.ResourceMemory: bytes},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: bytes},
		},
		SecurityContext: &corev1.SecurityContext{RunAsNonRoot: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
	}
	for _, volume := range []string{"config", "certificates", "scratch"} {
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/etc/" + volume})
	}
	for i := range variables {
		c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprintf("SERVICE_SETTING_%d", i), Value: fmt.Sprintf("%s-backend-%d.production.svc.cluster.local", image, i)})
	}
	return c
}

func runningStatus(pod *corev1.Pod) corev1.PodStatus {
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(fixture.LongAgo), QOSClass: corev1.PodQOSBurstable}
	for _, condition := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: fixture.LongAgo})
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: fixture.LongAgo}},
			Image: c.Image, ImageID: c.Image + "@sha256:" + digest(c.Image), ContainerID: "containerd://" + digest(pod.Name, c.Name),
			Resources: &c.Resources, AllocatedResources: c.Resources.Requests,
		})
	}
	return status
}
