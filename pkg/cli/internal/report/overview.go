package report

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/policy"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Overview is what report prints.
type Overview struct {
	Nodes    int             `json:"nodes"`
	Pods     int             `json:"pods"`
	Buffer   v1alpha1.Buffer `json:"buffer"`
	Findings []*Finding      `json:"findings"`
	Warnings []string        `json:"warnings"`

	time time.Time
}

// Finding is what one goal makes of the cluster.
type Finding struct {
	Title string        `json:"title"`
	Goal  v1alpha1.Goal `json:"goal,omitempty"`
	// Skipped, if not empty, is why the goal could not be judged.
	Skipped string `json:"skipped,omitempty"`
	// Optional is true for what is not wrong, but could be different.
	Optional bool `json:"optional"`
	// Found counts the nodes, workloads or pods that the goal objects to, and Names lists them.
	Found int      `json:"found"`
	Names []string `json:"names"`
	Option
	// Blocked says why the rest are left.
	Blocked []v1alpha1.BlockedSummary `json:"blocked"`
	Advice  []Advice                  `json:"advice"`

	topic topic
	plan  *Plan
}

// Option is a command, and what it would do.
type Option struct {
	Command       string  `json:"command,omitempty"`
	Moves         int     `json:"moves"`
	Left          int     `json:"left"`
	HourlySavings float64 `json:"hourlySavings,omitempty"`
}

// Advice is a finding's command with more flags, as planned again.
type Advice struct {
	Flags string `json:"flags"`
	// Gain is how many fewer are left than without them, and Cost what else they give up.
	Gain int    `json:"gain"`
	Cost string `json:"cost,omitempty"`
	Text string `json:"text"`
	Option
}

