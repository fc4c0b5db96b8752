package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/follow"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/policy"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

type moveOptions struct {
	target, schedulerConfig string
	dryRun, startFirst      bool
	consent                 policy.Flags
	waiting
}

func (o *moveOptions) order() v1alpha1.Order {
	if o.startFirst {
		return v1alpha1.OrderStartFirst
	}
	return ""
}

func (a *app) moveCommand() *cobra.Command {
	var o moveOptions
	cmd := &cobra.Command{
		Use:   "move POD [--to NODE]",
		Short: "Move one pod to another node, if that is safe",
		Long: `Move one pod to the node that you name, or else to the best one that the evictor
finds. The pod need not have opted in, but every protection and the scheduler's
filters apply. Room is held before the eviction.
--allow lifts a protection, and takes the right to create RebalanceRequests.

Exit codes: 0 the replacement is Ready; 2 the move was refused, or the
replacement is Ready but not on --to; 3 the move failed or was cancelled;
4 interrupted or timed out; 1 any other error.`,
		Example: `  # Could it move?
  kubectl rebalance move web-7d4b9-x2x5k --to worker-3 --dry-run

  # Move it to any good node, and wait until its replacement is Ready
  kubectl rebalance move web-7d4b9-x2x5k`,
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return a.completeNames(cmd, "Pod", "")
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			o.target = strings.TrimPrefix(o.target, "node/")
			if o.target == "" && cmd.Flags().Changed("to") { // An unset shell variable must not mean any node.
				return errors.New("--to is empty; name a node, or leave the flag out to have one chosen")
			}
			return apiFault(a.move(cmd.Context(), &o, strings.TrimPrefix(args[0], "pod/")))
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&o.target, "to", "", "The `node` that the replacement should run on. By default, the best one.")
	o.consent.AddConsentFlag(cmd)
	cmd.Flags().BoolVar(&o.startFirst, "start-first", false,
		"Evict a pod of a Deployment that may surge only once its replacement is available.")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Only check the move.")
	o.addFlags(cmd, "Stop following")
	addSchedulerConfigFlag(cmd, &o.schedulerConfig)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("to", a.completeNodes))
	return cmd
}

func (a *app) move(ctx context.Context, o *moveOptions, name string) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	namespace, name, err := a.locatePod(name, true)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, pod); err != nil {
		return fmt.Errorf("in namespace %s: %w", namespace, err)
	}
	request, err := o.consentRequest(pod)
	if err != nil {
		return err
	}
	// A tenant may not read the whole cluster, but the evictor checks the move in any case.
	target, err := a.checkMove(ctx, o, pod, request)
	needsCheck := o.dryRun || request != nil && o.target == "" // A request lists each move with its node.
	if apierrors.IsForbidden(err) && needsCheck {
		return fmt.Errorf("--dry-run, and --allow without --to, need the right to read the whole cluster: %w", err)
	}
	if apierrors.IsForbidden(err) {
		err = a.warn("you may not read the whole cluster, so only the evictor checks this move")
	}
	if err != nil {
		return err
	}
	out := terminal.NewPrinter(a.Out)
	if o.dryRun {
		out.Linef("%s/%s can move from %s to %s (dry run)", namespace, name, pod.Spec.NodeName, target)
		return out.Flush()
	}

	if request != nil {
		request.Spec.Plan.Moves[0].To = cmp.Or(o.target, target)
		return a.moveWithConsent(ctx, c, o, request)
	}
	ctx, stop := o.context(ctx)
	defer stop()
	move, err := createMove(ctx, c, pod, o)
	if err != nil {
		return err
	}
	out.Linef("podmove/%s created", move.Name)
	if err := out.Flush(); err != nil || !o.wait {
		return err
	}
	return o.outcome(ctx, move, follow.New(c, out).Move(ctx, move))
}

