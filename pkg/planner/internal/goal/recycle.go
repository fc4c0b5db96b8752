package goal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

var recycleKind = &Kind{
	Name: v1alpha1.GoalRecycle, build: newRecycle, Subject: Pods, Recurs: true,
	Words: Words{
		Aim: recycleAim, Figure: "Pods past a limit", Idle: "No pod in scope is past a limit.",
		UnmetNodes: "Nodes with a pod past a limit", Unmet: "past a limit", Met: "recycled",
	},
}

func recycleAim(s *spec) string {
	var limits []string
	if age := s.Recycle.OlderThanSeconds; age != nil {
		limits = append(limits, fmt.Sprint("older than ", time.Duration(*age)*time.Second))
	}
	if restarts := s.Recycle.Restarts; restarts != nil {
		limits = append(limits, "with "+plural(*restarts, "restart")+" or more")
	}
	return "no pod " + strings.Join(limits, " or ")
}

// recycle moves the pods that are past a limit to any other node, or else replaces them where they stand.
// Its cost is those pods.
type recycle struct{ *Request }

func newRecycle(_ *board.Board, r *Request) (Goal, error) {
	g := recycle{r}
	r.Guard.Broken = g.restartsTooOften
	return g, nil
}

func (g recycle) restartsTooOften(pod *cluster.Pod) bool {
	limits := g.Spec.Recycle
	return limits.Restarts != nil && pod.Restarts(limits.IncludeInitContainers) >= int64(*limits.Restarts)
}

// limit names the limit that a pod is past, or is "".
func (g recycle) limit(b *board.Board, pod *cluster.Pod) string {
	limits, born := g.Spec.Recycle, pod.CreationTimestamp.Time
	switch {
	case !g.Guard.InScope(pod) || b.Home(pod) == board.Nowhere:
	case g.restartsTooOften(pod):
		return "Restarts"
	case limits.OlderThanSeconds != nil && !born.IsZero() && b.Now.Sub(born) > time.Duration(*limits.OlderThanSeconds)*time.Second:
		return "Age"
	}
	return ""
}

func (g recycle) Violations(b *board.Board) (violations []Violation) {
	var due []*cluster.Pod
	for pod := range g.subjects(b) {
		if g.limit(b, pod) != "" {
			due = append(due, pod)
		}
	}
	slices.SortStableFunc(due, func(x, y *cluster.Pod) int { return x.CreationTimestamp.Compare(y.CreationTimestamp.Time) })
	why := func(pod *cluster.Pod, _ int) string {
		if limits := g.Spec.Recycle; g.restartsTooOften(pod) {
			return fmt.Sprintf("%d restarts, and the limit is %d", pod.Restarts(limits.IncludeInitContainers), *limits.Restarts)
		}
		return duration.HumanDuration(b.Now.Sub(pod.CreationTimestamp.Time)) + " old"
	}
	for _, pod := range due {
		violations = append(violations, Violation{
			Shape: Stepwise{}, Node: board.Nowhere, Rule: g.limit(b, pod), Pods: staying(b, pod),
			Cost: func() float64 { return one(!b.Away(pod)) }, Why: why,
		})
	}
	return violations
}

var fresh = protection.Refuse(v1alpha1.ReasonNoBenefit, "it is past neither limit")

func (g recycle) Price(b *board.Board, pod *cluster.Pod) Price {
	// Any other node will do, also for judging where a replacement landed, which is no longer past a limit.
	p, home := Price{Change: nothing, Order: nothing, CacheKey: true}, b.Home(pod)
	if g.limit(b, pod) == "" {
		p.Stay = fresh
		return p
	}
	relief := one(!b.Away(pod))
	p.InPlace = true
	p.Change = func(to int) float64 { return one(to == home) - relief }
	return p
}
