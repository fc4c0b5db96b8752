// Package simulator answers "where can this pod go?" by running the scheduler's own plugins on a
// snapshot in which pods can be moved about. It contains no filter of its own.
package simulator

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/podindex"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// Simulator is a snapshot with changes on top. Nodes are named by their index in Snapshot.Nodes.
// It is for one goroutine.
type Simulator struct {
	*engine
	nodes    []*framework.NodeInfo
	owned    []bool // nodes[i] is this simulator's copy, not the snapshot's
	moved    map[*corev1.Pod]place
	expected []arrival
	// retainted changes whenever a node's taints do.
	retainted int
	domains   map[domainKey][][]int
	// remains has the terminating copies that pods have left on failed nodes.
	remains map[*corev1.Pod][]place
}

// place is where a pod is, and what stands for it there.
type place struct {
	node int
	info fwk.PodInfo
}

// arrival is a pod that is, or has been, on a node where no index knows of it or of its rules.
type arrival struct {
	node int
	pod  *cluster.Pod
}

// New returns a Simulator of the snapshot as it is. It frees its resources when the context ends.
func New(ctx context.Context, snapshot *cluster.Snapshot, profiles profile.Profiles) *Simulator {
	s := &Simulator{engine: newEngine(ctx, snapshot, profiles), owned: make([]bool, len(snapshot.Nodes)), moved: map[*corev1.Pod]place{}}
	s.domains, s.remains = map[domainKey][][]int{}, map[*corev1.Pod][]place{}
	s.nodes = make([]*framework.NodeInfo, len(snapshot.Nodes))
	for i, node := range snapshot.Nodes {
		s.nodes[i] = node.Info
	}
	for _, pod := range Nominees(snapshot) {
		s.Expect(pod, s.indexOf[pod.Status.NominatedNodeName])
	}
	return s
}

// Nominees returns the pods that a scheduler has promised room on a node. It leaves out those that
// stand for an open move, whose room counts as the move's, and those that we hold room for.
func Nominees(snapshot *cluster.Snapshot) (nominees []*cluster.Pod) {
	holds := room.Held(snapshot)
	for _, pod := range snapshot.Pending {
		if pod.DeletionTimestamp != nil || snapshot.Node(pod.Status.NominatedNodeName) == nil || slices.Contains(snapshot.Placeholders, pod) {
			continue
		}
		if !slices.ContainsFunc(snapshot.OpenMoves, func(m *v1alpha1.PodMove) bool { return snapshot.ReplacementOf(m) == pod }) &&
			!slices.ContainsFunc(holds, func(h room.Hold) bool { return h.Pod == pod }) {
			nominees = append(nominees, pod)
		}
	}
	return nominees
}

// Index returns the index of the named node, and whether there is one.
func (s *Simulator) Index(name string) (int, bool) {
	i, ok := s.indexOf[name]
	return i, ok
}

// PodIndex returns the index of the snapshot's pods, which is too costly to build twice.
func (s *Simulator) PodIndex() *podindex.Index { return s.pods }

// nowhere is the place of a Pending pod.
const nowhere = -1

// Where returns the node that a pod of the snapshot is on now, or -1 if it has none.
func (s *Simulator) Where(pod *cluster.Pod) int { return s.placeOf(pod).node }

func (s *Simulator) placeOf(pod *cluster.Pod) place {
	if p, ok := s.moved[pod.Pod]; ok {
		return p
	}
	if pod.Spec.NodeName == "" {
		return place{node: nowhere}
	}
	return place{s.indexOf[pod.Spec.NodeName], pod.Info}
}

func (s *Simulator) edit(node int) *framework.NodeInfo {
	if !s.owned[node] {
		s.nodes[node], s.owned[node] = s.nodes[node].SnapshotConcrete(), true
	}
	return s.nodes[node]
}

