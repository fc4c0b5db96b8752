// Package outage plays out what a cluster does by itself when nodes fail or are deleted: which pods their
// controllers replace, and where the scheduler puts the replacements, in order of priority and with
// preemption. Nobody steers. Every placement is judged by the simulator, on a fork of it.
//
// Nodes are named by their index in the snapshot.
package outage

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

const nowhere = -1

type nodeStatus uint8

const (
	up nodeStatus = iota
	lost
	removed
)

// nodeState is replaced, never changed, so that States can share it.
type nodeState struct {
	status    nodeStatus
	room      room
	residents []*cluster.Pod
}

// State is a cluster at rest: every pod that can get a node has one. It is for one goroutine.
type State struct {
	*Census
	// Work measures the time that the step from the last State took, in pods placed without scoring.
	Work int

	sim   *simulator.Simulator
	nodes []*nodeState
	homes map[types.UID]string

	// absent has the pods that do not run, and queue those of them that the scheduler knows of.
	absent    map[*cluster.Pod]Setback
	queue     []*cluster.Pod
	preemptor map[*cluster.Pod]*cluster.Pod
	tallies   map[*Workload]tally

	cursor int // where the next search for a node starts
}

// tally counts the absent pods of a workload.
type tally struct {
	missing, mostMissing int
}

// Changes are what is done to a cluster on purpose.
type Changes struct {
	// Removed nodes are deleted, and their pods with them.
	Removed []int
	// New has the pods on those nodes that are only now being created. A pod that no node has is in no
	// index, and would be slow to place. Each may name a node to try first; a DaemonSet's tries no other.
	New map[types.UID]string
}

// Settle makes the changes, and lets time pass: terminating pods end, the nodes that are not Ready are
// given up, and Pending pods are placed. The simulator is left as it is.
func Settle(census *Census, sim *simulator.Simulator, changes Changes) *State {
	nodes := census.Snapshot.Nodes
	s := &State{
		Census: census, sim: sim.Fork(), nodes: make([]*nodeState, len(nodes)), homes: changes.New,
		absent: map[*cluster.Pod]Setback{}, preemptor: map[*cluster.Pod]*cluster.Pod{}, tallies: map[*Workload]tally{},
	}
	s.sim.DropNominations()
	block := make([]nodeState, len(nodes)) // Searches read them in order.
	for i, residents := range sim.Residents() {
		block[i] = nodeState{up, roomOf(s.sim.Info(i)), residents}
		s.nodes[i] = &block[i]
	}
	for _, w := range census.Workloads {
		if len(w.Pods) < w.Wanted {
			s.tallies[w] = tally{}
		}
	}
	for _, node := range changes.Removed {
		s.remove(node)
	}
	for i, node := range nodes {
		if Down(node.Node) {
			s.fail(i, downTaint(node.Node))
		}
		for _, pod := range node.Terminating {
			if s.nodes[i].status == up && s.sim.Where(pod) == i {
				s.evict(pod, i)
			}
		}
	}
	for _, pod := range census.Snapshot.Pending {
		if s.sim.Where(pod) == nowhere && s.of[pod] != nil {
			s.enqueue(pod)
		}
	}
	s.schedule(true)
	return s
}

// Lose returns the state after some nodes have failed, and leaves this one as it is.
func (s *State) Lose(nodes []int) *State {
	next := s.fork()
	for w, t := range next.tallies {
		next.tallies[w] = tally{missing: t.missing, mostMissing: t.missing}
	}
	for _, node := range nodes {
		next.fail(node, corev1.TaintNodeUnreachable)
	}
	next.schedule(false)
	return next
}

// Fence returns the state after the lost nodes have been tainted out of service, which has their
// terminating pods deleted.
func (s *State) Fence() *State {
	next := s.fork()
	for node, n := range s.nodes {
		if n.status == lost {
			next.sim.Purge(node)
		}
	}
	for _, o := range s.Outcomes() {
		for _, pod := range o.Pods {
			if s.absent[pod].Cause == AwaitsDeletion {
				next.replace(pod)
			}
		}
	}
	next.schedule(true)
	return next
}

func (s *State) fork() *State {
	return &State{
		Census: s.Census, sim: s.sim.Fork(), nodes: slices.Clone(s.nodes), homes: s.homes, queue: slices.Clone(s.queue),
		absent: maps.Clone(s.absent), preemptor: maps.Clone(s.preemptor), tallies: maps.Clone(s.tallies),
	}
}

