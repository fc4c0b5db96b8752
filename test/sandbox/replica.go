package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The Deployments of an installation, which are named after their binaries.
const (
	Scheduler = "rebalance-scheduler"
	Evictor   = "rebalance-evictor"
	Fallback  = "rebalance-fallback"
)

// Replica asks for one process of an installed Deployment.
type Replica struct {
	Deployment string
	// Namespace defaults to kube-system.
	Namespace string
	// Args follow the Deployment's own, and so override them. Env holds NAME=value.
	Args, Env []string
	// Server replaces the API server's URL, to put a proxy in between. See Sandbox.Certificate.
	Server string
	// SchedulerConfig replaces the KubeSchedulerConfiguration in the Deployment's ConfigMap.
	SchedulerConfig []byte
}

// schedulerConfigKey is the key of the KubeSchedulerConfiguration in the shipped ConfigMap.
const schedulerConfigKey = "scheduler.yaml"

// Run starts a process with the command, arguments, environment, ConfigMaps and ServiceAccount
// that the Deployment has now. Only its addresses differ. Call it again for another replica.
// It does not wait: see Process.WaitReady.
func (s *Sandbox) Run(ctx context.Context, replica Replica) (*Process, error) {
	replica.Namespace = cmp.Or(replica.Namespace, metav1.NamespaceSystem)
	var deployment appsv1.Deployment
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: replica.Namespace, Name: replica.Deployment}, &deployment); err != nil {
		return nil, err
	}
	pod := &deployment.Spec.Template.Spec
	token, err := s.Token(ctx, replica.Namespace, pod.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	return s.runPod(ctx, replica, pod, token)
}

// ReplaceDefaultScheduler stops the default scheduler and starts rebalance-scheduler in its place,
// as editing its static pod does: as the user system:kube-scheduler, with the installed configuration.
func (s *Sandbox) ReplaceDefaultScheduler(ctx context.Context, namespace string) (*Process, error) {
	s.DefaultScheduler.Stop()
	config := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: Scheduler}}}
	return s.runPod(ctx, Replica{Namespace: namespace}, &corev1.PodSpec{
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: config}},
		Containers: []corev1.Container{{
			Command:        []string{Scheduler},
			Args:           []string{"--config=/config/" + schedulerConfigKey},
			VolumeMounts:   []corev1.VolumeMount{{Name: "config", MountPath: "/config"}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Path: "/readyz"}}},
		}},
	}, s.schedulerToken)
}

// Token returns a bearer token for a ServiceAccount.
func (s *Sandbox) Token(ctx context.Context, namespace, serviceAccount string) (string, error) {
	const month = 30 * 24 * 60 * 60
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(month))}}
	request, err := s.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, serviceAccount, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("getting a token for %s/%s: %w", namespace, serviceAccount, err)
	}
	return request.Status.Token, nil
}

func (s *Sandbox) runPod(ctx context.Context, replica Replica, pod *corev1.PodSpec, token string) (*Process, error) {
	container := pod.Containers[0]
	name := path.Base(container.Command[0])
	binary, err := Binary(ctx, name)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := s.writeKubeconfig(cmp.Or(replica.Server, s.Config.Host), token)
	if err != nil {
		return nil, err
	}
	mounts, err := s.mountConfigMaps(ctx, replica, pod, kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("mounting the ConfigMaps of %s: %w", name, err)
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	healthPort, metricsPort := ports[0], ports[1]

	process := &Process{name: name, binary: binary}
	for _, arg := range container.Args {
		process.args = append(process.args, mounts.Replace(arg))
	}
	if name == Scheduler {
		metricsPort = healthPort
		process.args = append(process.args, "--bind-address="+loopback, "--secure-port="+healthPort,
			"--authentication-kubeconfig="+kubeconfig, "--authorization-kubeconfig="+kubeconfig)
	} else {
		process.args = append(process.args, "--kubeconfig="+kubeconfig,
			"--health-probe-bind-address="+address(healthPort), "--metrics-bind-address="+address(metricsPort))
	}
	if slices.ContainsFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, "--webhook-bind-address=") }) {
		// No Service leads to a process, so the API server calls the replica that leads.
		process.WebhookAddress = address(ports[2])
		process.args = append(process.args, "--webhook-bind-address="+process.WebhookAddress, "--webhook-url=https://"+process.WebhookAddress)
	}
	process.args = append(process.args, replica.Args...)
	for _, variable := range container.Env {
		process.env = append(process.env, variable.Name+"="+variable.Value)
	}
	process.env = append(process.env, replica.Env...)
	probe := container.ReadinessProbe.HTTPGet
	process.readyURL = strings.ToLower(string(probe.Scheme)) + "://" + address(healthPort) + probe.Path
	process.MetricsURL = "https://" + address(metricsPort) + "/metrics"

	if err := s.add(process); err != nil {
		return nil, err
	}
	return process, process.Start()
}

// mountConfigMaps writes the pod's ConfigMap volumes beside its kubeconfig, and returns what turns mount paths into theirs.
func (s *Sandbox) mountConfigMaps(ctx context.Context, replica Replica, pod *corev1.PodSpec, kubeconfig string) (*strings.Replacer, error) {
	dirs := map[string]string{}
	for _, volume := range pod.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		var configMap corev1.ConfigMap
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: replica.Namespace, Name: volume.ConfigMap.Name}, &configMap); err != nil {
			return nil, err
		}
		dir := filepath.Join(filepath.Dir(kubeconfig), volume.Name)
		if err := writeConfigMap(dir, configMap.Data, replica.SchedulerConfig, kubeconfig); err != nil {
			return nil, err
		}
		dirs[volume.Name] = dir
	}
	var pairs []string
	for _, mount := range pod.Containers[0].VolumeMounts {
		if dir, ok := dirs[mount.Name]; ok {
			pairs = append(pairs, mount.MountPath+"/", dir+"/")
		}
	}
	return strings.NewReplacer(pairs...), nil
}

func writeConfigMap(dir string, files map[string]string, schedulerConfig []byte, kubeconfig string) (err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for name, text := range files {
		data := []byte(text)
		if name == schedulerConfigKey {
			if schedulerConfig != nil {
				data = schedulerConfig
			}
			if data, err = withKubeconfig(data, kubeconfig); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// withKubeconfig names the kubeconfig in a scheduler's configuration. Given --config, it ignores --kubeconfig.
func withKubeconfig(config []byte, kubeconfig string) ([]byte, error) {
	fields := map[string]any{}
	if err := yaml.Unmarshal(config, &fields); err != nil {
		return nil, err
	}
	if err := unstructured.SetNestedField(fields, kubeconfig, "clientConnection", "kubeconfig"); err != nil {
		return nil, err
	}
	return yaml.Marshal(fields)
}
