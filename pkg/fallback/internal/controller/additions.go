package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/fallback/internal/nodegroup"
)

// additionSteps has the step for each state of an addition. See v1alpha1.AdditionState for the diagram.
var additionSteps = map[v1alpha1.AdditionState]func(*pass, context.Context, place) error{
	v1alpha1.AdditionRequested:   (*pass).grow,
	v1alpha1.AdditionLaunching:   (*pass).awaitNode,
	v1alpha1.AdditionInUse:       func(*pass, context.Context, place) error { return nil }, // until the fallback's phase ends it
	v1alpha1.AdditionDraining:    (*pass).awaitEmpty,
	v1alpha1.AdditionRemoving:    (*pass).shrink,
	v1alpha1.AdditionTerminating: (*pass).awaitEnd,
}

// maxDoublings bounds the back-off between attempts on spot.
const maxDoublings = 4

func (p *pass) newAddition() *v1alpha1.Addition {
	return &v1alpha1.Addition{State: v1alpha1.AdditionRequested, Since: metav1.NewTime(p.now)}
}

func (p *pass) enter(a place, state v1alpha1.AdditionState) {
	a.State, a.Since, a.Message = state, metav1.NewTime(p.now), ""
}

// fail gives an addition up, and undoes its growth if there was one.
func (p *pass) fail(a place, why string) {
	f := a.fallback
	f.LastFailure = a.group.name + ": " + why
	p.warn(f, "GrowthFailed", "%s", f.LastFailure)
	if a.group == p.spot {
		f.SpotFailures++
	}
	f.RetryAt = new(metav1.NewTime(p.now.Add(seconds(p.spec.RetrySeconds) << min(max(f.SpotFailures-1, 0), maxDoublings))))
	if a.State == v1alpha1.AdditionRequested {
		a.drop()
		return
	}
	a.Failed = true
	p.enter(a, v1alpha1.AdditionRemoving)
}

func (p *pass) grow(ctx context.Context, a place) error {
	if a.Resize != nil {
		return nil
	}
	// The message shows that there has been an attempt: time for which we were down is not the group's failure.
	if a.Message != "" && p.passed(a.Since.Time, p.spec.ReadyTimeoutSeconds) {
		p.fail(a, a.Message)
		return nil
	}
	g := a.group
	answer, err := p.resize(ctx, a, func(from int32) error { return g.Resize(ctx, from, from+1) })
	if err != nil || g.addition(a.fallback) == nil || a.State != v1alpha1.AdditionRequested {
		return err
	}
	switch reason := nodegroup.ReasonOf(answer); {
	case answer == nil:
		a.Message = "the new size was accepted, but does not show"
	// A threatened node cannot wait for a deletion to end while on-demand is still to be tried.
	case reason == "" || reason == nodegroup.Busy || reason == nodegroup.NoVacancy && g == p.onDemand:
		a.Message = answer.Error()
	default:
		p.fail(a, answer.Error())
	}
	return nil
}

func (p *pass) awaitNode(ctx context.Context, a place) error {
	node := p.nodeOf(a)
	if a.Message = p.unusable(a, node); a.Message == "" {
		p.enter(a, v1alpha1.AdditionInUse)
		return nil
	}
	if node != nil && p.threatened(node) {
		p.fail(a, a.Message)
		return nil
	}
	failure, err := a.group.LaunchFailure(ctx, a.Machine, a.Since.Time)
	if err != nil {
		// The time-out still applies.
		a.Message += "; cannot tell whether a launch failed: " + err.Error()
	} else if failure != "" {
		a.Message = failure
	}
	// On-demand is the last resort, so its provider may keep trying for the whole time.
	if failure != "" && a.group == p.spot {
		p.fail(a, failure)
	} else if p.passed(a.Since.Time, p.spec.ReadyTimeoutSeconds) {
		p.fail(a, fmt.Sprintf("after %ds: %s", p.spec.ReadyTimeoutSeconds, a.Message))
	}
	return nil
}

// nodeOf returns the node of an addition's machine, if there is one, and notes its name.
func (p *pass) nodeOf(a place) *corev1.Node {
	machine, _ := a.group.Live(a.Machine)
	node := p.nodes.byProviderID[machine.ProviderID]
	if node != nil {
		a.Node = node.Name
	}
	return node
}

// unusable says why pods cannot go to an addition's node, or nothing if they can.
func (p *pass) unusable(a place, node *corev1.Node) string {
	switch {
	case a.Machine == "":
		return "no machine has been launched"
	case node == nil:
		return fmt.Sprintf("machine %s has no node", a.Machine)
	case p.threatened(node):
		return fmt.Sprintf("node %s is threatened itself", node.Name)
	case !isReady(node):
		return fmt.Sprintf("node %s is not Ready", node.Name)
	case node.Spec.Unschedulable:
		return fmt.Sprintf("node %s is cordoned", node.Name)
	case !a.group.selector.Matches(labels.Set(node.Labels)):
		return fmt.Sprintf("node %s does not match the group's nodeSelector", node.Name)
	}
	return ""
}

func (p *pass) awaitEmpty(ctx context.Context, a place) error {
	empty, err := p.removable(ctx, p.nodeOf(a))
	if err != nil {
		return err
	}
	if empty {
		p.enter(a, v1alpha1.AdditionRemoving)
	} else {
		a.Message = p.progressOf(p.drainName(a))
	}
	return nil
}

func (p *pass) shrink(ctx context.Context, a place) error {
	g := a.group
	if a.Resize != nil {
		return nil
	}
	node := p.nodeOf(a)
	if stray := p.unidentified(g); stray != nil && node == nil && a.Machine != "" {
		a.Message = fmt.Sprintf("node %s has no provider ID, and may be machine %s", stray.Name, a.Machine)
		return nil
	}
	if empty, err := p.removable(ctx, node); err != nil {
		return err
	} else if !empty {
		p.enter(a, v1alpha1.AdditionDraining)
		return nil
	}
	answer, err := p.resize(ctx, a, func(from int32) error {
		if a.Machine == "" {
			return g.Resize(ctx, from, from-1)
		}
		return g.Remove(ctx, a.Machine, from)
	})
	if answer != nil && a.State == v1alpha1.AdditionRemoving {
		a.Message = g.name + ": " + answer.Error()
	}
	return err
}

// awaitEnd keeps the drain request, and with it the taint, for as long as the node could still be given pods.
func (p *pass) awaitEnd(_ context.Context, a place) error {
	if node := p.nodes.byName[a.Node]; node != nil && isReady(node) {
		a.Message = fmt.Sprintf("waiting for node %s to shut down", a.Node)
	} else {
		a.drop()
	}
	return nil
}
