package request

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// This file has a standing request run early when a team's window opens or its freeze ends. By its interval
// alone, a daily request could miss a nightly window for ever. Between runs it looks at the marks once a
// minute, which takes no plan and no call to the API server.

// awaitsTeams reports whether the last plan left pods to a closed window or a freeze. A request that has reached
// its limits or is backing off keeps its interval, or any team could lift those.
func (p *pass) awaitsTeams() bool {
	blockedBy := func(reason v1alpha1.Reason) bool {
		return slices.ContainsFunc(p.status.Blocked, func(b v1alpha1.BlockedSummary) bool { return b.Reason == reason })
	}
	mayWait := blockedBy(v1alpha1.ReasonOutsideWindow) || p.hasHelpers() && blockedBy(v1alpha1.ReasonNoTarget)
	return p.continuous() && !p.running() && p.status.FailedRuns == 0 && mayWait && !blockedBy(v1alpha1.ReasonMoveLimit)
}

// hasHelpers reports whether pods may move only to clear the way. A plan does not list those that it could not use.
func (p *pass) hasHelpers() bool { return ptr.Deref(p.spec.HelperMoves(), 0) > 0 }

// noteOutsideWindow remembers one pod of each workload that a plan left to its window or freeze.
func (p *pass) noteOutsideWindow(blocked []v1alpha1.BlockedPod) {
	names := map[types.NamespacedName]bool{}
	anyPod := false // A plan lists the pod that needs room, and not those in its way.
	for _, b := range blocked {
		switch {
		case b.Reason == v1alpha1.ReasonOutsideWindow && p.goal.Subject == planner.PendingPods,
			b.Reason == v1alpha1.ReasonNoTarget && p.hasHelpers():
			anyPod = true
		case b.Reason == v1alpha1.ReasonOutsideWindow:
			names[types.NamespacedName{Namespace: b.Namespace, Name: b.Pod}] = true
		}
	}
	kept := map[types.UID]*cluster.Pod{}
	guard, err := p.input().Guard()
	if err == nil && (anyPod || len(names) > 0) {
		for _, node := range p.snapshot.Nodes {
			for _, pod := range node.Pods {
				listed := anyPod || names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
				if listed && guard.CheckMarks(pod) != nil {
					kept[pod.ControllerUID()] = pod
				}
			}
		}
	}
	p.note(p.request.Name, func(a *agenda) { a.outsideWindow = kept })
}

// teamRelented reports whether one of those pods may move by now. After a restart they are not known, so it says yes.
func (p *pass) teamRelented() bool {
	if !p.awaitsTeams() {
		return false
	}
	guard, err := p.input().Guard()
	if err != nil {
		return false
	}
	for _, pod := range p.agenda.outsideWindow {
		if guard.CheckMarks(pod) == nil {
			return true
		}
	}
	return p.agenda.checkedAt.IsZero()
}

// untilNextMinute returns the wait for the next moment at which a window can open.
func (p *pass) untilNextMinute() time.Duration {
	return p.Until(p.now.Truncate(time.Minute).Add(time.Minute))
}
