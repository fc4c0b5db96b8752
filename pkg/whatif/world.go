package whatif

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// stagingNode holds the pods that are being created, and is removed before anything is placed. No real
// node can have its name.
const stagingNode = "~staging"

// edits are changes to a snapshot.
type edits struct {
	without, with []runtime.Object
	// fresh has the pods that are being created, each with the node to try first, if any.
	fresh map[types.UID]string
	// copies names the nodes that join.
	copies []string
}

// create adds a pod that has yet to be scheduled.
func (e *edits) create(pod *corev1.Pod, home string) {
	if len(e.fresh) == 0 {
		e.fresh = map[types.UID]string{}
		e.with = append(e.with, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: stagingNode}})
	}
	pod.Spec.NodeName = stagingNode
	e.with, e.fresh[pod.UID] = append(e.with, pod), home
}

// world is the cluster once all that is planned has happened, and before any loss.
type world struct {
	*outage.State
	sim    *simulator.Simulator
	fresh  map[types.UID]string
	copies []string
	// cost is the work of building it.
	cost int

	// budgets has the workloads that each budget covers, once coveredBy has been asked.
	budgets map[*policyv1.PodDisruptionBudget][]*outage.Workload
}

// worldWith returns the world that the question describes, with so many copies of Like.
func (f *forecast) worldWith(copies int) (*world, error) {
	if f.worlds[copies] != nil {
		return f.worlds[copies], nil
	}
	w, err := f.newWorld(copies, "", 0)
	if err != nil {
		return nil, err
	}
	const mostNodesKept = 4 * MaxNodes
	if len(f.worlds)*len(f.Snapshot.Nodes) > mostNodesKept {
		clear(f.worlds)
	}
	f.worlds[copies] = w
	return w, nil
}

// newWorld is worldWith, with copies of a second node as well.
func (f *forecast) newWorld(copies int, other string, ofOther int) (*world, error) {
	var e edits
	f.classes.resolveMissing(&e)
	e.copyNode(f.Snapshot, f.Like, copies)
	e.copyNode(f.Snapshot, other, ofOther)
	if f.Add != nil {
		err := f.apply(&e)
		if err != nil {
			return nil, err
		}
	}
	return f.settle(f.Snapshot, &e), nil
}

// settle returns the world of an edited snapshot.
func (f *forecast) settle(snapshot *cluster.Snapshot, e *edits) *world {
	if len(e.with)+len(e.without) > 0 {
		snapshot = snapshot.Edited(e.without, e.with)
	}
	w := &world{sim: simulator.New(f.ctx, snapshot, f.Profiles), fresh: e.fresh, copies: e.copies}
	removed := w.indexes(append(slices.Clip(f.Remove), stagingNode))
	w.State = outage.Settle(outage.NewCensus(snapshot), w.sim, outage.Changes{Removed: removed, New: w.fresh})

	// Its snapshot and its simulator take about as long as this many pods take to place.
	w.cost = w.Work + 4*len(snapshot.Nodes) + 100
	f.work += w.cost
	return w
}

// furtherEdits returns edits for the world's own snapshot that change nothing yet.
func (w *world) furtherEdits() *edits { return &edits{fresh: maps.Clone(w.fresh), copies: w.copies} }

// indexes returns those of the named nodes that exist.
func (w *world) indexes(names []string) (nodes []int) {
	for _, name := range names {
		if node, ok := w.sim.Index(name); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// ending is how a loss ends in a world.
type ending struct {
	world    *world
	state    *outage.State
	outcomes []outage.Outcome
}

func (f *forecast) play(w *world, loss Loss) (*ending, error) {
	state := w.State
	if len(loss.Nodes) > 0 {
		state = w.Lose(w.indexes(loss.Nodes))
		f.work += state.Work
	}
	return &ending{w, state, state.Outcomes()}, w.sim.Err()
}

// missing counts the pods that are wanted and do not run.
func (e *ending) missing() (pods int) {
	for _, o := range e.outcomes {
		pods += o.Wanted - o.After
	}
	return pods
}
