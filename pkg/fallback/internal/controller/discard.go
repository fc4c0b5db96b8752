package controller

import (
	"cmp"
	"context"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/fallback/internal/nodegroup"
)

// discardDead ends those of a fallback's machines that have lost their instance, where the group does not. All else
// here relies on such a machine leaving, and on the group filling its place.
func (p *pass) discardDead(ctx context.Context, f *v1alpha1.Fallback) error {
	if err := p.discardIfDead(ctx, f, p.spot, f.Machine, f.Node); err != nil {
		return err
	}
	for _, g := range []*group{p.spot, p.onDemand} {
		if a := g.addition(f); stateOf(a) == v1alpha1.AdditionInUse {
			if err := p.discardIfDead(ctx, f, g, a.Machine, a.Node); err != nil {
				return err
			}
		}
	}
	return nil
}

// discardIfDead takes a machine and the name of the node that it is known to have had.
func (p *pass) discardIfDead(ctx context.Context, f *v1alpha1.Fallback, g *group, id, nodeName string) error {
	discarder, keepsDead := g.Group.(nodegroup.Discarder)
	machine, live := g.Live(id)
	if !keepsDead || !live {
		return nil
	}
	node := cmp.Or(p.nodes.byProviderID[machine.ProviderID], p.nodes.byName[nodeName])
	if node != nil && (isReady(node) || !p.passed(readiness(node).LastTransitionTime.Time, p.spec.ReadyTimeoutSeconds)) {
		return nil
	}
	if empty, err := p.removable(ctx, node); !empty {
		return err
	}
	if err := discarder.Discard(ctx, id); err != nil {
		p.warn(f, "DiscardFailed", "machine %s has lost its node, and keeps its place in %s: %v", id, g.name, err)
		return nil
	}
	p.inform(f, "MachineDiscarded", "machine %s of %s was deleted, having lost its node", id, g.name)
	return p.refresh(ctx, g)
}
