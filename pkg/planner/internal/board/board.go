// Package board is the cluster with the moves planned so far. It keeps the sums and counts that goals
// read up to date as pods move, so that nobody scans pods, and it can take any change back.
//
// Nodes are named by their index in the snapshot. Nothing here knows of goals or protections.
package board

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/podindex"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// Nowhere is the place of a pod that has no node, or is on its way off its node for good.
const Nowhere = -1

// Setup is what a Board starts from.
type Setup struct {
	Snapshot *cluster.Snapshot
	Profiles profile.Profiles
	Now      time.Time
	// Resources are tracked after CPU, memory and pods, even if no pod requests them.
	Resources []corev1.ResourceName
	// Open are the moves under way that are to count.
	Open []*v1alpha1.PodMove
	// Usage is set if any request goes by measured use, and ByUse is true if the one being planned does.
	Usage *load.Readings
	ByUse bool
	// Pending is true if the unschedulable pods may be given places.
	Pending bool
	// Prices has each node's price per hour, which is 0 if it is not known. It may be nil.
	Prices []float64
	// NoShortcuts turns off all that only saves time, here, in the simulator and in the solver.
	NoShortcuts bool
}

// Board is for one goroutine.
type Board struct {
	Snapshot *cluster.Snapshot
	Nodes    []*cluster.Node
	Now      time.Time
	Sim      *simulator.Simulator
	Amounts
	// Flights are the open moves, and those that Start has added.
	Flights []Flight
	// NoShortcuts is that of the Setup.
	NoShortcuts bool

	prices         []float64
	usable, closed []bool
	residents      [][]*cluster.Pod // a list is replaced, never changed
	received       []int
	// changes lists the node of every change so far, those of a rewind too. versions has the clock at
	// each node's last change, and epoch changes with the set of usable nodes.
	changes, versions []int
	epoch             int

	away     map[*cluster.Pod]int // where the pods end that are terminating or have a move
	arrivals []*cluster.Pod       // the replacements of open moves and the Pending pods, which no index knows
	leaving  []*cluster.Pod       // the pods that keep their room for now
	held     map[*cluster.Pod]int // the Pending pods that room is held for
	arriving []*podindex.Class    // the arrivals with affinity terms
	promised map[string]bool      // the namespaces with a pod that has room on a node, but is not on it
	next     map[*cluster.Pod]*cluster.Pod
	undo     []func()

	index *podindex.Index
	pools
	counts
	going
	drained
	claims  map[claim][]*cluster.Pod
	rules   map[cluster.Class]*Rules
	likes   map[string]*likes
	spreads map[*podindex.Class][]Spread
	// unchanged has the classes whose template adds nothing to them.
	unchanged map[cluster.Class]bool
	// asked has the requests of a class's replacements.
	asked map[cluster.Class]fwk.Resource
}

// Flight is a move under way.
type Flight struct {
	Pod      *cluster.Pod
	From, To int
	// Landed is true once the replacement has a node.
	Landed bool
}

// New returns the snapshot as a Board, which lives as long as the context.
func New(ctx context.Context, s Setup) *Board {
	count := len(s.Snapshot.Nodes)
	b := &Board{
		Snapshot: s.Snapshot, Nodes: s.Snapshot.Nodes, Now: s.Now, Sim: simulator.New(ctx, s.Snapshot, s.Profiles),
		Amounts: newAmounts(s), prices: s.Prices, held: map[*cluster.Pod]int{}, promised: map[string]bool{},
		usable: make([]bool, count), closed: make([]bool, count), residents: make([][]*cluster.Pod, count),
		received: make([]int, count), versions: make([]int, count),
		away: map[*cluster.Pod]int{}, next: map[*cluster.Pod]*cluster.Pod{}, unchanged: map[cluster.Class]bool{},
		asked: map[cluster.Class]fwk.Resource{}, spreads: map[*podindex.Class][]Spread{},
		going: newGoing(s.Snapshot.Nodes), drained: newDrained(s.Snapshot.Nodes),
		pools: newPools(s.Snapshot.Nodes), counts: newCounts(count), rules: map[cluster.Class]*Rules{}, likes: map[string]*likes{},
	}
	b.index = b.Sim.PodIndex()
	b.NoShortcuts, b.Sim.NoShortcuts = s.NoShortcuts, s.NoShortcuts
	for i, node := range b.Nodes {
		b.usable[i], b.residents[i] = cluster.Usable(node.Node) && !Serverless(node), node.Pods
		for _, pod := range node.Terminating {
			b.leave(pod, Nowhere)
		}
	}
	for _, pod := range simulator.Nominees(s.Snapshot) {
		node, _ := b.Sim.Index(pod.Status.NominatedNodeName)
		b.take(node, b.row(pod), 1)
		b.promised[pod.Namespace] = true
	}
	for _, move := range s.Open {
		b.follow(move)
	}
	b.queue(s)
	return b
}

// Serverless reports whether a node is virtual, or holds one pod only. Its load says nothing.
func Serverless(node *cluster.Node) bool {
	return node.Labels["type"] == "virtual-kubelet" || node.Labels["eks.amazonaws.com/compute-type"] == "fargate" ||
		cluster.HasTaint(node.Node, "virtual-kubelet.io/provider") || load.Allocatable(node.Info, corev1.ResourcePods) == 1
}

