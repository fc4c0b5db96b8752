// Package replacement predicts the pod that a controller makes when one of its pods is evicted.
//
// That pod comes from the template and passes admission again. The running pod shows what admission
// adds, and the template shows what has changed since, so the prediction is the harder of the two.
// Admission may have changed too. Only a dry run shows that, and a move records it as a preview.
package replacement

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// Of returns a pod as its replacement would be, under the same name and UID. Mostly that is the pod itself.
func Of(snapshot *cluster.Snapshot, pod *cluster.Pod) *cluster.Pod {
	return withPreview(fromTemplate(snapshot, pod), latestPreview(snapshot, pod))
}

func fromTemplate(snapshot *cluster.Snapshot, pod *cluster.Pod) *cluster.Pod {
	template := snapshot.Workload(pod.ControllerUID()).TemplateOf(pod)
	if template == nil {
		return pod
	}
	spec := pod.Spec
	if grown, tied := grow(&spec, template), addRules(&spec, template); !grown && !tied {
		return pod
	}
	return cluster.NewPod(&corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: spec})
}

// grow raises the spec's resources to the template's. Like the functions below, it changes nothing
// that the spec points to, and reports whether there was anything to do.
func grow(spec, template *corev1.PodSpec) bool {
	containers, inits := growAll(&spec.Containers, template.Containers), growAll(&spec.InitContainers, template.InitContainers)
	if template.Resources != nil {
		whole := ptr.Deref(spec.Resources, corev1.ResourceRequirements{})
		if raiseBoth(&whole, *template.Resources) {
			spec.Resources = &whole
			return true
		}
	}
	return containers || inits
}

func growAll(containers *[]corev1.Container, template []corev1.Container) (changed bool) {
	for i := range template {
		wanted := &template[i]
		at := slices.IndexFunc(*containers, func(c corev1.Container) bool { return c.Name == wanted.Name })
		if at < 0 {
			*containers, changed = append(slices.Clip(*containers), *wanted), true
		} else if resources := (*containers)[at].Resources; raiseBoth(&resources, wanted.Resources) {
			*containers, changed = slices.Clone(*containers), true
			(*containers)[at].Resources = resources
		}
	}
	return changed
}

func raiseBoth(has *corev1.ResourceRequirements, wants corev1.ResourceRequirements) bool {
	requests, limits := raise(&has.Requests, wants.Requests), raise(&has.Limits, wants.Limits)
	return requests || limits
}

func raise(has *corev1.ResourceList, wants corev1.ResourceList) (changed bool) {
	for name, amount := range wants {
		if amount.Cmp((*has)[name]) > 0 {
			raised := corev1.ResourceList{}
			maps.Copy(raised, *has)
			raised[name], *has, changed = amount, raised, true
		}
	}
	return changed
}

// addRules gives the spec the placement rules that only the template has.
func addRules(spec, template *corev1.PodSpec) (changed bool) {
	for key, value := range template.NodeSelector {
		if spec.NodeSelector[key] != value {
			spec.NodeSelector, changed = labels.Merge(spec.NodeSelector, template.NodeSelector), true
		}
	}
	for _, wanted := range template.TopologySpreadConstraints {
		if !slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
			return c.TopologyKey == wanted.TopologyKey && c.WhenUnsatisfiable == wanted.WhenUnsatisfiable
		}) {
			spec.TopologySpreadConstraints, changed = append(slices.Clip(spec.TopologySpreadConstraints), wanted), true
		}
	}
	return addAffinity(spec, template.Affinity) || changed
}

// addAffinity leaves alone each kind of affinity that the pod has: admission rewrites the terms, so
// a difference from the template need not be an edit.
func addAffinity(spec *corev1.PodSpec, template *corev1.Affinity) bool {
	if template == nil {
		return false
	}
	has := ptr.Deref(spec.Affinity, corev1.Affinity{})
	merged := corev1.Affinity{
		NodeAffinity:    cmp.Or(has.NodeAffinity, template.NodeAffinity),
		PodAffinity:     cmp.Or(has.PodAffinity, template.PodAffinity),
		PodAntiAffinity: cmp.Or(has.PodAntiAffinity, template.PodAntiAffinity),
	}
	if merged == has {
		return false
	}
	spec.Affinity = &merged
	return true
}
