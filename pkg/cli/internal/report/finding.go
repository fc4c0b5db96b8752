package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Topic is one thing that an Overview looks at.
type Topic struct {
	Title string        `json:"title"`
	Goal  v1alpha1.Goal `json:"goal,omitempty"`
	// Skipped, if not empty, is why the goal could not be judged.
	Skipped string `json:"skipped,omitempty"`
	// Optional is true for what is not wrong, but costs money.
	Optional bool `json:"optional"`
	// Noun and Tail go round the number found in the summary, as in "3 hot nodes, by requests".
	Noun, Tail string `json:"-"`
}

// Finding is what one goal, planned by itself, makes of the cluster.
type Finding struct {
	Topic
	// Found counts the nodes, workloads or pods that the goal objects to, and Names lists them.
	// A goal that saves money objects only to the nodes that some option empties.
	Found int      `json:"found"`
	Names []string `json:"names"`
	Option
	// Blocked says why the rest are left.
	Blocked []v1alpha1.BlockedSummary `json:"blocked"`
	Advice  []Advice                  `json:"advice"`
	// Recommended is the option that does most and gives nothing up, if its request is in the recommended set.
	Recommended *Option `json:"recommended,omitempty"`
	// Request names the request, in force or recommended, that sees to it.
	Request string `json:"request,omitempty"`
	// LeftOut, if not empty, is why it is better left as it is.
	LeftOut string `json:"leftOut,omitempty"`

	best Option
}

// Option is a command, and what it would do.
type Option struct {
	Command       string  `json:"command,omitempty"`
	Moves         int     `json:"moves"`
	Left          int     `json:"left"`
	HourlySavings float64 `json:"hourlySavings,omitempty"`

	plan *Plan
}

// Advice is a finding's command with other flags, as planned again.
type Advice struct {
	Flags string `json:"flags"`
	// Gain is how many more it mends, and Cost what it gives up for that.
	Gain int    `json:"gain"`
	Cost string `json:"cost,omitempty"`
	Text string `json:"text"`
	Option
}

// Attempt is one plan of a topic. Flags is how its command differs from the first, and Cost what that gives up.
type Attempt struct {
	Plan                 *Plan
	Command, Flags, Cost string
}

// NewFinding returns a finding that has found nothing.
func NewFinding(t Topic) *Finding {
	return &Finding{Topic: t, Names: []string{}, Blocked: []v1alpha1.BlockedSummary{}, Advice: []Advice{}}
}

// Record takes in the topic's plain plan, the best one that gives nothing up, and the others that mend more.
func (f *Finding) Record(plain, best Attempt, better []Attempt) {
	f.Goal, f.Blocked = plain.Plan.Policy.Spec.Goal(), orEmpty(planner.Summarize(best.Plan.Blocked))
	f.Names = plain.Plan.culprits()
	if f.Optional {
		widest := slices.MaxFunc(append([]Attempt{plain}, better...), func(a, b Attempt) int { return a.Plan.Mended() - b.Plan.Mended() })
		f.Names = widest.Plan.emptiedNodes()
	}
	f.Found = len(f.Names)
	f.Option, f.best = f.optionOf(plain), f.optionOf(best)
	for _, a := range better {
		gain := a.Plan.Mended() - plain.Plan.Mended()
		f.Advice = append(f.Advice, Advice{a.Flags, gain, a.Cost, a.Flags + " " + a.Plan.effect(), f.optionOf(a)})
	}
}

// effect says what the plan does, such as "relieves 4 nodes, in 9 moves".
func (p *Plan) effect() string {
	return effectOf(p.Policy.kind, p.Mended()) + ", in " + terminal.Count(len(p.Moves), "move")
}

func (f *Finding) optionOf(a Attempt) Option {
	return Option{a.Command, len(a.Plan.Moves), max(f.Found-a.Plan.Mended(), 0), a.Plan.Summary.HourlySavings, a.Plan}
}

// Recommend notes that a new request of this name is in the recommended set.
func (f *Finding) Recommend(request string) {
	f.Request = request
	if f.best.Moves > 0 {
		f.Recommended = &f.best
	}
}

// Mended counts the nodes, workloads or pods that the goal objects to before the plan, and not after it.
func (p *Plan) Mended() int {
	switch s := p.Summary; {
	case len(p.made.Before.Breaches) > 0:
		return max(s.MisplacedBefore-s.MisplacedAfter, 0)
	case p.Policy.kind.ClosesNodes: // A node that takes pods instead is no longer unmet, but is still there.
		return len(p.emptiedNodes())
	default:
		return max(s.UnmetBefore-s.UnmetAfter, 0)
	}
}

