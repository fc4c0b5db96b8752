package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/kube-rebalancer/rebalancer/pkg/dump"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
)

// Manifests is what some files would create, as they are kept in git or rendered by Helm.
type Manifests struct {
	workloads []*workload
	// others bear on where pods run: claims, volumes, storage classes, budgets, Services and Namespaces.
	others  []runtime.Object
	classes []*schedulingv1.PriorityClass
	// floors has the minReplicas of each workload with a HorizontalPodAutoscaler.
	floors   map[outage.Name]int32
	warnings []string
}

// workload is a manifest that makes pods.
type workload struct {
	outage.Name
	// replicas is nil if the manifest leaves the number open, as it does for an autoscaler.
	replicas *int32
	template corev1.PodTemplateSpec
	selector *metav1.LabelSelector
	// set is the manifest itself if it is a StatefulSet.
	set *appsv1.StatefulSet
	// serial numbers the workloads in the order in which they were read.
	serial int
}

// manifestKinds are the kinds that are read, each with an empty object. Any other is passed over.
var manifestKinds = map[schema.GroupKind]client.Object{
	{Group: "apps", Kind: "Deployment"}:                     &appsv1.Deployment{},
	{Group: "apps", Kind: "ReplicaSet"}:                     &appsv1.ReplicaSet{},
	{Group: "apps", Kind: "StatefulSet"}:                    &appsv1.StatefulSet{},
	{Group: "apps", Kind: "DaemonSet"}:                      &appsv1.DaemonSet{},
	{Group: "batch", Kind: "Job"}:                           &batchv1.Job{},
	{Group: "batch", Kind: "CronJob"}:                       &batchv1.CronJob{},
	{Kind: "ReplicationController"}:                         &corev1.ReplicationController{},
	{Kind: "Pod"}:                                           &corev1.Pod{},
	{Kind: "Namespace"}:                                     &corev1.Namespace{},
	{Kind: "Service"}:                                       &corev1.Service{},
	{Kind: "PersistentVolume"}:                              &corev1.PersistentVolume{},
	{Kind: "PersistentVolumeClaim"}:                         &corev1.PersistentVolumeClaim{},
	{Group: "policy", Kind: "PodDisruptionBudget"}:          &policyv1.PodDisruptionBudget{},
	{Group: "storage.k8s.io", Kind: "StorageClass"}:         &storagev1.StorageClass{},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}:     &schedulingv1.PriorityClass{},
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: &autoscalingv2.HorizontalPodAutoscaler{},
}

