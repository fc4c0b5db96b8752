package whatif

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// priorityClasses does what the Priority admission plugin does: it turns a class's name into a number.
type priorityClasses struct {
	byName map[string]*schedulingv1.PriorityClass
	// standard is the class of pods that name none, or nil.
	standard *schedulingv1.PriorityClass
	// unresolved has the pods of the snapshot that name a class but have no number, as in a file written by hand.
	unresolved []*cluster.Pod
}

// newPriorityClasses takes the classes that pods show, and over them the cluster's and then the manifests'.
func newPriorityClasses(q Question) priorityClasses {
	c := priorityClasses{byName: map[string]*schedulingv1.PriorityClass{}}
	for _, pod := range q.Snapshot.AllPods() {
		name := pod.Spec.PriorityClassName
		switch {
		case name == "":
		case pod.Spec.Priority == nil:
			c.unresolved = append(c.unresolved, pod)
		case c.byName[name] == nil:
			c.byName[name] = &schedulingv1.PriorityClass{Value: *pod.Spec.Priority, PreemptionPolicy: pod.Spec.PreemptionPolicy}
		}
	}
	c.learn(schedulingdefaults.SystemPriorityClasses())
	c.learn(q.PriorityClasses)
	if q.Add != nil {
		c.learn(q.Add.classes)
	}
	return c
}

func (c *priorityClasses) learn(classes []*schedulingv1.PriorityClass) {
	for _, class := range classes {
		c.byName[class.Name] = class
		if class.GlobalDefault && (c.standard == nil || class.Value < c.standard.Value) {
			c.standard = class
		}
	}
}

// resolve gives a new pod its priority.
func (c *priorityClasses) resolve(spec *corev1.PodSpec) error {
	class := c.standard
	if spec.PriorityClassName != "" {
		class = c.byName[spec.PriorityClassName]
	}
	if class != nil {
		spec.Priority, spec.PreemptionPolicy = &class.Value, class.PreemptionPolicy
	} else if spec.PriorityClassName != "" && spec.Priority == nil {
		return fmt.Errorf("no PriorityClass is named %q, so its pods would be refused; add the class to the files", spec.PriorityClassName)
	}
	return nil
}

// resolveMissing gives the snapshot's pods the numbers that they lack, where their classes are known.
func (c *priorityClasses) resolveMissing(e *edits) {
	for _, pod := range c.unresolved {
		resolved := *pod.Pod
		if c.resolve(&resolved.Spec) == nil {
			e.with = append(e.with, &resolved)
		}
	}
}