// follow puts an open move on the board: its pod is leaving, and its replacement counts on the target
// until it has a node of its own.
func (b *Board) follow(move *v1alpha1.PodMove) {
	subject, successor := b.Snapshot.SubjectOf(move), b.Snapshot.ReplacementOf(move)
	if subject != nil && b.At(subject) != Nowhere {
		b.Sim.Terminate(subject)
		b.leave(subject, Nowhere)
	}
	flight := Flight{Pod: successor, From: b.IndexOf(move.Status.Subject.Node), To: b.IndexOf(move.Spec.TargetNode)}
	flight.Landed = successor != nil && successor.Spec.NodeName != ""
	if !flight.Landed {
		if flight.To == Nowhere {
			return
		}
		flight.Pod = b.standIn(move, subject, successor)
		b.arrive(flight.Pod)
		b.Sim.Expect(flight.Pod, flight.To)
		b.take(flight.To, b.row(flight.Pod), 1)
		b.relocate(flight.Pod, flight.To, true)
	}
	b.Flights = append(b.Flights, flight)
}

// standIn returns a pod without a node that is as like a move's replacement as can be told.
func (b *Board) standIn(move *v1alpha1.PodMove, subject, successor *cluster.Pod) *cluster.Pod {
	pod := cluster.StandIn(move)
	siblings := b.Snapshot.Workload(move.Status.Subject.Controller.UID).Pods
	switch {
	case successor != nil:
		pod.ObjectMeta, pod.Spec = successor.ObjectMeta, successor.Spec
	case subject != nil:
		pod.ObjectMeta, pod.Spec = subject.ObjectMeta, b.Next(subject).Spec
	case len(siblings) > 0:
		like := siblings[0]
		pod.Labels, pod.Annotations, pod.OwnerReferences = like.Labels, like.Annotations, like.OwnerReferences
		pod.Spec.SchedulerName, pod.Spec.Affinity = like.Spec.SchedulerName, like.Spec.Affinity
	}
	pod.UID, pod.DeletionTimestamp, pod.Spec.NodeName = move.UID, nil, ""
	return cluster.NewPod(pod)
}

// IndexOf returns the named node, or Nowhere.
func (b *Board) IndexOf(name string) int {
	if node, ok := b.Sim.Index(name); ok {
		return node
	}
	return Nowhere
}

// Home returns the node that the snapshot has a pod on, or Nowhere.
func (b *Board) Home(pod *cluster.Pod) int { return b.IndexOf(pod.Spec.NodeName) }

// At returns where a pod ends once every open and planned move is made.
func (b *Board) At(pod *cluster.Pod) int {
	if node, ok := b.away[pod]; ok {
		return node
	}
	return b.Home(pod)
}

// Away reports whether a pod is terminating, or has an open or planned move.
func (b *Board) Away(pod *cluster.Pod) bool {
	_, away := b.away[pod]
	return away
}

// Residents returns the pods that end on a node. The caller must not change the list.
func (b *Board) Residents(node int) []*cluster.Pod { return b.residents[node] }

// Staying returns the residents that are on a node already.
func (b *Board) Staying(node int) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(b.residents[node]), b.Away)
}

// Tenants returns the pods that have yet to leave for a node to be empty.
func (b *Board) Tenants(node int) []*cluster.Pod {
	return slices.DeleteFunc(b.Staying(node), (*cluster.Pod).PartOfNode)
}

// InUse reports whether a node has a resident that is not part of the node.
func (b *Board) InUse(node int) bool {
	return slices.ContainsFunc(b.residents[node], func(pod *cluster.Pod) bool { return !pod.PartOfNode() })
}

// Usable reports whether a node is Ready, schedulable and not going away.
func (b *Board) Usable(node int) bool { return b.usable[node] }

// HourlyRate returns what a node costs per hour, or 0 if that is not known.
func (b *Board) HourlyRate(node int) float64 {
	if b.prices == nil {
		return 0
	}
	return b.prices[node]
}

// Closed reports whether the plan has taken a node out of service.
func (b *Board) Closed(node int) bool { return b.closed[node] }

// Receiving reports whether an open or planned move ends on a node.
func (b *Board) Receiving(node int) bool { return b.received[node] > 0 }

// Clock counts the changes to any node's residents, room or service. It never goes back.
func (b *Board) Clock() int { return len(b.changes) }

// Version returns the clock at a node's last change.
func (b *Board) Version(node int) int { return b.versions[node] }

// ChangedSince returns the node of each change after a time on the clock. The caller must not change the list.
func (b *Board) ChangedSince(clock int) []int { return b.changes[clock:] }

// Epoch changes whenever the set of usable nodes does.
func (b *Board) Epoch() int { return b.epoch }

// Next returns a pod as its replacement would be.
func (b *Board) Next(pod *cluster.Pod) *cluster.Pod {
	key := pod.Class()
	if b.unchanged[key] {
		return pod
	}
	next := b.next[pod]
	if next != nil {
		return next
	}
	// A StatefulSet's partition gives siblings different templates.
	next = replacement.Of(b.Snapshot, pod)
	if next == pod && b.Snapshot.Workload(pod.ControllerUID()).TemplateOf(pod) != nil {
		b.unchanged[key] = true
	} else {
		b.next[pod] = next
	}
	return next
}

// Asks returns the room that a pod's replacement needs. It is asked of most pods, so it makes one
// replacement for each class, not one for each pod.
func (b *Board) Asks(pod *cluster.Pod) []int64 {
	key := pod.Class()
	requests, known := b.asked[key]
	if !known {
		requests = b.Next(pod).Requests
		// Not for a StatefulSet, whose partition gives siblings different templates.
		if pod.Owner() != nil && pod.Owner().Kind != "StatefulSet" {
			b.asked[key] = requests
		}
	}
	return b.rowWith(pod, requests)
}

// Has returns the room that a pod takes where it is.
func (b *Board) Has(pod *cluster.Pod) []int64 {
	if b.Away(pod) {
		return b.Asks(pod)
	}
	return b.row(pod)
}