// NeedsHelpers reports whether helper moves would let the plan do more.
func (p *Plan) NeedsHelpers() bool { return p.made.HelpersWouldMend > 0 }

// NeedsEvictFirst reports whether some pod has a target only if it is evicted before its replacement starts.
func (p *Plan) NeedsEvictFirst() bool { return p.made.KeptByOrder > 0 }

// effectOf says what a goal does for so many of its subjects, such as "relieves 4 nodes".
func effectOf(kind *planner.Goal, mended int) string {
	verb, noun := "evens out", "node"
	switch {
	case kind.Subject == planner.Workloads:
		verb, noun = "mends", "workload"
	case kind.Subject == planner.PendingPods:
		verb, noun = "makes room for", "pod"
	case kind.Subject == planner.Pods:
		verb, noun = "replaces", "pod"
	case kind.Empties:
		verb = "empties"
	case kind.HasLine:
		verb = "relieves"
	}
	return verb + " " + terminal.Count(mended, noun)
}

// culprits lists what the goal objects to, the worst first where there is such an order.
func (p *Plan) culprits() []string {
	names, breaches := []string{}, p.made.Before.Breaches
	switch {
	case p.Policy.kind.Subject == planner.Pods, p.Policy.kind.Subject == planner.PendingPods:
		for _, breach := range breaches {
			names = append(names, breach.Pods[0].Namespace+"/"+breach.Pods[0].Name)
		}
	case len(breaches) > 0:
		for name, rules := range rulesBroken(p.in.Snapshot, breaches) {
			names = append(names, fmt.Sprintf("%s/%s (%s)", name.Namespace, name.Name, strings.Join(rules, ", ")))
		}
		slices.Sort(names)
	default:
		for _, node := range p.Nodes {
			if node.Before.Unmet {
				names = append(names, node.withLoad())
			}
		}
	}
	return names
}

// emptiedNodes lists the nodes that are in use before the plan, and not after it.
func (p *Plan) emptiedNodes() []string {
	names := []string{}
	for i := range p.changes {
		if p.made.Before.Nodes[i].InUse && !p.made.After.Nodes[i].InUse {
			names = append(names, p.changes[i].withLoad())
		}
	}
	return names
}

func (c *NodeChange) withLoad() string {
	return fmt.Sprintf("%s (%s %s)", c.Name, c.Before.fullest().Resource, c.Before.fullest())
}

// Outcome says what the goal could do by itself, and which request sees to that.
func (f *Finding) Outcome() string {
	text := "No pod can move as things are."
	if f.best.Moves > 0 {
		text = fmt.Sprintf("By itself, a run %s, in %s.", effectOf(f.best.plan.Policy.kind, f.best.plan.Mended()), terminal.Count(f.best.Moves, "move"))
	}
	if f.Request != "" {
		text += " Its request is " + f.Request + "."
	}
	return text
}

// Obstacles names the commonest reasons for which pods stay, if any is left.
func (f *Finding) Obstacles() string {
	var reasons []string
	for _, b := range f.Blocked {
		if f.best.Left > 0 && b.Reason != v1alpha1.ReasonDaemonSet && b.Reason != v1alpha1.ReasonDrainBlocked {
			reasons = append(reasons, fmt.Sprintf("%s %d", b.Reason, b.Pods))
		}
	}
	return strings.Join(reasons[:min(len(reasons), 4)], ", ")
}

// Conflict gives an example of a pod that stays because another request or an autoscaler would undo its move, or is empty.
func (f *Finding) Conflict() string {
	for _, b := range f.Blocked {
		if b.Reason == v1alpha1.ReasonConflict {
			return b.Example
		}
	}
	return ""
}

// Trades words the advice that gives something up, which is the user's to decide.
func (f *Finding) Trades() (sentences []string) {
	for _, a := range f.Advice {
		if a.Cost != "" {
			sentences = append(sentences, fmt.Sprintf("With %s it %s, but %s.", a.Flags, a.plan.effect(), a.Cost))
		}
	}
	return sentences
}

// Examples returns the first names, and says how many more there are.
func (f *Finding) Examples() string { return terminal.Some(f.Names, 12) }
