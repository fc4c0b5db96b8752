package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/admission"
)

// Default is the policy when nothing else is asked for.
func Default() *v1alpha1.RebalanceRequest {
	return &v1alpha1.RebalanceRequest{Spec: spec{Load: &v1alpha1.LoadGoal{}}}
}

// Choose returns the requests among a dump's files that flags start from, or the default.
// Authored requests were written by someone, and stored ones were saved from a
// cluster. A goal on the command line has no use for a stored one.
func (f *Flags) Choose(authored, stored []*v1alpha1.RebalanceRequest) []*v1alpha1.RebalanceRequest {
	switch {
	case len(authored) > 0:
		return authored
	case len(stored) > 0 && !f.HasGoal():
		return stored
	}
	return []*v1alpha1.RebalanceRequest{Default()}
}

// Only returns the one request of a list that is not empty.
func Only(requests []*v1alpha1.RebalanceRequest) (*v1alpha1.RebalanceRequest, error) {
	if len(requests) == 1 {
		return requests[0], nil
	}
	var names []string
	for _, request := range requests {
		names = append(names, fmt.Sprintf("%q", request.Name))
	}
	slices.Sort(names)
	return nil, fmt.Errorf("the files hold %d RebalanceRequests (%s); choose one with --request NAME, or give --request a file that has only that one", len(names), strings.Join(names, ", "))
}

// Apply returns base as the flags change it, valid and with its defaults.
// namespaces are those that the user gave, if any, and nodes are all the cluster's.
func (f *Flags) Apply(base *v1alpha1.RebalanceRequest, namespaces []string, nodes []*corev1.Node) (*v1alpha1.RebalanceRequest, error) {
	request := base.DeepCopy()
	request.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "RebalanceRequest"}
	e := &edit{spec: &request.Spec, nodes: nodes}
	if err := f.setGoal(e.spec); err != nil {
		return nil, err
	}
	for _, s := range f.given {
		if err := s.apply(e, s.text); err != nil {
			return nil, fmt.Errorf("--%s: %w", s.name, err)
		}
	}
	if d := e.Drain; d != nil && d.From == nil && d.Below == nil && d.Evacuate == nil {
		return nil, fmt.Errorf("--%s needs --drain, --below or --evacuate to say which nodes to empty", f.goalFlag().name)
	}
	if len(namespaces) > 0 {
		if len(e.Namespaces) > 0 && !sets.New(e.Namespaces...).HasAll(namespaces...) {
			return nil, fmt.Errorf("--namespace can only narrow the scope, and the request covers just %s", strings.Join(e.Namespaces, ", "))
		}
		e.Namespaces = namespaces
	}
	request, err := admission.Admit(request)
	if err != nil {
		return nil, fmt.Errorf("the flags make an invalid request: %w", err)
	}
	return request, nil
}

// MayNameNodes reports whether Apply needs the nodes to read the flags.
func (f *Flags) MayNameNodes() bool {
	return slices.ContainsFunc(f.given, func(s setting) bool { return s.value == nodesValue && !isSelector(s.text) })
}

// ChoosesGoal reports whether a flag or --request says which goal is meant.
func (f *Flags) ChoosesGoal() bool { return f.Request != "" || f.HasGoal() }

// HasGoal reports whether a flag belongs to a goal.
func (f *Flags) HasGoal() bool { return f.goalFlag().goal != "" }

// goalFlag returns the first flag that chooses a goal, or a zero one.
func (f *Flags) goalFlag() setting {
	for _, s := range f.given {
		if s.goal != "" {
			return s
		}
	}
	return setting{}
}

// setGoal keeps the request's own goal, and its settings, if the flags agree.
func (f *Flags) setGoal(s *spec) error {
	first := f.goalFlag()
	for _, other := range f.given {
		if other.goal != "" && other.goal != first.goal {
			return fmt.Errorf("--%s and --%s belong to different goals, and a request has one", first.name, other.name)
		}
	}
	if first.goal == "" || first.goal == s.Goal() && first.goal != v1alpha1.GoalPodCounts {
		return nil
	}
	given := func(name string) bool {
		return slices.ContainsFunc(f.given, func(s setting) bool { return s.name == name })
	}
	if first.goal == v1alpha1.GoalShare && (!given("share") || !given("share-nodes")) {
		return errors.New("--share and --share-nodes go together, such as --share 70 --share-nodes capacity=spot")
	}
	s.SetGoal(first.goal)
	return nil
}
