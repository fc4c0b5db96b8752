package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
)

// observation is the state of the cluster, taken from its pods and nodes and not from what a request reports.
type observation struct {
	// nodeOf holds the pods that are neither finished nor being deleted.
	nodeOf                         map[types.UID]string
	unmet, pending, landedOnTarget int
	// landedByDefault counts those of landedOnTarget that the default scheduler placed.
	landedByDefault int
}

// inTransit is true of what a finished run leaves for a moment: an evicted pod that still uses its node,
// a placeholder, and a pod that has a node but has yet to start.
func inTransit(pod corev1.Pod) bool {
	_, placeholder := pod.Labels[v1alpha1.PlaceholderLabel]
	return placeholder || pod.DeletionTimestamp != nil || pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending
}

// observeAtRest waits until no pod is in transit. A dump may have one that stays so, and is then taken as it is.
func (d *demo) observeAtRest(ctx context.Context) (observation, error) {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		var pods corev1.PodList
		err := d.Client.List(ctx, &pods)
		return !slices.ContainsFunc(pods.Items, inTransit), err
	})
	if err != nil && !wait.Interrupted(err) {
		return observation{}, fmt.Errorf("reading the cluster: %w", err)
	}
	return d.observe(ctx)
}

func (d *demo) observe(ctx context.Context) (observation, error) {
	var (
		nodes corev1.NodeList
		pods  corev1.PodList
		moves v1alpha1.PodMoveList
	)
	if err := errors.Join(d.Client.List(ctx, &nodes), d.Client.List(ctx, &pods), d.Client.List(ctx, &moves)); err != nil {
		return observation{}, fmt.Errorf("reading the cluster: %w", err)
	}
	o := observation{nodeOf: map[types.UID]string{}}
	podsOn := map[string][]*corev1.Pod{}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil || load.Finished(&pod) {
			continue
		}
		o.nodeOf[pod.UID] = pod.Spec.NodeName
		podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], &pod)
		if pod.Status.Phase == corev1.PodPending {
			o.pending++
		}
	}
	var infos []*framework.NodeInfo
	for _, node := range nodes.Items {
		info := framework.NewNodeInfo(podsOn[node.Name]...)
		info.SetNode(&node)
		infos = append(infos, info)
	}
	var err error
	if o.unmet, err = d.unmet(ctx, d.Sandbox, infos); err != nil {
		return observation{}, err
	}
	for _, move := range moves.Items {
		if o.nodeOf[move.Status.Replacement.UID] == move.Spec.TargetNode {
			o.landedOnTarget++
			if move.Status.Subject.SchedulerName == corev1.DefaultSchedulerName {
				o.landedByDefault++
			}
		}
	}
	return o, nil
}

// lostSince counts the pods that were there earlier and are not now.
func (o observation) lostSince(earlier observation) (lost int) {
	for uid := range earlier.nodeOf {
		if _, present := o.nodeOf[uid]; !present {
			lost++
		}
	}
	return lost
}

// report prints the outcome of the first run and of the second, and fails unless it is all as promised.
func (d *demo) report(before, after, again observation) error {
	evicted, evictedAgain := after.lostSince(before), again.lostSince(after)
	d.say("%-24s %d before, %d after\n%-24s %d\n%-24s %d of %d (%d by the default scheduler)\n%-24s %d before, %d after\n%-24s %d",
		d.problem, before.unmet, after.unmet,
		"Evictions", evicted,
		"Landed as planned", after.landedOnTarget, evicted, after.landedByDefault,
		"Pending pods", before.pending, after.pending,
		"Second run's evictions", evictedAgain)
	switch {
	case after.unmet > 0:
		return fmt.Errorf("the cluster is not balanced: %s: %d", d.problem, after.unmet)
	case after.pending > before.pending:
		return errors.New("pods were left Pending")
	case evictedAgain > 0:
		return errors.New("the second run evicted pods")
	}
	return nil
}
