package outage

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// pass is one round through the queue.
type pass struct {
	*State
	*history
	// failed has the classes of which a pod found no node in this round.
	failed map[cluster.Class]failure
	// bound is true once a pod has got a node, and freed once one has lost its node.
	bound, freed bool
}

// failure is why a pod found no node, and when by the clock.
type failure struct {
	why Setback
	at  int
}

// history is what the rounds hand on to each other.
type history struct {
	// excluded counts, for each set of placement rules, the reasons of the nodes that they rule out.
	excluded map[unique.Handle[string]]map[string]int
	// The clock counts bindings. failedAt has it at a pod's last try, and stirredAt at the last binding
	// of a pod that a controller's spread or affinity may count.
	clock     int
	failedAt  map[*cluster.Pod]int
	stirredAt map[types.UID]int
}

// schedule goes through the queue in order of priority, and again for as long as that places a pod:
// one may have waited for another, to be beside it or to even out a spread. freed says whether a
// pod has left since the pods that are in the queue were last tried.
func (s *State) schedule(freed bool) {
	h := &history{excluded: map[unique.Handle[string]]map[string]int{}, failedAt: map[*cluster.Pod]int{}, stirredAt: map[types.UID]int{}}
	for s.sim.Err() == nil {
		p := &pass{State: s, history: h, failed: map[cluster.Class]failure{}}
		pods := s.queue
		s.queue = nil
		slices.SortStableFunc(pods, s.queueOrder)
		for _, pod := range pods {
			hopeless := !freed && !s.sim.NoShortcuts && p.wouldFailAgain(pod)
			if hopeless || !p.place(pod) {
				s.queue = append(s.queue, pod)
			}
		}
		if !p.bound {
			return
		}
		freed = p.freed
	}
}

// wouldFailAgain reports whether a pod has found no node, and no pod has arrived since that could change that.
func (p *pass) wouldFailAgain(pod *cluster.Pod) bool {
	if p.absent[pod].Cause != NotPlaced {
		return false
	}
	if !mayGainByArrivals(pod) {
		return true
	}
	failedAt, tried := p.failedAt[pod]
	indexed := pod.Spec.NodeName != "" && pod.Owner() != nil
	return tried && indexed && p.stirredAt[pod.ControllerUID()] <= failedAt
}

// noteArrival stirs the controllers whose rules may count a pod that has been bound.
func (p *pass) noteArrival(pod *cluster.Pod) {
	p.clock++
	p.bound = true
	if len(p.failedAt) == 0 {
		return
	}
	index := p.sim.PodIndex()
	for _, counting := range slices.Concat(index.Spreading(pod), index.Requiring(pod.Labels)) {
		p.stirredAt[counting.Pods[0].ControllerUID()] = p.clock
	}
}

// mayGainByArrivals reports whether a pod that found no node could find one once others have.
func mayGainByArrivals(pod *cluster.Pod) bool {
	return len(pod.Info.RequiredAffinityTerms) > 0 || slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, cluster.IsHard)
}

// queueOrder is by priority. Among equals, a DaemonSet's pod and one that had a node before the change
// come first, and a StatefulSet's come one after another.
func (s *State) queueOrder(a, b *cluster.Pod) int {
	if order := cmp.Compare(b.Priority(), a.Priority()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(s.rank(a), s.rank(b)), cmp.Compare(Ordinal(a), Ordinal(b)))
}

func (s *State) rank(pod *cluster.Pod) int {
	home, isNew := s.homes[pod.UID]
	switch {
	case pod.PartOfNode():
		return 0
	case home != "":
		return 1
	case !isNew:
		return 2
	}
	return 3
}

// place runs one scheduling cycle, and reports whether it gave the pod a node.
func (p *pass) place(pod *cluster.Pod) bool {
	if before := p.predecessor(pod); before != nil {
		p.giveUp(pod, Setback{AwaitsPredecessor, fmt.Sprintf("the StatefulSet does not make %s until %s runs", pod.Name, before.Name)})
		return false
	}
	last, known := p.failed[pod.Class()]
	if !known {
		p.Work++
		a := p.newAttempt(pod)
		node := a.choose()
		if node == nowhere {
			node = a.preempt()
		}
		if node != nowhere {
			p.bind(pod, node)
			p.noteArrival(pod)
			return true
		}
		last = failure{Setback{NotPlaced, a.explain()}, p.clock}
	}
	if !pod.HasClaim() && !pod.PartOfNode() { // The scheduler tells such pods from their siblings.
		p.failed[pod.Class()] = last
	}
	p.failedAt[pod] = last.at
	p.giveUp(pod, last.why)
	return false
}

// predecessor returns the pod that a StatefulSet waits for before it makes this one, or nil.
func (s *State) predecessor(pod *cluster.Pod) *cluster.Pod {
	w := s.of[pod]
	if w == nil || !w.ordered || pod.Spec.NodeName == "" { // A Pending pod has been made.
		return nil
	}
	for _, other := range w.Pods {
		if other == pod {
			break
		}
		if _, absent := s.absent[other]; absent {
			return other
		}
	}
	return nil
}