// Move puts a pod's replacement on another node, or the pod back on its own, without asking whether it fits.
// A Pending pod goes itself, and back to -1.
func (s *Simulator) Move(pod *cluster.Pod, to int) {
	if from := s.Where(pod); from != nowhere {
		s.remove(s.edit(from), pod)
	}
	info := pod.Info
	switch {
	case to == nowhere:
	case s.snapshot.Nodes[to].Name == pod.Spec.NodeName:
		s.edit(to).AddPodInfo(info)
	default:
		next := replacement.Of(s.snapshot, pod)
		info = next.Info
		s.edit(to).AddPodInfo(info)
		known := func(a arrival) bool { return a.node == to && a.pod.UID == pod.UID }
		if (next.Spec.Affinity != pod.Spec.Affinity || pod.Spec.NodeName == "") && !slices.ContainsFunc(s.expected, known) {
			s.expected = append(s.expected, arrival{to, next})
		}
	}
	s.moved[pod.Pod] = place{to, info}
}

// Remove takes a pod that is not going to be moved off its node, and returns a function that puts it back.
func (s *Simulator) Remove(pod *cluster.Pod) (restore func()) {
	node := s.Where(pod)
	held := s.remove(s.edit(node), pod)
	return func() { s.edit(node).AddPodInfo(held) }
}

func (s *Simulator) remove(node *framework.NodeInfo, pod *cluster.Pod) fwk.PodInfo {
	held := s.placeOf(pod).info                          // It may be the pod's replacement, which can have other rules.
	_ = node.RemovePod(klog.Background(), held.GetPod()) // It fails only if the pod is not there, and Where says it is.
	if len(schedutil.GetHostPorts(pod.Pod)) == 0 {
		return held
	}
	// RemovePod frees the pod's ports even if another pod on the node, such as an expected one, has them too.
	for _, other := range node.Pods {
		for _, port := range schedutil.GetHostPorts(other.GetPod()) {
			node.UsedPorts.Add(port.HostIP, string(port.Protocol), port.HostPort)
		}
	}
	return held
}

// Terminate has a pod keep its room, but no longer count towards a topology spread. It cannot be moved afterwards.
func (s *Simulator) Terminate(pod *cluster.Pod) {
	node, going, info := s.Where(pod), *pod.Pod, *pod.Info
	going.DeletionTimestamp, info.Pod = &metav1.Time{}, &going
	s.remove(s.edit(node), pod)
	s.edit(node).AddPodInfo(&info)
	s.moved[pod.Pod] = place{node, &info}
}

// Expect adds to a node the replacement of a pod, while the pod itself stays where it is.
func (s *Simulator) Expect(pod *cluster.Pod, on int) {
	s.edit(on).AddPod(replacementOf(pod.Pod))
	s.expected = append(s.expected, arrival{on, pod})
}

// replacementOf returns the pod as its controller would make it again: without node or status.
func replacementOf(pod *corev1.Pod) *corev1.Pod {
	fresh := &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	fresh.UID += "/replacement"
	fresh.DeletionTimestamp, fresh.Spec.NodeName = nil, ""
	fresh.Spec.Volumes = withPlainClaims(pod)
	return fresh
}

// SetTaint adds a taint to a node, or takes it off again.
func (s *Simulator) SetTaint(node int, taint corev1.Taint, present bool) {
	changed := *s.nodes[node].Node()
	if cluster.HasTaint(&changed, taint.Key) == present {
		return
	}
	changed.Spec.Taints = slices.DeleteFunc(slices.Clone(changed.Spec.Taints), func(t corev1.Taint) bool { return t.Key == taint.Key })
	if present {
		changed.Spec.Taints = append(changed.Spec.Taints, taint)
	}
	s.edit(node).SetNode(&changed)
	s.noteTaintChange()
}

// noteTaintChange takes a number that no fork has had, since they share their domains.
func (s *Simulator) noteTaintChange() {
	s.taintChanges++
	s.retainted = s.taintChanges
}
