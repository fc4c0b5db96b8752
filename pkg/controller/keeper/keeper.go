// Package keeper holds the room that is being made for a Pending pod, and hands it over once it is free.
//
// A nomination holds only in one scheduler, so there is a placeholder for each of the two. The one in
// the pod's own scheduler keeps the pod out too. So the pod is nominated before that one goes, and the
// other stays until the pod has a node.
package keeper

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

const (
	poll = time.Second
	// calm is the pause before a handover. The scheduler tries the pod again when room is freed, and
	// clears its nomination when that fails.
	calm = 500 * time.Millisecond
	// unfinished is how long a placeholder may be without its nomination.
	unfinished = time.Minute
)

// Keeper is a Reconciler of Pending pods, by UID. It needs one worker, and no more.
type Keeper struct {
	controller.Env
	Placeholders steering.Template
	// Handovers is shared with the moves, whose replacements may be sent to the same node.
	Handovers *move.Handovers
	// Released, if set, is called with the name of a request whose room has been taken or given up.
	Released func(request string)

	// freeSince has when each pod's room was first seen to be free.
	freeSince map[types.UID]time.Time
}

// MustWait reports whether a move's replacement is on its way to a node. A new hold takes more room than
// the node has, until pods have left it. It would keep that replacement out, and have it preempt.
func MustWait(snapshot *cluster.Snapshot, pod *cluster.Pod, node string) bool {
	held := slices.ContainsFunc(room.Held(snapshot), func(h room.Hold) bool { return h.Pod.UID == pod.UID })
	incoming := func(m *v1alpha1.PodMove) bool { return m.Spec.TargetNode == node && m.Status.Replacement.UID == "" }
	return !held && slices.ContainsFunc(snapshot.OpenMoves, incoming)
}

// Hold keeps room on a node for a Pending pod, which the pods that are leaving will make. Each scheduler sees that
// before any eviction that follows.
func (k *Keeper) Hold(ctx context.Context, request types.UID, pod *cluster.Pod, node string, leaving []*cluster.Pod) error {
	snapshot := k.Store.Snapshot()
	existing := k.placeholders(snapshot, pod.UID)
	for i, scheduler := range k.schedulers(pod) {
		size := load.List(pod.Requests)
		if scheduler == pod.Spec.SchedulerName && provokes(pod, snapshot.Node(node), leaving) {
			size = nil // It is then only the record of the hold. The pod takes the room as soon as that is free.
		}
		placeholder := k.Placeholders.Placeholder(&v1alpha1.PodMove{
			ObjectMeta: metav1.ObjectMeta{UID: pod.UID},
			Status: v1alpha1.PodMoveStatus{Subject: v1alpha1.Subject{
				SchedulerName: scheduler, PriorityClassName: pod.Spec.PriorityClassName, Requests: size,
			}},
		})
		placeholder.Name = fmt.Sprintf("rebalance-room-%s-%s-%d", pod.Namespace, pod.UID, i)
		placeholder.Labels[v1alpha1.RequestUIDLabel] = string(request)
		if at := slices.IndexFunc(existing, func(p *corev1.Pod) bool { return p.Name == placeholder.Name }); at >= 0 {
			placeholder = existing[at]
		} else if err := k.Client.Create(ctx, placeholder); err != nil {
			return fmt.Errorf("holding room for pod %s/%s: %w", pod.Namespace, pod.Name, err)
		} else {
			k.Store.Put(placeholder)
		}
		if placeholder.Status.NominatedNodeName == node {
			continue
		}
		if err := k.Wrote(steering.Nominate(ctx, k.Client, placeholder, node)); err != nil {
			return err
		}
	}
	return nil
}

// schedulers returns the pod's own schedulerName, and one of the other scheduler if there are two.
func (k *Keeper) schedulers(pod *cluster.Pod) []string {
	own := pod.Spec.SchedulerName
	for _, other := range slices.Sorted(maps.Keys(k.Profiles)) {
		known := other == corev1.DefaultSchedulerName || k.Profiles.Steers(other)
		if known && k.Profiles.Steers(other) != k.Profiles.Steers(own) {
			return []string{own, other}
		}
	}
	return []string{own}
}

func (k *Keeper) placeholders(snapshot *cluster.Snapshot, pod types.UID) (found []*corev1.Pod) {
	for _, p := range snapshot.Placeholders {
		if room.For(p.Pod) == pod {
			found = append(found, p.Pod)
		}
	}
	return found
}

