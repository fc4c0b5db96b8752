package whatif

import (
	"cmp"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rebalancer/rebalancer/pkg/outage"
)

// Scenario is how one loss ends.
type Scenario struct {
	// Lost is the name of the loss, and empty if nothing fails.
	Lost       string `json:"lost"`
	NodesLost  int    `json:"nodesLost"`
	NodesAdded int    `json:"nodesAdded"`
	// NodesNeeded is set if a number of copies was looked for, and there is one that leaves no workload short.
	NodesNeeded *int `json:"nodesNeeded,omitempty"`
	// Workloads are those that end short, the worst first.
	Workloads []*Shortfall `json:"workloads"`
	// Recovered are those that lose a pod, or are new, and end whole.
	Recovered []*Recovery `json:"recovered"`
	// AdviceCutShort is true if the limit on work was reached before every edit had been tried.
	AdviceCutShort bool `json:"adviceCutShort,omitempty"`

	loss Loss
	// work is what it takes to play it from the start.
	work int
}

// Severity is how short a workload is.
type Severity string

// The severities, the worst first.
const (
	NoReplica   Severity = "NoReplica"
	UnderBudget Severity = "UnderBudget"
	Reduced     Severity = "Reduced"
)

var severities = []Severity{NoReplica, UnderBudget, Reduced}

// Shortfall is a workload that ends with fewer pods than it wants.
type Shortfall struct {
	outage.Name
	Wanted   int      `json:"wanted"`
	Running  int      `json:"running"`
	Severity Severity `json:"severity"`
	// Budget names a PodDisruptionBudget that asks for more pods than run.
	Budget string `json:"budget,omitempty"`
	// Already is true if the workload has no more pods running today.
	Already bool         `json:"already,omitempty"`
	Cause   outage.Cause `json:"cause"`
	Reason  string       `json:"reason"`
	// Advice has the edits that were tried and helped, each by itself.
	Advice []string `json:"advice,omitempty"`
}

// Recovery is a workload that ends with all its pods.
type Recovery struct {
	outage.Name
	Wanted int `json:"wanted"`
	// Lowest is the fewest that run meanwhile.
	Lowest int `json:"lowest"`
	// Applied is true for a workload of the manifests that no loss touches.
	Applied bool     `json:"applied,omitempty"`
	Advice  []string `json:"advice,omitempty"`
}

// Interrupted reports whether the workload has no replica for a while.
func (r *Recovery) Interrupted() bool { return r.Lowest == 0 && !r.Applied }

func newScenario(loss Loss, end *ending) *Scenario {
	s := &Scenario{
		Lost: loss.Name, NodesLost: len(loss.Nodes), NodesAdded: len(end.world.copies),
		Workloads: []*Shortfall{}, Recovered: []*Recovery{}, loss: loss, work: end.world.cost + end.state.Work,
	}
	for _, o := range end.outcomes {
		if o.Short() {
			s.Workloads = append(s.Workloads, end.shortfall(o))
			continue
		}
		_, fresh := end.world.fresh[o.Pods[0].UID]
		applied := fresh && (len(loss.Nodes) == 0 || o.Lowest == o.Wanted)
		if applied || o.Lowest < o.Wanted {
			s.Recovered = append(s.Recovered, &Recovery{Name: o.Name, Wanted: o.Wanted, Lowest: o.Lowest, Applied: applied})
		}
	}
	slices.SortStableFunc(s.Workloads, func(a, b *Shortfall) int {
		return cmp.Or(
			cmp.Compare(one(a.Already), one(b.Already)),
			cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity)),
			cmp.Compare(a.Running*b.Wanted, b.Running*a.Wanted))
	})
	slices.SortStableFunc(s.Recovered, func(a, b *Recovery) int { return cmp.Compare(one(b.Interrupted()), one(a.Interrupted())) })
	return s
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (e *ending) shortfall(o outage.Outcome) *Shortfall {
	short := &Shortfall{
		Name: o.Name, Wanted: o.Wanted, Running: o.After, Severity: Reduced, Already: o.After >= o.Running,
		Cause: o.Cause, Reason: o.Message, Budget: e.brokenBudget(o.Workload),
	}
	if o.After == 0 {
		short.Severity = NoReplica
	} else if short.Budget != "" {
		short.Severity = UnderBudget
	}
	return short
}

func (w *world) coveredBy(budget *policyv1.PodDisruptionBudget) []*outage.Workload {
	if w.budgets == nil {
		w.budgets = map[*policyv1.PodDisruptionBudget][]*outage.Workload{}
		for _, workload := range w.Workloads {
			for _, b := range w.Snapshot.Budgets(workload.Pods[0]) {
				w.budgets[b] = append(w.budgets[b], workload)
			}
		}
	}
	return w.budgets[budget]
}

// brokenBudget returns the name of a budget of the workload that wants more pods than run, or "".
func (e *ending) brokenBudget(w *outage.Workload) string {
	for _, budget := range e.world.Snapshot.Budgets(w.Pods[0]) {
		wanted, running := 0, 0
		for _, covered := range e.world.coveredBy(budget) {
			wanted += covered.Wanted
			running += e.state.Running(covered)
		}
		if running < required(budget, wanted) {
			return budget.Name
		}
	}
	return ""
}

// required returns how many of its pods a budget wants running. The disruption controller rounds both fields up.
func required(budget *policyv1.PodDisruptionBudget, pods int) int {
	field := cmp.Or(budget.Spec.MaxUnavailable, budget.Spec.MinAvailable)
	count, err := intstr.GetScaledValueFromIntOrPercent(field, pods, true)
	switch {
	case err != nil: // It has neither field.
		return 0
	case budget.Spec.MaxUnavailable != nil:
		return pods - count
	}
	return count
}

// Count returns how many workloads the scenario makes so short. It leaves out those that are short already.
func (s *Scenario) Count(severity Severity) (count int) {
	for _, w := range s.Workloads {
		count += one(w.Severity == severity && !w.Already)
	}
	return count
}

// Missing counts the pods that are wanted and do not run.
func (s *Scenario) Missing() (pods int) {
	for _, w := range s.Workloads {
		pods += w.Wanted - w.Running
	}
	return pods
}

// Interrupted counts the workloads that recover, but have no replica for a while.
func (s *Scenario) Interrupted() (count int) {
	for _, r := range s.Recovered {
		count += one(r.Interrupted())
	}
	return count
}

// WorstFirst returns the scenarios by the harm that they do.
func WorstFirst(scenarios []*Scenario) []*Scenario {
	harm := map[*Scenario][]int{}
	for _, s := range scenarios {
		harm[s] = []int{s.Count(NoReplica), s.Count(UnderBudget), s.Missing(), s.NodesAdded, s.Interrupted()}
	}
	sorted := slices.Clone(scenarios)
	slices.SortStableFunc(sorted, func(a, b *Scenario) int { return slices.Compare(harm[b], harm[a]) })
	return sorted
}
