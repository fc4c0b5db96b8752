package drainer

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Action is what a drain does about a pod.
type Action string

const (
	// Move is for a pod that the evictor moves to a target.
	Move Action = "Move"
	// Evict is for a pod that the command evicts itself, under --force.
	Evict Action = "Evict"
	// Wait is for a pod that time may take away, or free to move.
	Wait Action = "Wait"
	// Block is for a pod that keeps its node from being emptied.
	Block Action = "Block"
)

// Pod is one pod that has to leave, and what becomes of it.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"pod"`
	Node      string `json:"node"`
	Action    Action `json:"action"`
	// To and Order are those of a move.
	To    string         `json:"to,omitempty"`
	Order v1alpha1.Order `json:"order,omitempty"`
	// Reason and Message say why the evictor does not move it now. A pod that is on its way has no Reason.
	Reason  v1alpha1.Reason `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"`
	// Needs has the flags without which it blocks.
	Needs []string `json:"needs,omitempty"`
	// Downtime, if set, says why its workload will have no Ready pod for a while.
	Downtime string `json:"downtime,omitempty"`

	pod *cluster.Pod
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// Preview is what draining some nodes would do.
type Preview struct {
	Nodes    []string `json:"nodes"`
	Pods     []Pod    `json:"pods"`
	Warnings []string `json:"warnings"`
}

// With returns the pods that have one action.
func (p *Preview) With(action Action) []Pod {
	return slices.DeleteFunc(slices.Clone(p.Pods), func(pod Pod) bool { return pod.Action != action })
}

// NewPreview plans the evacuation of the named nodes, as if all were cordoned. They must be in the snapshot.
func NewPreview(ctx context.Context, in planner.Input, names []string, o *Options) (*Preview, error) {
	mustLeave, err := o.mustLeave()
	if err != nil {
		return nil, err
	}
	in.Snapshot = withCordons(in.Snapshot, names)
	in.Request, in.Run = &v1alpha1.RebalanceRequest{ObjectMeta: metav1.ObjectMeta{UID: "planned"}}, 1
	in.Request.Spec, err = o.evacuation(in.Snapshot, names)
	if err != nil {
		return nil, err
	}
	plan, err := planner.Make(ctx, in)
	if err != nil {
		return nil, err
	}

	judge := newJudge(o, in.Snapshot, &plan.Plan)
	preview := &Preview{Nodes: names, Pods: []Pod{}, Warnings: append([]string{}, plan.Warnings...)}
	for _, name := range names {
		for _, pod := range in.Snapshot.Node(name).Pods {
			if mustLeave(pod) {
				preview.Pods = append(preview.Pods, judge.fateOf(pod))
			}
		}
	}
	preview.noteEvictions(in.Snapshot)
	return preview, nil
}

// withCordons returns a snapshot in which the nodes are cordoned.
func withCordons(snapshot *cluster.Snapshot, names []string) *cluster.Snapshot {
	var cordoned []runtime.Object
	for _, name := range names {
		node := *snapshot.Node(name).Node
		if !node.Spec.Unschedulable {
			node.Spec.Unschedulable = true
			cordoned = append(cordoned, &node)
		}
	}
	if len(cordoned) == 0 {
		return snapshot
	}
	return snapshot.Edited(nil, cordoned)
}

// judge reads each pod's fate off the evictor's plan and the flags.
type judge struct {
	*Options
	snapshot *cluster.Snapshot
	moves    map[*cluster.Pod]planner.Move
	stays    map[types.NamespacedName]v1alpha1.BlockedPod
	// waitingHelps is false if no pod that time may free would then have a target.
	waitingHelps bool
}

func newJudge(o *Options, snapshot *cluster.Snapshot, plan *planner.Plan) *judge {
	j := &judge{
		Options: o, snapshot: snapshot, waitingHelps: plan.Awaiting != "",
		moves: map[*cluster.Pod]planner.Move{}, stays: map[types.NamespacedName]v1alpha1.BlockedPod{},
	}
	for _, move := range plan.Moves {
		j.moves[move.Pod] = move
	}
	for _, pod := range plan.Blocked {
		j.stays[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Pod}] = pod
	}
	return j
}

