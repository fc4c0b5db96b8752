package lowrequested

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/plugins/internal/args"
)

type arguments struct {
	metav1.TypeMeta `json:",inline"`
	Resources       []resourceArgument `json:"resources"`
	Usage           bool               `json:"usage"`
}

type resourceArgument struct {
	Name   corev1.ResourceName `json:"name"`
	Weight *int64              `json:"weight"`
}

// resource is one term of the score.
type resource struct {
	name corev1.ResourceName
	// scale is the weight over the largest weight.
	scale float64
	// onDemand resources, such as GPUs, count only for pods that request them.
	onDemand bool
}

const maxWeight = 100

// Validate reports what is wrong with the plugin's arguments.
func Validate(raw runtime.Object) error {
	_, _, err := parse(raw)
	return err
}

func parse(raw runtime.Object) (_ []resource, usage bool, _ error) {
	var a arguments
	if err := args.Decode(raw, &a); err != nil {
		return nil, false, fmt.Errorf("arguments of %s: %w", Name, err)
	}
	if a.Resources == nil {
		a.Resources = []resourceArgument{{Name: corev1.ResourceCPU}, {Name: corev1.ResourceMemory}, {Name: corev1.ResourcePods}}
	}
	if err := a.validate().ToAggregate(); err != nil {
		return nil, false, fmt.Errorf("arguments of %s: %w", Name, err)
	}
	var heaviest int64
	for _, r := range a.Resources {
		heaviest = max(heaviest, ptr.Deref(r.Weight, 1))
	}
	resources := make([]resource, len(a.Resources))
	for i, r := range a.Resources {
		resources[i] = resource{r.Name, float64(ptr.Deref(r.Weight, 1)) / float64(heaviest), schedutil.IsScalarResourceName(r.Name)}
	}
	return resources, a.Usage, nil
}

func (a *arguments) validate() field.ErrorList {
	var faults field.ErrorList
	path, seen := field.NewPath("resources"), sets.New[corev1.ResourceName]()
	if len(a.Resources) == 0 {
		faults = append(faults, field.Required(path, "list at least one resource, or leave the key out"))
	}
	native := sets.New(corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage)
	for i, r := range a.Resources {
		name := path.Index(i).Child("name")
		if !native.Has(r.Name) && !schedutil.IsScalarResourceName(r.Name) {
			faults = append(faults, field.Invalid(name, r.Name, "must be cpu, memory, pods, ephemeral-storage, hugepages-* or an extended resource"))
		}
		if seen.Has(r.Name) {
			faults = append(faults, field.Duplicate(name, r.Name))
		}
		seen.Insert(r.Name)
		if weight := ptr.Deref(r.Weight, 1); weight < 1 || weight > maxWeight {
			faults = append(faults, field.Invalid(path.Index(i).Child("weight"), weight, fmt.Sprintf("must be from 1 to %d", maxWeight)))
		}
	}
	return faults
}