// NewOverview plans for every topic. The input has no request.
func NewOverview(ctx context.Context, in planner.Input, namespaces, warnings []string) (*Overview, error) {
	o := &Overview{Nodes: len(in.Snapshot.Nodes), time: in.Now, Warnings: orEmpty(slices.Clone(warnings))}
	for _, node := range in.Snapshot.Nodes {
		o.Pods += len(node.Pods)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, t := range topicsOf(in) {
		f := &Finding{
			Title: t.title, Skipped: t.skipped, Optional: t.optional, topic: t,
			Names: []string{}, Blocked: []v1alpha1.BlockedSummary{}, Advice: []Advice{},
		}
		if o.Findings = append(o.Findings, f); t.skipped == "" {
			group.Go(func() error { return f.examine(ctx, in, namespaces) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, f := range o.Findings {
		if f.plan == nil || f.Goal != v1alpha1.GoalLoad {
			continue
		}
		o.Buffer = f.plan.Summary.BufferBefore
		for _, warning := range f.plan.Warnings {
			if !slices.Contains(o.Warnings, warning) {
				o.Warnings = append(o.Warnings, warning)
			}
		}
	}
	return o, nil
}

// try plans the finding's flags with some more.
func (f *Finding) try(ctx context.Context, in planner.Input, namespaces []string, more string) (*Plan, *planner.Report, Option, error) {
	words := strings.Fields(f.topic.flags + " " + more)
	request, err := policy.FromFlags(f.topic.base, words)
	if err != nil {
		return nil, nil, Option{}, err
	}
	if in.Request = request; len(namespaces) > 0 {
		request.Spec.Namespaces, words = namespaces, append(words, "-n", strings.Join(namespaces, ","))
	}
	request.UID = "planned"
	made, err := planner.Make(ctx, in)
	if err != nil {
		return nil, nil, Option{}, err
	}
	plan, err := NewPlan(in, &made, nil)
	if err != nil {
		return nil, nil, Option{}, err
	}
	for i, word := range words {
		if strings.Contains(word, "!") {
			words[i] = "'" + word + "'"
		}
	}
	s := plan.Summary
	option := Option{"kubectl rebalance run " + strings.Join(words, " "), len(plan.Moves), s.UnmetAfter, s.HourlySavings}
	if len(made.Before.Breaches) > 0 {
		option.Left = s.MisplacedAfter
	} else if made.Selected != nil { // A node that takes pods instead is no longer unmet, but is still there.
		option.Left = len(made.Selected) - (s.InUseBefore - s.InUseAfter)
	}
	return plan, &made, option, nil
}

func (f *Finding) examine(ctx context.Context, in planner.Input, namespaces []string) error {
	plan, made, option, err := f.try(ctx, in, namespaces, "")
	if err != nil {
		return fmt.Errorf("%s: %w", strings.ToLower(f.Title), err)
	}
	f.plan, f.Option, f.Goal, f.Blocked = plan, option, plan.Policy.Spec.Goal(), orEmpty(planner.Summarize(plan.Blocked))
	f.name(in, made)
	advise := func(r remedy, beyond int) (helps bool) {
		var option Option
		if _, _, option, err = f.try(ctx, in, namespaces, r.flags); err == nil && option.Left < beyond {
			gain := f.Left - option.Left
			text := fmt.Sprintf("%s %s %s, in %s", r.flags, f.topic.verb, terminal.Count(gain, "more "+f.topic.noun), terminal.Count(option.Moves, "move"))
			f.Advice = append(f.Advice, Advice{r.flags, gain, r.cost, text, option})
			return true
		}
		return false
	}
	// What costs nothing is tried one by one and then together. What costs something must beat that.
	var free []string
	best := f.Left
	for _, r := range remedies {
		if r.cost == "" && f.Left > 0 && r.bearsOn(plan) && err == nil {
			if free = append(free, r.flags); advise(r, f.Left) {
				best = min(best, f.Advice[len(f.Advice)-1].Left)
			}
		}
	}
	if len(free) > 1 && best > 0 && err == nil && advise(remedy{flags: strings.Join(free, " ")}, best) {
		best = f.Advice[len(f.Advice)-1].Left
	}
	for _, r := range remedies {
		if r.cost != "" && best > 0 && r.bearsOn(plan) && err == nil {
			r.flags = strings.Join(append(slices.Clip(free), r.flags), " ")
			advise(r, best)
		}
	}
	return err
}

// name lists what the goal objects to, the worst first where there is such an order.
func (f *Finding) name(in planner.Input, made *planner.Report) {
	switch breaches := made.Before.Breaches; {
	case f.Goal == v1alpha1.GoalMakeRoom || f.Goal == v1alpha1.GoalRecycle:
		for _, breach := range breaches {
			f.Names = append(f.Names, breach.Pods[0].Namespace+"/"+breach.Pods[0].Name)
		}
	case len(breaches) > 0:
		broken := rulesBroken(in.Snapshot, breaches)
		for name, rules := range broken {
			f.Names = append(f.Names, fmt.Sprintf("%s/%s (%s)", name.Namespace, name.Name, strings.Join(rules, ", ")))
		}
		slices.Sort(f.Names)
	case made.Selected != nil:
		for _, node := range made.Selected {
			f.Names = append(f.Names, fmt.Sprintf("%s (%s)", made.Before.Nodes[node].Name, f.figure(stateOf(&made.Before, node))))
		}
	default:
		for _, node := range f.plan.Nodes {
			if node.Before.Unmet {
				f.Names = append(f.Names, fmt.Sprintf("%s (%s)", node.Name, f.figure(node.Before)))
			}
		}
	}
	f.Found = len(f.Names)
}

func (f *Finding) figure(s NodeState) string {
	if f.Goal == v1alpha1.GoalPodCounts {
		return terminal.Count(s.inScope, "pod")
	}
	return fmt.Sprint(s.fullest().Resource, " ", s.fullest())
}

// Outcome says what the finding's own command would do.
func (f *Finding) Outcome() string {
	if f.Moves == 0 {
		return "No pod can move as things are."
	}
	text := fmt.Sprintf("A run %s %d, in %s.", f.topic.verb, max(f.Found-f.Left, 0), terminal.Count(f.Moves, "move"))
	if savings := f.plan.Savings(); savings != "" {
		text += " It saves " + savings + "."
	}
	return text
}

// Obstacles names the commonest reasons for which pods stay, or is empty.
func (f *Finding) Obstacles() string {
	var reasons []string
	for _, b := range f.Blocked {
		if b.Reason != v1alpha1.ReasonDaemonSet && b.Reason != v1alpha1.ReasonDrainBlocked {
			reasons = append(reasons, fmt.Sprintf("%s %d", b.Reason, b.Pods))
		}
	}
	return strings.Join(reasons[:min(len(reasons), 4)], ", ")
}

// Best returns the command that does most and gives nothing up, or "" if none moves a pod.
func (f *Finding) Best() string {
	best := f.Option
	for _, a := range f.Advice {
		if a.Cost == "" && a.Left < best.Left {
			best = a.Option
		}
	}
	if best.Moves == 0 {
		return ""
	}
	return best.Command
}
