package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

const howToOptIn = "To move pods without editing their workloads, use --all-pods (podScope: All). To opt in only some, label them " + v1alpha1.OptInLabel + "=true."

const howToGetReadings = "Readings come from metrics.k8s.io and last three minutes; " +
	"kubectl rebalance snapshot saves them with their time."

// notice is what must be said before all else, because no goal can move a pod.
func (p *Plan) notice() string {
	spec := p.Policy.Spec
	switch {
	case p.Summary.PodsInScope > 0:
		return ""
	case spec.PodScope == v1alpha1.ScopeAll:
		return "No pod is in scope, so nothing can move."
	case narrowed(spec):
		return "No pod of those selected has opted in, so nothing can move. Add --all-pods to see what could."
	}
	return "No pod has opted in, so nothing can move. Add --all-pods to see what could."
}

// narrowed reports whether a request leaves out some namespaces or pods, whether or not they have opted in.
func narrowed(spec *v1alpha1.RebalanceRequestSpec) bool {
	return len(spec.Namespaces)+len(spec.ExcludeNamespaces) > 0 || spec.Selector.Phrase("")+spec.NamespaceSelector.Phrase("") != ""
}

func (p *Plan) advise() (advice []string) {
	spec := p.Policy.Spec
	if p.Summary.PodsInScope == 0 {
		if spec.PodScope == v1alpha1.ScopeAll {
			return []string{"Check --namespace, --selector and, if the pods name a scheduler of your own, --scheduler-config."}
		}
		return []string{howToOptIn}
	}
	if p.Summary.UnmetBefore+p.Summary.MisplacedBefore == 0 && len(p.Nodes) == 0 {
		return []string{p.whyNothingToDo()}
	}
	for _, blocked := range planner.Summarize(p.Blocked) {
		remedy := remedyFor(blocked.Reason, spec)
		switch {
		case blocked.Reason == v1alpha1.ReasonNoTarget && p.made.KeptByOrder > 0:
			byOrder := fmt.Sprintf("the order keeps %s, whose second copy no node can take. Leave out --start-first (order: EvictFirst)",
				terminal.Count(p.made.KeptByOrder, "pod"))
			if int(blocked.Pods) > p.made.KeptByOrder {
				remedy = byOrder + "; for the rest, " + remedy
			} else {
				remedy = byOrder + "."
			}
		case blocked.Reason == v1alpha1.ReasonNoTarget && p.made.HelpersWouldMend > 0:
			remedy = fmt.Sprintf("the room is there, but other pods are in the way. Add --max-helper-moves 2, which helps in at least %s.",
				terminal.Count(p.made.HelpersWouldMend, "case"))
		case blocked.Reason == v1alpha1.ReasonNoTarget && p.Policy.kind.HasLine:
			remedy = cmp.Or(p.lineUnderMean(), remedy)
		case blocked.Reason == v1alpha1.ReasonLocalStorage:
			remedy = cmp.Or(scratchRemedy(p.in, p.Blocked), remedy)
		}
		if remedy != "" {
			advice = append(advice, fmt.Sprintf("%s: %s", blocked.Reason, remedy))
		}
	}
	if len(advice) == 0 && p.Summary.UnmetAfter > 0 {
		return []string{"No flag lifts what keeps these pods in place; explain node/NAME tells more."}
	}
	return advice
}

func (p *Plan) whyNothingToDo() string {
	if p.Policy.Spec.ByUsage() && slices.ContainsFunc(p.before, func(s NodeState) bool { return s.Load[0].Unknown }) {
		return "No node with a fresh reading is above the line. " + howToGetReadings
	}
	fullest := slices.MinFunc(p.before, worstFirst).fullest()
	return strings.ReplaceAll(p.Policy.kind.Idle, "{fullest}", fmt.Sprint(fullest.Resource, " ", fullest))
}

// lineUnderMean returns advice if the cluster as a whole is over the line.
func (p *Plan) lineUnderMean() string {
	buffer, high := p.Summary.BufferBefore, p.Policy.Spec.Load.High
	for _, mean := range []struct {
		resource string
		percent  int32
	}{{"cpu", 100 - buffer.CPU}, {"memory", 100 - buffer.Memory}} {
		if line, ok := high[mean.resource]; ok && int32(line) < mean.percent {
			return fmt.Sprintf("the cluster as a whole is at %s %d%%, above the line of %d%%. Raise --high, leave it out for a line above the mean, or add nodes.",
				mean.resource, mean.percent, line)
		}
	}
	return ""
}