// Up reports whether a node has been neither lost nor removed.
func (s *State) Up(node int) bool { return s.nodes[node].status == up }

// InUse reports whether a node has a pod of any workload.
func (s *State) InUse(node int) bool {
	return slices.ContainsFunc(s.nodes[node].residents, func(pod *cluster.Pod) bool { return s.of[pod] != nil })
}

// Pool returns the nodes that a pod could use, however full they are, and whether or not they are up.
func (s *State) Pool(pod *cluster.Pod) []int { return s.sim.Pool(pod) }

func (s *State) remove(node int) {
	if s.nodes[node].status == removed {
		return
	}
	pods := s.nodes[node].residents
	s.nodes[node] = &nodeState{status: removed}
	s.sim.Delete(node, pods)
	for _, pod := range pods {
		if _, isNew := s.homes[pod.UID]; isNew {
			s.enqueue(pod)
		} else {
			s.replace(pod)
		}
	}
}

// fail does what the node controller does: it taints the node, and deletes the pods that do not tolerate that.
func (s *State) fail(node int, taintKey string) {
	if s.nodes[node].status != up {
		return
	}
	var evicted []*cluster.Pod
	for _, pod := range s.nodes[node].residents {
		stays := pod.DeletionTimestamp == nil && toleratesForEver(pod, taintKey)
		if !stays {
			evicted = append(evicted, pod)
		}
		switch {
		case stays && pod.Owner() != nil:
			s.giveUp(pod, Setback{Tolerates, "its pod tolerates " + taintKey + " for ever, so it is never replaced"})
		case stateful(pod):
			s.giveUp(pod, Setback{AwaitsDeletion, "a StatefulSet replaces no pod while the old one is terminating on a lost node"})
		default:
			s.replace(pod)
		}
	}
	s.nodes[node] = &nodeState{status: lost}
	s.sim.Fail(node, taintKey, evicted)
}

// toleratesForEver follows the taint eviction controller, which goes by the first toleration that matches.
func toleratesForEver(pod *cluster.Pod, taintKey string) bool {
	taint := corev1.Taint{Key: taintKey, Effect: corev1.TaintEffectNoExecute}
	tolerated, by := v1helper.GetMatchingTolerations(klog.Background(), []corev1.Taint{taint}, pod.Spec.Tolerations)
	return tolerated && by[0].TolerationSeconds == nil
}

// evict takes a pod off a node that is up.
func (s *State) evict(pod *cluster.Pod, node int) {
	s.sim.Move(pod, nowhere)
	residents := slices.DeleteFunc(slices.Clone(s.nodes[node].residents), func(other *cluster.Pod) bool { return other == pod })
	s.nodes[node] = &nodeState{up, roomOf(s.sim.Info(node)), residents}
	s.replace(pod)
}

// replace does what the controller of a pod that has lost its node does.
func (s *State) replace(pod *cluster.Pod) {
	switch {
	case s.of[pod] == nil:
	case pod.Owner() == nil:
		s.giveUp(pod, Setback{NoController, "it has no controller to replace it"})
	case s.Snapshot.Workload(pod.ControllerUID()).PinsNode:
		s.giveUp(pod, Setback{PinnedToNode, "its template names the node"})
	default:
		s.enqueue(pod)
	}
}

func (s *State) enqueue(pod *cluster.Pod) {
	s.giveUp(pod, Setback{})
	s.queue = append(s.queue, pod)
}

// giveUp records that a pod does not run, and why.
func (s *State) giveUp(pod *cluster.Pod, why Setback) {
	w := s.of[pod]
	if w == nil {
		return
	}
	if _, known := s.absent[pod]; !known {
		t := s.tallies[w]
		t.missing++
		t.mostMissing = max(t.mostMissing, t.missing)
		s.tallies[w] = t
	}
	s.absent[pod] = why
}

// bind starts a pod on a node.
func (s *State) bind(pod *cluster.Pod, node int) {
	s.sim.Move(pod, node)
	s.nodes[node] = &nodeState{up, roomOf(s.sim.Info(node)), append(slices.Clip(s.nodes[node].residents), pod)}
	delete(s.preemptor, pod)
	if w := s.of[pod]; w != nil {
		delete(s.absent, pod)
		t := s.tallies[w]
		t.missing--
		s.tallies[w] = t
	}
}
