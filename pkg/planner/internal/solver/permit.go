package solver

import (
	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file decides whether a pod may move, and in which order. A pod that was to start first and
// cannot stays where it is, except in an evacuation. There it would be lost anyway, so it is evicted
// first if the protections allow that.

// permit is what the protections say of a pod, whatever its target.
type permit struct {
	refusal     *protection.Refusal
	startsFirst bool
}

// Protected returns why a pod may not move at all, or nil.
func (s *Solver) Protected(pod *cluster.Pod) *protection.Refusal { return s.permit(pod).refusal }

// StartsFirst reports whether a pod's replacement is to come while the pod is still there.
func (s *Solver) StartsFirst(pod *cluster.Pod) bool {
	return s.CanSurge(pod) && s.permit(pod).startsFirst
}

func (s *Solver) permit(pod *cluster.Pod) permit {
	p, known := s.memory.permits.get(pod, anyTime)
	if known {
		return p
	}
	p = permit{s.Request.Protects(s.Board, pod), s.CanSurge(pod)}
	if p.startsFirst && p.refusal == nil && s.StartFirstRefused != "" {
		p.refusal = protection.Refuse(v1alpha1.ReasonStartFirstRefused, "its replacement was to start first, but %s", s.StartFirstRefused)
	}
	if p.startsFirst && p.refusal != nil && s.Request.Kind.Urgent {
		switch p.refusal.Reason {
		case v1alpha1.ReasonResourceQuota:
			p = permit{refusal: s.Request.Guard.CheckEvictedFirst(pod, "a quota has no room for a second copy")}
		case v1alpha1.ReasonWorkloadUnsettled:
			if !s.Request.Price(s.Board, pod).CanWait {
				p = permit{refusal: s.Request.Guard.CheckEvictedFirst(pod, "its workload is in the middle of a rollout")}
			}
		case v1alpha1.ReasonStartFirstRefused:
			p = permit{refusal: s.Request.Guard.CheckEvictedFirst(pod, "the cluster refuses that")}
		}
	}
	s.memory.permits.put(pod, p)
	return p
}

// CheckOrder returns why an unprotected pod may not move in the order that was planned for it, or nil.
func (s *Solver) CheckOrder(pod *cluster.Pod, startsFirst bool) *protection.Refusal {
	switch {
	case startsFirst == s.StartsFirst(pod):
		return nil
	case startsFirst:
		return protection.Refuse(v1alpha1.ReasonStartFirstRefused, "its replacement was to start first, and no longer can")
	}
	return s.protectedIfEvictedFirst(pod)
}

// protectedIfEvictedFirst returns why a pod that has no target beside itself may not be evicted first, or nil.
func (s *Solver) protectedIfEvictedFirst(pod *cluster.Pod) *protection.Refusal {
	return s.Request.Guard.CheckEvictedFirst(pod, "no node can take a second copy")
}

func (t *trip) startsFirst() bool { return !t.evictsFirst && t.StartsFirst(t.pod) }

// fallBack has the trip evict first from now on, if that is allowed, and reports whether that is a change.
func (t *trip) fallBack() bool {
	if !t.Request.Kind.Urgent || !t.startsFirst() || t.protectedIfEvictedFirst(t.pod) != nil {
		return false
	}
	t.evictsFirst, t.probes = true, nil
	return true
}

// targetIfEvictedFirst returns the target that a pod which is to start first would have in the other order.
func (t *trip) targetIfEvictedFirst() (node int, found bool) {
	if !t.startsFirst() {
		return 0, false
	}
	other := t.trip(t.pod, t.helps)
	other.evictsFirst = true
	targets := other.targets(1)
	if len(targets) == 0 {
		return 0, false
	}
	return targets[0], true
}

// KeptByOrder reports whether a pod has no target only because its replacement is to start first.
func (s *Solver) KeptByOrder(pod *cluster.Pod) bool {
	if !s.StartsFirst(pod) || s.Protected(pod) != nil || s.Request.Kind.Urgent {
		return false
	}
	t := s.attempt().trip(pod, nil)
	_, found := t.targetIfEvictedFirst()
	return found && !t.hasTarget()
}
