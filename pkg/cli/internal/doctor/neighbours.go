package doctor

import (
	"context"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// This file checks what else in a cluster bears on plans.

// configuration compares what the cluster plans and schedules with to what the plugin plans with.
func (d *Doctor) configuration(ctx context.Context, evictor *appsv1.Deployment) (Result, string, error) {
	var config corev1.ConfigMap
	if err := d.Client.Get(ctx, client.ObjectKey{Namespace: evictor.Namespace, Name: schedulerName}, &config); err != nil {
		return Unknown, "", err
	}
	installed, err := profile.Parse([]byte(config.Data["scheduler.yaml"]))
	if err != nil {
		return Problem, "the installed one cannot be planned with: " + err.Error(), nil
	}
	names := slices.Concat(slices.Collect(maps.Keys(installed)), slices.Collect(maps.Keys(d.Profiles)))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return reflect.DeepEqual(installed[name], d.Profiles[name])
	})
	if len(names) > 0 {
		return Warning, "the profile " + terminal.Some(names, 4) + " differs from this plugin's; pass scheduler.yaml of the ConfigMap " +
			evictor.Namespace + "/" + schedulerName + " with --scheduler-config", nil
	}
	return OK, "this plugin plans with the one that is installed", nil
}

// defaultScheduler can tell only where kube-scheduler runs as a pod.
func (d *Doctor) defaultScheduler(ctx context.Context) (Result, string, error) {
	var pods corev1.PodList
	err := d.Client.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem),
		client.MatchingLabels{"component": "kube-scheduler"})
	for _, pod := range pods.Items {
		for _, c := range pod.Spec.Containers {
			line := slices.Concat(c.Command, c.Args)
			configured := slices.ContainsFunc(line, func(arg string) bool {
				return arg == "--config" || strings.HasPrefix(arg, "--config=")
			})
			if configured && path.Base(line[0]) != schedulerName {
				return Warning, pod.Name + " has a configuration of its own, and plans assume the stock filters", nil
			}
		}
	}
	if len(pods.Items) == 0 {
		return OK, "its configuration cannot be seen, and plans assume the stock filters", err
	}
	return OK, "it has no configuration that plans do not know of", nil
}

func (d *Doctor) metricsAPI(ctx context.Context) (Result, string, error) {
	readings := &unstructured.UnstructuredList{}
	readings.SetGroupVersionKind(schema.GroupVersionKind{Group: "metrics.k8s.io", Version: "v1beta1",
		Kind: "NodeMetricsList"})
	lacking, consequence := Warning, ", so load cannot be judged by measured use"
	var requests v1alpha1.RebalanceRequestList
	_ = d.Client.List(ctx, &requests) // Without them it stays a warning.
	for _, request := range requests.Items {
		if request.Spec.ByUsage() && request.InForce() {
			lacking, consequence = Problem, ", so request "+request.Name+" moves nothing"
		}
	}
	switch err := d.Client.List(ctx, readings, client.Limit(1)); {
	case apierrors.IsForbidden(err):
		return Unknown, "", err
	case meta.IsNoMatchError(err):
		return lacking, "metrics.k8s.io is not served" + consequence, nil
	case err != nil:
		return lacking, "metrics.k8s.io does not answer" + consequence + ": " + err.Error(), nil
	case len(readings.Items) == 0:
		return lacking, "metrics.k8s.io has no reading of any node" + consequence, nil
	}
	return OK, "metrics.k8s.io has readings", nil
}

// descheduler knows it by its image, since its chart and its manifests share no label.
func (d *Doctor) descheduler(ctx context.Context) (Result, string, error) {
	var deployments appsv1.DeploymentList
	var cronJobs batchv1.CronJobList
	for _, list := range []client.ObjectList{&deployments, &cronJobs} {
		if err := d.Client.List(ctx, list); err != nil {
			return Unknown, "", err
		}
	}
	var found []string
	note := func(kind string, obj client.Object, pod *corev1.PodSpec, active bool) {
		named := func(c corev1.Container) bool { return strings.Contains(path.Base(c.Image), "descheduler") }
		if active && slices.ContainsFunc(pod.Containers, named) {
			found = append(found, kind+" "+obj.GetNamespace()+"/"+obj.GetName())
		}
	}
	for _, deployment := range deployments.Items {
		note("Deployment", &deployment, &deployment.Spec.Template.Spec, ptr.Deref(deployment.Spec.Replicas, 1) > 0)
	}
	for _, job := range cronJobs.Items {
		note("CronJob", &job, &job.Spec.JobTemplate.Spec.Template.Spec, !ptr.Deref(job.Spec.Suspend, false))
	}
	if len(found) > 0 {
		return Warning, terminal.Some(found, 4) + " evicts pods too, and may undo moves; " +
			"kubectl rebalance import turns its policy into requests", nil
	}
	return OK, "none is running", nil
}