// ReadManifests reads files, folders, or "-" for stdin. Objects without a namespace get the given one.
// It is an error if none of them is a workload.
func ReadManifests(paths []string, stdin io.Reader, namespace string) (*Manifests, error) {
	m, kinds := &Manifests{floors: map[outage.Name]int32{}}, sets.New[string]()
	for _, path := range paths {
		err := dump.Documents(path, stdin, func(document []byte) error {
			kind, err := m.read(document, namespace)
			kinds.Insert(kind)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(m.workloads) > 0 {
		return m, nil
	}
	found := "nothing with a kind"
	if kinds.Delete("").Len() > 0 {
		found = "only " + strings.Join(sets.List(kinds), ", ")
	}
	return nil, fmt.Errorf("%s: holds no workload, but %s; give a Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob or Pod",
		strings.Join(paths, ", "), found)
}

// header is what is looked at in a document of any kind.
type header struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name string `json:"name"`
	} `json:"metadata"`
}

// read takes in one document, and returns its kind.
func (m *Manifests) read(document []byte, namespace string) (kind string, err error) {
	var head header
	err = kjson.UnmarshalCaseSensitivePreserveInts(document, &head)
	if err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	title := strings.TrimSpace(cmp.Or(head.Kind, "an object without a kind") + " " + head.Metadata.Name)
	empty := manifestKinds[head.GroupVersionKind().GroupKind()]
	if empty == nil {
		return head.Kind, m.passOver(document, head, title)
	}
	obj := empty.DeepCopyObject().(client.Object)
	unknown, err := dump.DecodeManifest(document, obj)
	if err != nil {
		return head.Kind, fmt.Errorf("%s: %w", title, err)
	}
	obj.SetName(cmp.Or(obj.GetName(), obj.GetGenerateName()))
	if obj.GetName() == "" {
		return head.Kind, fmt.Errorf("%s: metadata.name is missing", title)
	}
	obj.SetNamespace(cmp.Or(obj.GetNamespace(), namespace))
	if runsOnlyOnDemand(obj) {
		return head.Kind, nil
	}
	w := workloadOf(obj)
	if w == nil {
		m.addOther(obj)
		return head.Kind, nil
	}
	for _, field := range unknown {
		m.warnings = append(m.warnings, fmt.Sprintf("%s: %v, which is left out", title, field))
	}
	w.Name = outage.Name{Namespace: obj.GetNamespace(), Kind: head.Kind, Name: obj.GetName()}
	err = w.check()
	if err != nil {
		return head.Kind, fmt.Errorf("%s: %w", title, err)
	}
	m.addWorkload(w)
	return head.Kind, nil
}

func (m *Manifests) addWorkload(w *workload) {
	earlier := slices.IndexFunc(m.workloads, func(other *workload) bool { return other.Name == w.Name })
	if earlier < 0 {
		w.serial, m.workloads = len(m.workloads), append(m.workloads, w)
		return
	}
	w.serial, m.workloads[earlier] = earlier, w
	m.warnings = append(m.warnings, fmt.Sprintf("%s %s is given twice, and the last stands; for an overlay, pass what kustomize build makes of it", w.Kind, w.Name))
}

// passOver makes sure that no workload is left out in silence, which would read as "it fits".
func (m *Manifests) passOver(document []byte, head header, title string) error {
	if !strings.Contains(string(document), `"containers"`) || head.Kind == "CustomResourceDefinition" {
		return nil
	}
	if head.Kind == "" {
		return errors.New(`this object has containers, but no "kind"`)
	}
	for known := range manifestKinds {
		builtIn := !strings.Contains(head.GroupVersionKind().Group, ".")
		if builtIn && strings.EqualFold(known.Kind, strings.TrimSpace(head.Kind)) {
			version := known.WithVersion("v1").GroupVersion()
			return fmt.Errorf("%s: no API server takes this in %q; write kind: %s and apiVersion: %s", title, head.APIVersion, known.Kind, version)
		}
	}
	m.warnings = append(m.warnings, title+" is of a kind that is not modelled, so its pods are left out")
	return nil
}

// runsOnlyOnDemand reports whether an object is a Helm hook that no install or upgrade creates, such as a test.
func runsOnlyOnDemand(obj client.Object) bool {
	hooks, isHook := obj.GetAnnotations()["helm.sh/hook"]
	return isHook && !strings.Contains(hooks, "install") && !strings.Contains(hooks, "upgrade")
}

// workloadOf returns nil for an object that makes no pods.
func workloadOf(obj client.Object) *workload {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return &workload{replicas: o.Spec.Replicas, template: o.Spec.Template, selector: o.Spec.Selector}
	case *appsv1.ReplicaSet:
		return &workload{replicas: o.Spec.Replicas, template: o.Spec.Template, selector: o.Spec.Selector}
	case *appsv1.StatefulSet:
		return &workload{replicas: o.Spec.Replicas, template: o.Spec.Template, selector: o.Spec.Selector, set: o}
	case *appsv1.DaemonSet:
		return &workload{template: o.Spec.Template}
	case *corev1.ReplicationController:
		template := ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{})
		return &workload{replicas: o.Spec.Replicas, template: template, selector: &metav1.LabelSelector{MatchLabels: template.Labels}}
	case *batchv1.Job:
		return jobOf(&o.Spec, o.Spec.Suspend)
	case *batchv1.CronJob:
		return jobOf(&o.Spec.JobTemplate.Spec, o.Spec.Suspend)
	case *corev1.Pod:
		return &workload{replicas: new(int32(1)), template: corev1.PodTemplateSpec{ObjectMeta: o.ObjectMeta, Spec: o.Spec}}
	}
	return nil
}

// jobOf counts the pods that run at once.
func jobOf(spec *batchv1.JobSpec, suspended *bool) *workload {
	parallel := ptr.Deref(spec.Parallelism, 1)
	parallel = min(parallel, ptr.Deref(spec.Completions, parallel))
	if ptr.Deref(suspended, false) {
		parallel = 0
	}
	return &workload{replicas: &parallel, template: spec.Template}
}

func (m *Manifests) addOther(obj client.Object) {
	switch o := obj.(type) {
	case *schedulingv1.PriorityClass:
		m.classes = append(m.classes, o)
	case *autoscalingv2.HorizontalPodAutoscaler:
		target := outage.Name{Namespace: o.Namespace, Kind: o.Spec.ScaleTargetRef.Kind, Name: o.Spec.ScaleTargetRef.Name}
		m.floors[target] = ptr.Deref(o.Spec.MinReplicas, 1)
	case *corev1.Namespace, *corev1.PersistentVolume, *storagev1.StorageClass:
		obj.SetNamespace("")
		m.others = append(m.others, dump.Defaulted(obj))
	default:
		m.others = append(m.others, dump.Defaulted(obj))
	}
}

// check refuses what no API server would take, and would give a wrong answer.
func (w *workload) check() error {
	replicas := ptr.Deref(w.replicas, 0)
	if replicas < 0 {
		return fmt.Errorf("it asks for %d pods", replicas)
	}
	if replicas > MaxPods {
		return fmt.Errorf("it asks for %d pods, and the limit is %d", replicas, MaxPods)
	}
	spec := &w.template.Spec
	if len(spec.Containers) == 0 {
		return errors.New("it has no containers; if it is a patch, pass what kustomize build makes of it")
	}
	for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		for _, amounts := range []corev1.ResourceList{c.Resources.Requests, c.Resources.Limits} {
			for name, amount := range amounts {
				if amount.Sign() < 0 {
					return fmt.Errorf("container %q asks for a negative amount of %s", c.Name, name)
				}
			}
		}
	}
	return nil
}
