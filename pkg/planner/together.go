package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
)

// MostTurns is how many runs of one request Together plays. Ranks bring any set of requests to rest, but
// one with limits may need any number of runs for that.
const MostTurns = 8

// Course is what several requests do together.
type Course struct {
	// Requests are by rank. One that is not in force, or that moves nothing by itself, has no turn.
	Requests []*v1alpha1.RebalanceRequest
	Turns    []Turn
	// Faults has the error of each request that cannot be planned, by name. As in a cluster, the others go on.
	Faults map[string]error
	// End is the cluster that they leave, with all of them applied.
	End Input
	// AtRest is false if pods still moved in the last turns.
	AtRest bool
}

// Turn is one run of one request, on the cluster that the earlier turns left.
type Turn struct {
	Input
	Report
	// Removed are the nodes that it emptied and that an autoscaler then removed.
	Removed []*corev1.Node
}

// Together lets requests take turns, the highest rank first, until none has a move left. A request without an
// interval has one turn. Every move is taken to succeed. removes says whether an autoscaler removes a node
// that was emptied; any other goes back into service. Each request needs a name and a UID of its own.
func Together(ctx context.Context, in Input, requests []*v1alpha1.RebalanceRequest, removes func(*corev1.Node) bool) (*Course, error) {
	c := &Course{Requests: slices.SortedFunc(slices.Values(requests), byRank), Faults: map[string]error{}, End: in.With(requests)}
	due, standing := sets.New[string](), sets.New[string]()
	for _, request := range c.Requests {
		if !request.InForce() || GoalOf(&request.Spec).Passive {
			continue
		}
		due.Insert(request.Name)
		if request.Spec.IntervalSeconds > 0 {
			standing.Insert(request.Name)
		}
	}
	for round := range int32(MostTurns) {
		for _, request := range c.Requests {
			if !due.Has(request.Name) {
				continue
			}
			due.Delete(request.Name)
			moved, err := c.play(ctx, request, request.Status.RunCount+1+round, removes)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			if err != nil {
				c.Faults[request.Name] = err
			}
			if moved {
				due = due.Union(standing)
			}
		}
	}
	c.AtRest = due.Len() == 0
	return c, nil
}

func byRank(a, b *v1alpha1.RebalanceRequest) int {
	rank := func(r *v1alpha1.RebalanceRequest) int { return slices.Index(goal.Kinds, GoalOf(&r.Spec)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

// With returns the input with some requests applied to its cluster, each in place of any that has its name.
func (in Input) With(requests []*v1alpha1.RebalanceRequest) Input {
	var objects []runtime.Object
	names := sets.New[string]()
	for _, request := range requests {
		names.Insert(request.Name)
		if in.Snapshot.Request(request.Name) != request {
			objects = append(objects, request.DeepCopy())
		}
	}
	in.Others = slices.DeleteFunc(slices.Clone(in.Others), func(r *v1alpha1.RebalanceRequest) bool { return names.Has(r.Name) })
	if len(objects) > 0 {
		in.Snapshot = in.Snapshot.Edited(nil, objects)
	}
	return in
}

// play plans one run, and carries it out on the course's cluster.
func (c *Course) play(ctx context.Context, request *v1alpha1.RebalanceRequest, run int32, removes func(*corev1.Node) bool) (moved bool, err error) {
	turn := Turn{Input: c.End}
	turn.Request, turn.Run = request, run
	turn.Report, err = Make(ctx, turn.Input)
	if err != nil {
		return false, err
	}
	turn.Removed = slices.DeleteFunc(turn.emptied(), func(node *corev1.Node) bool { return !removes(node) })
	c.Turns = append(c.Turns, turn)
	if len(turn.Moves) == 0 {
		return false, nil
	}
	c.End.Snapshot, c.End.Usage = turn.snapshotAfter(c.oldEnough()), turn.readingsAfter()
	return true, nil
}

// emptied returns the nodes whose last pods the turn moves away. One that was empty anyway, or that the
// cloud is taking away, is none of the request's doing.
func (t *Turn) emptied() (nodes []*corev1.Node) {
	gave := sets.New[string]()
	for _, move := range t.Moves {
		gave.Insert(move.Pod.Spec.NodeName)
	}
	for _, placement := range t.Pending {
		gave.Delete(placement.Node)
	}
	for i, node := range t.After.Nodes {
		if gave.Has(node.Name) && !node.InUse && !GoalOf(&t.Request.Spec).Urgent {
			nodes = append(nodes, t.Snapshot.Nodes[i].Node)
		}
	}
	return nodes
}

// oldEnough returns when a replacement must have started for every request to be free to move it again.
func (c *Course) oldEnough() metav1.Time {
	var seconds int32
	for _, request := range c.Requests {
		seconds = max(seconds, *request.Spec.WithDefaults().MinPodAgeSeconds)
	}
	return metav1.NewTime(c.End.Now.Add(-time.Duration(seconds) * time.Second))
}

// snapshotAfter returns the cluster once the turn is over. A replacement keeps the name of the pod that it replaces.
func (t *Turn) snapshotAfter(started metav1.Time) *cluster.Snapshot {
	var gone, placed []runtime.Object
	for _, node := range t.Removed {
		gone = append(gone, node)
		for _, pod := range t.Snapshot.Node(node.Name).Pods {
			gone = append(gone, pod.Pod)
		}
	}
	for _, move := range t.Moves {
		placed = append(placed, startedOn(move.To, move.Pod, started))
	}
	for _, placement := range t.Pending {
		if placement.Refusal == nil {
			pod := startedOn(placement.Node, placement.Pod, started)
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			placed = append(placed, pod)
		}
	}
	return t.Snapshot.Edited(gone, placed)
}

// startedOn returns a pod as it would be if it had started afresh on a node. One that is not Ready stays so.
func startedOn(node string, old *cluster.Pod, at metav1.Time) *corev1.Pod {
	pod := old.DeepCopy()
	pod.CreationTimestamp, pod.Spec.NodeName = at, node
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &at, QOSClass: pod.Status.QOSClass, Conditions: pod.Status.Conditions}
	return pod
}

// readingsAfter returns the readings once each pod of the turn has taken its use along.
func (t *Turn) readingsAfter() *load.Readings {
	if t.Usage == nil {
		return nil
	}
	after := *t.Usage
	after.Nodes = maps.Clone(after.Nodes)
	shift := func(node string, by load.Use, sign int64) {
		reading, known := after.Nodes[node]
		if !known {
			return
		}
		for _, use := range []*load.Use{&reading.Least, &reading.Most, &reading.Sustained} {
			use.MilliCPU, use.Memory = max(use.MilliCPU+sign*by.MilliCPU, 0), max(use.Memory+sign*by.Memory, 0)
		}
		after.Nodes[node] = reading
	}
	for _, move := range t.Moves {
		use := after.Pods[move.Pod.UID]
		shift(move.Pod.Spec.NodeName, use, -1)
		shift(move.To, use, +1)
	}
	return &after
}
