package goal

import (
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Request is a RebalanceRequest, made ready for one board.
type Request struct {
	Goal
	Kind *Kind
	// Rank is 0 for the highest goal.
	Rank int
	// Spec has its defaults.
	Spec  *v1alpha1.RebalanceRequestSpec
	Run   v1alpha1.RunReference
	Guard *protection.Guard
	// Member is true for the nodes that may give and take pods.
	Member []bool
	// Unread lists the nodes that would be members if they had a fresh reading.
	Unread []int
	// HelperMoves is how many moves in a command may only clear the way.
	HelperMoves int

	// onRelease is true if it takes the nodes that drains have tainted to be in service.
	onRelease bool

	listed   []Violation
	listedAt [3]int
}

// NewRequest prepares a run of a request. A spec with no run stands for a move written by hand.
func NewRequest(b *board.Board, profiles profile.Profiles, spec *spec, run *v1alpha1.RunReference) (*Request, error) {
	return newRequest(b, profiles, spec, run, false)
}

// Rival prepares another request that is in force, to price this one's moves. An emptied node comes back
// if nothing removes it, and the rival would then undo what it minds. So the rival of a drain judges the
// cluster with such nodes in service.
func (r *Request) Rival(b *board.Board, profiles profile.Profiles, other *v1alpha1.RebalanceRequest) (*Request, error) {
	return newRequest(b, profiles, &other.Spec, &v1alpha1.RunReference{Name: other.Name, UID: other.UID}, r.Kind.ClosesNodes)
}

func newRequest(b *board.Board, profiles profile.Profiles, spec *spec, run *v1alpha1.RunReference, onRelease bool) (r *Request, err error) {
	r = &Request{Kind: byHandKind, onRelease: onRelease, Spec: spec.WithDefaults(), HelperMoves: int(ptr.Deref(spec.HelperMoves(), 0))}
	if run != nil {
		r.Kind, r.Run = KindOf(spec), *run
	}
	r.Guard, err = protection.NewGuard(b.Snapshot, profiles, r.Spec, r.Run, b.Now)
	if err != nil {
		return nil, err
	}
	r.Member, err = matching(b, r.Spec.NodeSelector)
	if err != nil {
		return nil, fmt.Errorf("spec.nodeSelector: %w", err)
	}
	for node, n := range b.Nodes {
		selected := r.Member[node] && !board.Serverless(n)
		unread := selected && r.Spec.ByUsage() && !hasReading(b, n.Name)
		r.Member[node] = selected && !unread
		if unread {
			r.Unread = append(r.Unread, node)
		}
	}
	r.Rank = max(slices.Index(Kinds, r.Kind), 0)
	r.Guard.Leeway = r.Kind.Leeway()
	r.Goal, err = r.Kind.build(b, r)
	return r, err
}

func hasReading(b *board.Board, node string) bool {
	_, read := b.Readings().Nodes[node]
	return read
}

// Resources returns those that a spec has a threshold for.
func Resources(spec *spec) (names []corev1.ResourceName) {
	kind := KindOf(spec)
	if kind.thresholds == nil {
		return nil
	}
	for _, thresholds := range kind.thresholds(spec) {
		for name := range thresholds {
			names = append(names, corev1.ResourceName(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Violations is the goal's, which is asked again only if the board has changed.
func (r *Request) Violations(b *board.Board) []Violation {
	if now := [...]int{1, b.Clock(), b.Epoch()}; r.listedAt != now {
		r.listed, r.listedAt = r.Goal.Violations(b), now
	}
	return slices.Clone(r.listed)
}

// IsUnread reports whether Unread lists a node.
func (r *Request) IsUnread(node int) bool {
	_, found := slices.BinarySearch(r.Unread, node)
	return found
}

// Protects returns why a pod may not move under this request, or nil.
func (r *Request) Protects(b *board.Board, pod *cluster.Pod) *protection.Refusal {
	refusal := r.Guard.Check(pod)
	if refusal != nil || !r.Spec.ByUsage() {
		return refusal
	}
	if !hasReading(b, pod.Spec.NodeName) {
		return protection.Refuse(v1alpha1.ReasonNoReading, "its node has no fresh reading")
	}
	if _, ok := b.Readings().Pods[pod.UID]; !ok {
		return protection.Refuse(v1alpha1.ReasonNoReading, "it has no fresh reading, so what it would take along is not known")
	}
	return nil
}

// ByHand reports whether the request stands for a move written by hand.
func (r *Request) ByHand() bool { return r.Kind == byHandKind }

// Allows reports whether the request gives a consent.
func (r *Request) Allows(consent v1alpha1.Reason) bool {
	return slices.Contains(r.Spec.Protection.Allow, consent)
}

// Pool returns the nodes that a pod could use under this request.
func (r *Request) Pool(b *board.Board, pod *cluster.Pod) *board.Pool {
	if r.onRelease {
		return b.PoolOnRelease(pod, r.Allows(v1alpha1.ReasonArchitecture))
	}
	return b.Pool(pod, r.Allows(v1alpha1.ReasonArchitecture))
}

// Open reports whether the request may send pods to a node.
func (r *Request) Open(b *board.Board, node int) bool {
	return r.Member[node] && (b.Usable(node) || r.onRelease && b.UsableOnRelease(node))
}

// subjects yields the pods that the request is about, and the nodes that they are on.
func (r *Request) subjects(b *board.Board) iter.Seq2[*cluster.Pod, int] {
	return func(yield func(*cluster.Pod, int) bool) {
		for node := range b.Nodes {
			for _, pod := range b.Residents(node) {
				if r.Member[node] && !b.Away(pod) && r.Guard.InScope(pod) && !yield(pod, node) {
					return
				}
			}
		}
	}
}

// Buffer returns the free share of the request's schedulable nodes.
func (r *Request) Buffer(b *board.Board) v1alpha1.Buffer {
	sum := b.SumOf(b.Everything.Nodes, func(node int) bool { return r.Member[node] || r.IsUnread(node) })
	return sum.Buffer()
}

// Gauge returns the column by which the request judges the load on a resource.
func (r *Request) Gauge(b *board.Board, resource int) int { return b.Gauge(resource, r.Spec.ByUsage()) }

// Load returns the share of a node's resource that the request takes to be in use, once the moves are made.
func (r *Request) Load(b *board.Board, node, resource int) float64 {
	column := r.Gauge(b, resource)
	return load.Share(max(b.Settled(node)[column], 0), b.Allocatable(node)[column])
}

func matching(b *board.Board, selector *v1alpha1.Selector) ([]bool, error) {
	compiled, err := selector.Compile()
	if err != nil {
		return nil, err
	}
	matches := make([]bool, len(b.Nodes))
	for i, node := range b.Nodes {
		matches[i] = compiled.Matches(labels.Set(node.Labels))
	}
	return matches, nil
}

// shares is a fraction of allocatable for each of a board's resources, or Never for one without.
type shares []float64

func (r *Request) sharesOf(b *board.Board, thresholds v1alpha1.Thresholds) shares {
	s := slices.Repeat(shares{Never}, len(b.Resources))
	for i, name := range b.Resources[:b.Requested] {
		if percent, ok := thresholds[string(name)]; ok {
			s[r.Gauge(b, i)] = float64(percent) / 100
		}
	}
	return s
}

// exceed reports whether every share is above what is used of it. A resource that the node lacks is passed over.
func (s shares) exceed(used, allocatable []int64) bool {
	for r, share := range s {
		if allocatable[r] > 0 && float64(used[r]) >= share*float64(allocatable[r])*(1-1e-12) {
			return false
		}
	}
	return true
}