// Release lets go of a pod's room.
func (k *Keeper) Release(ctx context.Context, pod types.UID) error {
	snapshot := k.Store.Snapshot()
	placeholders := k.placeholders(snapshot, pod)
	// A scheduler never clears the nomination of a pod that may not preempt.
	if p := room.Pending(snapshot, pod); p != nil && len(placeholders) > 0 && p.Status.NominatedNodeName != "" &&
		p.Status.NominatedNodeName == placeholders[0].Status.NominatedNodeName {
		if err := k.Wrote(steering.Nominate(ctx, k.Client, p.Pod, "")); err != nil {
			return err
		}
	}
	return k.Drop(ctx, placeholders...)
}

// Watch wakes the pods that have a placeholder.
func (k *Keeper) Watch(wake func(types.NamespacedName)) {
	note := func(pod *cluster.Pod) {
		if uid := room.For(pod.Pod); uid != "" && pod.Namespace == k.Placeholders.Namespace {
			wake(types.NamespacedName{Name: string(uid)})
		}
	}
	k.freeSince = map[types.UID]time.Time{}
	k.Store.OnChange(func(_, current runtime.Object) {
		if pod, ok := current.(*cluster.Pod); ok {
			note(pod)
		}
	})
	for _, pod := range k.Store.Snapshot().Placeholders {
		note(pod)
	}
}

// Reconcile hands a pod its room if that is free, and lets go of it if it is no longer wanted.
func (k *Keeper) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	uid, snapshot, now := types.UID(key.Name), k.Store.Snapshot(), k.Clock.Now()
	placeholders, holds := k.placeholders(snapshot, uid), room.Held(snapshot)
	if len(placeholders) == 0 {
		delete(k.freeSince, uid)
		return 0, nil
	}
	age, request := now.Sub(placeholders[0].CreationTimestamp.Time), ownerOf(snapshot, placeholders[0])
	at := slices.IndexFunc(holds, func(h room.Hold) bool { return h.Pod.UID == uid })
	switch {
	case at < 0 && age < unfinished && placeholders[0].Status.NominatedNodeName == "":
		return poll, nil
	case at >= 0 && age < v1alpha1.MaxHold && wanted(snapshot, request, uid):
		return k.handOver(ctx, snapshot, holds[at], placeholders)
	}
	err := k.Release(ctx, uid)
	if request != nil && k.Released != nil {
		k.Released(request.Name)
	}
	return poll, err
}

func ownerOf(snapshot *cluster.Snapshot, placeholder *corev1.Pod) *v1alpha1.RebalanceRequest {
	for _, request := range snapshot.Requests {
		if string(request.UID) == placeholder.Labels[v1alpha1.RequestUIDLabel] {
			return request
		}
	}
	return nil
}

// wanted reports whether a run is at work on a pod's room, or a pod that was evicted for it has yet to land.
func wanted(snapshot *cluster.Snapshot, request *v1alpha1.RebalanceRequest, pod types.UID) bool {
	running := request != nil && request.InForce() && request.Status.RunDeadline != nil && pause.In(snapshot) == ""
	return running || slices.ContainsFunc(snapshot.OpenMoves, func(m *v1alpha1.PodMove) bool {
		return m.Status.ClearsWayFor.UID == pod && m.Disrupting()
	})
}

func (k *Keeper) handOver(ctx context.Context, snapshot *cluster.Snapshot, hold room.Hold, placeholders []*corev1.Pod) (time.Duration, error) {
	pod, now := hold.Pod, k.Clock.Now()
	fits, err := planner.Fits(ctx, planner.Input{Snapshot: snapshot, Profiles: k.Profiles, Now: now}, pod)
	if err != nil || !fits {
		delete(k.freeSince, pod.UID)
		return poll, err
	}
	if k.freeSince[pod.UID].IsZero() {
		k.freeSince[pod.UID] = now
	}
	if due := k.freeSince[pod.UID].Add(calm); now.Before(due) {
		return k.Until(due), nil
	}
	others := func(p *corev1.Pod) bool { return p.Spec.SchedulerName != pod.Spec.SchedulerName }
	own := slices.DeleteFunc(placeholders, others)
	if len(own) == 0 && pod.Status.NominatedNodeName == hold.Node {
		return calm, nil
	}
	// The claim lasts until the pod has a node.
	if !k.Handovers.Claim(k.Store, hold.Node, pod.UID, now) {
		return calm, nil
	}
	if pod.Status.NominatedNodeName != hold.Node {
		if err := k.Wrote(steering.Nominate(ctx, k.Client, pod.Pod, hold.Node)); err != nil {
			return 0, err
		}
	}
	return calm, k.Drop(ctx, own...)
}