// scratchRemedy offers the narrower consent, if it would lift LocalStorage for any of the pods.
func scratchRemedy(in planner.Input, blocked []v1alpha1.BlockedPod) string {
	spec := in.Request.Spec.WithDefaults()
	spec.Protection.Allow = append(spec.Protection.Allow, v1alpha1.ReasonScratchSpace)
	guard, err := protection.NewGuard(in.Snapshot, in.Profiles, spec, v1alpha1.RunReference{}, in.Now)
	if err != nil {
		return ""
	}
	scratch := 0
	for _, b := range blocked {
		pod := in.Snapshot.Pod(b.Namespace, b.Pod)
		if b.Reason == v1alpha1.ReasonLocalStorage && pod != nil && ptr.Deref(guard.Check(pod), protection.Refusal{}).Reason != b.Reason {
			scratch++
		}
	}
	if scratch == 0 {
		return ""
	}
	return fmt.Sprintf("add --allow ScratchSpace for the %s with only temporary folders such as /tmp, or --allow LocalStorage for all.",
		terminal.Count(scratch, "pod"))
}

// remedyFor returns what the user can do about a reason, if anything.
func remedyFor(reason v1alpha1.Reason, spec *v1alpha1.RebalanceRequestSpec) string {
	if remedy, own := planner.GoalOf(spec).Remedies[reason]; own {
		return remedy
	}
	switch reason {
	case v1alpha1.ReasonOutOfScope:
		switch {
		case spec.PodScope == v1alpha1.ScopeAll:
			return "widen --namespace or --selector, or give --scheduler-config if the pods name a profile of your own."
		case narrowed(spec):
			return "widen --namespace or --selector or, for pods that have not opted in, add --all-pods."
		}
		return "add --all-pods, or opt more workloads in."
	case v1alpha1.ReasonSystemPod, v1alpha1.ReasonJob, v1alpha1.ReasonUnknownController, v1alpha1.ReasonLocalStorage:
		return fmt.Sprintf("if evicting such pods is acceptable, add --allow %s.", reason)
	case v1alpha1.ReasonSingleReplica:
		if spec.Order != v1alpha1.OrderStartFirst {
			return "add --start-first, which moves a Deployment's only replica with no downtime, or --allow SingleReplica."
		}
		return "if evicting such pods is acceptable, add --allow SingleReplica."
	case v1alpha1.ReasonSpread:
		return "add room in the zones that need it or, if less spread is acceptable, --allow Spread."
	case v1alpha1.ReasonConflict:
		return "change or suspend the request named, which has the same or a higher rank; a NodePool needs consolidationPolicy: WhenEmpty."
	case v1alpha1.ReasonResourceQuota:
		return "raise the namespace's quota."
	case v1alpha1.ReasonSharedVolume:
		return "only a drain moves such pods, all at once, and only if their budget allows that."
	case v1alpha1.ReasonDisruptionBudget:
		return "a run waits for budgets and then moves more, unless a budget never allows a disruption."
	case v1alpha1.ReasonWorkloadUnsettled:
		return "wait for the workload to be Ready and rolled out; for pods that are only young, lower --min-pod-age."
	case v1alpha1.ReasonStaleRevision:
		return "finish the update by deleting the old pods yourself, or revert the StatefulSet's template."
	case v1alpha1.ReasonOutsideWindow:
		return "no flag lifts it. Wait for the window or the end of the freeze; a value that cannot be read keeps the pods until the team corrects it."
	case v1alpha1.ReasonCooldown:
		return "wait, or lower --cooldown."
	case v1alpha1.ReasonBackoff:
		return "wait; kubectl get podmoves -A -o wide tells why the last move failed."
	case v1alpha1.ReasonNoReading:
		return "wait for metrics.k8s.io to report these pods; a dump needs their PodMetrics."
	case v1alpha1.ReasonMoveLimit:
		return "raise --max-moves, or the request's limits."
	case v1alpha1.ReasonNodeWaiting:
		return "a run waits until then."
	case v1alpha1.ReasonUnsteerable:
		return "use --steering Any, or give these pods schedulerName: rebalance-scheduler."
	case v1alpha1.ReasonClusterBuffer:
		return "add nodes first, or ask for less with --min-buffer or --survive."
	case v1alpha1.ReasonNoTarget:
		return "add nodes that the pods can use."
	}
	return ""
}
