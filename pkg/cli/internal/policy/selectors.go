package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals:       metav1.LabelSelectorOpIn,
	selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:           metav1.LabelSelectorOpIn,
	selection.NotEquals:    metav1.LabelSelectorOpNotIn,
	selection.NotIn:        metav1.LabelSelectorOpNotIn,
	selection.Exists:       metav1.LabelSelectorOpExists,
	selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// Requirements reads a selector in kubectl's syntax. apimachinery's
// ParseToLabelSelector will not do: it refuses != and drops a repeated key.
func Requirements(text string) (requirements []v1alpha1.Requirement, err error) {
	terms, err := labels.ParseToRequirements(text)
	for _, term := range terms {
		operator, ok := operators[term.Operator()]
		if !ok {
			return nil, fmt.Errorf("a request cannot compare labels as in %q", term.String())
		}
		requirement := v1alpha1.Requirement{Key: v1alpha1.Key(term.Key()), Operator: operator}
		for _, value := range term.Values().List() {
			requirement.Values = append(requirement.Values, v1alpha1.LabelValue(value))
		}
		requirements = append(requirements, requirement)
	}
	return requirements, err
}

// narrow adds the terms of a selector in kubectl's syntax to a field, which may be nil.
func narrow(field **v1alpha1.Selector, text string) error {
	selector := cmp.Or(*field, &v1alpha1.Selector{})
	*field = selector
	requirements, err := Requirements(text)
	for _, r := range requirements {
		_, taken := selector.MatchLabels[string(r.Key)]
		if taken || r.Operator != metav1.LabelSelectorOpIn || len(r.Values) != 1 {
			selector.MatchExpressions = append(selector.MatchExpressions, r)
			continue
		}
		if selector.MatchLabels == nil {
			selector.MatchLabels = v1alpha1.Labels{}
		}
		selector.MatchLabels[string(r.Key)] = r.Values[0]
	}
	return err
}

// isSelector reports whether text cannot be a list of names.
func isSelector(text string) bool { return strings.ContainsAny(text, "=!()/<>") }

// setNodes takes a label selector, or node names as kubectl drain does.
func (e *edit) setNodes(field **v1alpha1.Selector, text string) error {
	*field = nil
	names := strings.Split(text, ",")
	isName := func(n *corev1.Node) bool { return slices.Contains(names, n.Name) }
	if selectsByLabel(text, e.nodes) {
		return narrow(field, text)
	}

	// A request selects by label, and the hostname need not be the name.
	var hosts []string
	for _, name := range names {
		at := slices.IndexFunc(e.nodes, func(n *corev1.Node) bool { return n.Name == name })
		if at < 0 {
			return fmt.Errorf("no node is named %q", name)
		}
		host := e.nodes[at].Labels[corev1.LabelHostname]
		shared := func(n *corev1.Node) bool { return n.Labels[corev1.LabelHostname] == host && !isName(n) }
		if host == "" || slices.ContainsFunc(e.nodes, shared) {
			return fmt.Errorf("node %s has no %s label of its own; select it by another label", name, corev1.LabelHostname)
		}
		hosts = append(hosts, host)
	}
	return narrow(field, fmt.Sprintf("%s in (%s)", corev1.LabelHostname, strings.Join(hosts, ",")))
}

func addNodeTarget(e *edit, text string) error {
	selector, number, ok := strings.Cut(text, ":")
	if !ok {
		selector, number = "", text
	}
	count, err := strconv.ParseInt(number, 10, 32)
	if err != nil {
		return errors.New("write LABEL=VALUE:COUNT, or a bare count for all nodes")
	}
	set, err := labels.ConvertSelectorToLabelsMap(selector)
	if err != nil {
		return err
	}
	target := v1alpha1.NodeTarget{NodeSelector: v1alpha1.Labels{}, TargetPodsPerNode: int32(count)}
	for key, value := range set {
		target.NodeSelector[key] = v1alpha1.LabelValue(value)
	}
	e.NodeTargets = append(e.NodeTargets, target)
	return nil
}