func (j *judge) fateOf(pod *cluster.Pod) Pod {
	fate := Pod{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, pod: pod}
	move, moves := j.moves[pod]
	refusal, stays := j.stays[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
	switch {
	case pod.DeletionTimestamp != nil:
		fate.Action, fate.Message = Wait, "it is terminating"
	case pod.PartOfNode():
		fate.Action, fate.Needs = Block, []string{flagDaemonSets}
		fate.Reason, fate.Message = v1alpha1.ReasonDaemonSet, "its DaemonSet would put it back"
	case moves:
		fate.Action, fate.To, fate.Order = Move, move.To, move.Order
		if move.Downtime {
			fate.Downtime = j.whyEvictedFirst(pod)
		}
	case !stays || lending.Lent(pod):
		fate.Action, fate.Message = Wait, "it is being moved"
	case ofJob(pod):
		fate.Action, fate.Reason, fate.Message = Wait, v1alpha1.ReasonJob, "it is left to finish its work for Job "+pod.Owner().Name
	default:
		fate.Reason, fate.Message = refusal.Reason, refusal.Message
		j.judgeRefused(&fate)
	}
	return fate
}

// judgeRefused decides about a pod that the evictor does not move now, for the reason that the fate has.
func (j *judge) judgeRefused(fate *Pod) {
	if fate.Reason.LiftedByTime() && !j.waitingHelps {
		fate.Reason, fate.Message = v1alpha1.ReasonNoTarget, "no node can take it; also, "+fate.Message
	}
	losesData := hasEmptyDir(fate.pod) && !j.DeleteEmptyDirData
	onlyLosesData := losesData && fate.Reason == v1alpha1.ReasonLocalStorage
	if !j.Force && !fate.Reason.LiftedByTime() && !onlyLosesData {
		fate.Needs = append(fate.Needs, flagForce)
	}
	if losesData {
		fate.Needs = append(fate.Needs, flagEmptyDir)
	}
	switch {
	case len(fate.Needs) > 0:
		fate.Action = Block
	case fate.Reason.LiftedByTime():
		fate.Action = Wait
		order, _ := replacement.Order(j.snapshot, fate.pod, v1alpha1.OrderStartFirst)
		if order == v1alpha1.OrderEvictFirst && j.snapshot.OnlyReady(fate.pod) {
			fate.Downtime = j.whyEvictedFirst(fate.pod)
		}
	default:
		fate.Action = Evict
	}
}

func (j *judge) whyEvictedFirst(pod *cluster.Pod) string {
	_, why := replacement.Order(j.snapshot, pod, v1alpha1.OrderStartFirst)
	return "it is the only Ready replica, and cannot start first because " + cmp.Or(why, "no node or quota has room for a second copy")
}

func ofJob(pod *cluster.Pod) bool {
	owner := pod.Owner()
	return owner != nil && owner.Kind == "Job" && owner.APIVersion == "batch/v1"
}

// noteEvictions says which of the forced evictions take a workload down, and which a budget holds up.
func (p *Preview) noteEvictions(snapshot *cluster.Snapshot) {
	lost := map[types.UID]int{}
	for _, evicted := range p.With(Evict) {
		if evicted.pod.Ready() {
			lost[evicted.pod.ControllerUID()]++
		}
	}
	for i := range p.Pods {
		fate := &p.Pods[i]
		if fate.Action != Evict || !fate.pod.Ready() {
			continue
		}
		controller, budgets := fate.pod.ControllerUID(), snapshot.Budgets(fate.pod)
		switch {
		case len(budgets) > 0 && budgets[0].Status.DisruptionsAllowed <= 0:
			fate.Message += "; its eviction waits for budget " + budgets[0].Name
		case controller == "":
			fate.Downtime = "nothing replaces it"
		case lost[controller] < snapshot.Workload(controller).Ready:
		case len(budgets) > 0 && int(budgets[0].Status.DisruptionsAllowed) < lost[controller]:
		case fate.Reason == v1alpha1.ReasonNoTarget:
			fate.Downtime = "no other replica is left Ready, and its replacement stays Pending until a node has room"
		default:
			fate.Downtime = "no other replica is left Ready, and it is evicted before its replacement starts"
		}
	}
}
