package outage

import (
	"cmp"
	"math"
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// smallPool is the size up to which DefaultPreemption looks at every node.
const smallPool = 100

// preemption is a way to make room on one node.
type preemption struct {
	node int
	// victims has the most important first.
	victims []*cluster.Pod
	// overBudget counts those whose disruption budget does not allow it.
	overBudget int
}

// preempt evicts pods of lower priority as DefaultPreemption would, and returns their node, or nowhere.
func (a *attempt) preempt() int {
	if a.pod.Priority() <= a.lowestPriority || !a.probe.MayPreempt() {
		return nowhere
	}
	var options []preemption
	for i := 0; i < len(a.pool) && len(options) < a.sample; i++ {
		node := a.pool[(a.start()+i)%len(a.pool)]
		// Evictions on one node seldom lift a rule that rejects its whole zone.
		ruledOut := len(a.pool) > smallPool && a.groups[a.groupOf[node]].reason != ""
		if !a.Up(node) || ruledOut {
			continue
		}
		option := a.preemptionOn(node)
		if len(option.victims) > 0 {
			options = append(options, option)
		}
	}
	if len(options) == 0 {
		return nowhere
	}
	best := slices.MinFunc(options, milder)
	for _, victim := range best.victims {
		a.preemptor[victim] = a.pod
		a.evict(victim, best.node)
	}
	a.freed = true
	return best.node
}

func (a *attempt) preemptionOn(node int) preemption {
	var lower []*cluster.Pod
	left := a.nodes[node].room
	for _, pod := range a.nodes[node].residents {
		if pod.Priority() < a.pod.Priority() {
			lower = append(lower, pod)
			left.cpu += pod.Requests.GetMilliCPU()
			left.memory += pod.Requests.GetMemory()
			left.pods++
		}
	}
	if len(lower) == 0 || left.lacks(a.cpu, a.memory) != lacksNothing {
		return preemption{}
	}
	// The pods that a budget protects are the first to be spared, and then the most important.
	slices.SortStableFunc(lower, moreImportant)
	protected, others := a.splitByBudget(lower)
	option := preemption{node: node, victims: a.probe.Victims(node, slices.Concat(protected, others))}
	for _, victim := range option.victims {
		if slices.Contains(protected, victim) {
			option.overBudget++
		}
	}
	slices.SortStableFunc(option.victims, moreImportant)
	return option
}

// splitByBudget tells the pods whose budgets would be overdrawn, if all were evicted in order, from the others.
func (s *State) splitByBudget(pods []*cluster.Pod) (protected, others []*cluster.Pod) {
	spent := map[*policyv1.PodDisruptionBudget]int{}
	for _, pod := range pods {
		overdrawn := false
		for _, budget := range s.Snapshot.Budgets(pod) {
			spent[budget]++
			overdrawn = overdrawn || spent[budget]+s.tallies[s.of[pod]].missing > int(budget.Status.DisruptionsAllowed)
		}
		if overdrawn {
			protected = append(protected, pod)
		} else {
			others = append(others, pod)
		}
	}
	return protected, others
}

func moreImportant(a, b *cluster.Pod) int {
	return cmp.Or(cmp.Compare(b.Priority(), a.Priority()), started(a).Compare(started(b)))
}

// started returns when a pod started. One that has not is the youngest.
func started(pod *cluster.Pod) time.Time {
	if pod.Status.StartTime == nil {
		return time.Unix(math.MaxUint32, 0)
	}
	return pod.Status.StartTime.Time
}

// milder orders nodes as the scheduler does when it picks one to preempt on.
func milder(a, b preemption) int {
	weight := func(p preemption) (sum int64) {
		for _, victim := range p.victims {
			sum += int64(victim.Priority()) - math.MinInt32
		}
		return sum
	}
	return cmp.Or(
		cmp.Compare(a.overBudget, b.overBudget),
		cmp.Compare(a.victims[0].Priority(), b.victims[0].Priority()),
		cmp.Compare(weight(a), weight(b)),
		cmp.Compare(len(a.victims), len(b.victims)),
		started(b.victims[0]).Compare(started(a.victims[0])))
}