// checkMove returns the node that the pod would go to, or an error that says why it stays.
func (a *app) checkMove(ctx context.Context, o *moveOptions, live *corev1.Pod,
	request *v1alpha1.RebalanceRequest) (target string, _ error) {
	profiles, err := profile.Load(o.schedulerConfig)
	if err != nil {
		return "", err
	}
	c, err := a.readCluster(ctx, nil)
	if err != nil {
		return "", err
	}
	pod, err := findPod(c.Snapshot, live.Namespace, live.Name)
	if err != nil {
		return "", err
	}
	in := planner.Input{Snapshot: c.Snapshot, Profiles: profiles, Now: c.Time, Order: o.order(), Request: request}
	target = o.target
	var refusal *protection.Refusal
	if target == "" {
		target, refusal, err = planner.ChooseTarget(ctx, in, pod)
	}
	if refusal == nil && err == nil {
		refusal, err = planner.Check(ctx, in, pod, target)
	}
	if err != nil {
		return "", err
	}
	if refusal != nil {
		return "", exitWith(exitGoalUnmet, "%s/%s stays (%s): %s", pod.Namespace, pod.Name, refusal.Reason, refusal.Message)
	}
	if paused := pause.In(c.Snapshot); paused != "" {
		return "", exitWith(exitGoalUnmet, "%s/%s stays (%s): %s", pod.Namespace, pod.Name, v1alpha1.ReasonPaused,
			paused+resumeHint)
	}
	if _, why := replacement.Order(c.Snapshot, pod, o.order()); why != "" {
		c.Warnings = append(c.Warnings, "the pod is evicted first, because "+why)
	}
	if in.OrderOf(pod) == v1alpha1.OrderEvictFirst && c.OnlyReady(pod) {
		c.Warnings = append(c.Warnings, "it is its workload's only Ready pod, so the move means downtime")
	}
	return target, a.warn(c.Warnings...)
}

// createMove names the move after the pod's UID, as the evictor does. If a move that has ended has that
// name, it stays on record, and the new one gets a suffix.
func createMove(ctx context.Context, c client.Client, pod *corev1.Pod, o *moveOptions) (*v1alpha1.PodMove, error) {
	move := &v1alpha1.PodMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: string(pod.UID)},
		Spec:       v1alpha1.PodMoveSpec{PodName: pod.Name, PodUID: pod.UID, TargetNode: o.target, Order: o.order()},
	}
	earlier := &v1alpha1.PodMove{}
	switch err := c.Get(ctx, client.ObjectKeyFromObject(move), earlier); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, err
	case !earlier.Finished():
		return nil, exitWith(exitGoalUnmet, "podmove/%s is already moving the pod to %s", earlier.Name,
			cmp.Or(earlier.Spec.TargetNode, "another node"))
	case earlier.Status.BackoffUntil != nil && time.Now().Before(earlier.Status.BackoffUntil.Time):
		return nil, exitWith(exitGoalUnmet, "the pod's last move failed (%s), so it stays until %s", earlier.Status.Reason, earlier.Status.BackoffUntil.UTC().Format(time.RFC3339))
	default:
		move.Name, move.GenerateName = "", earlier.Name+"-"
	}
	if err := create(ctx, c, move); err != nil {
		return nil, fmt.Errorf("creating the move: %w", err)
	}
	return move, nil
}

func (o *moveOptions) outcome(ctx context.Context, move *v1alpha1.PodMove, err error) error {
	switch status := &move.Status; {
	case errors.Is(err, follow.ErrDeleted):
		return exitWith(exitFailed, "podmove/%s %w", move.Name, err)
	case err != nil && ctx.Err() != nil:
		return exitWith(exitInterrupted, "%w; the move goes on. To call it off: kubectl delete podmove -n %s %s", context.Cause(ctx), move.Namespace, move.Name)
	case err != nil:
		return fmt.Errorf("podmove/%s goes on, but cannot be followed: %w", move.Name, err)
	case status.Phase != v1alpha1.MoveSucceeded:
		return exitWith(exitFailed, "the move ended as %s (%s): %s", status.Phase, status.Reason, status.Message)
	case o.target != "" && status.Replacement.Node != o.target:
		return exitWith(exitGoalUnmet, "the replacement is Ready, but on %s", status.Replacement.Node)
	}
	return nil
}
