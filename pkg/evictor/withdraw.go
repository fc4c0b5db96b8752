package evictor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cleanup"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/daemon"
)

// hookPoll is the pause between two looks at what the running evictor has undone.
const hookPoll = time.Second / 2

// hookCommand returns a command for one of the chart's hooks, which waits for the running evictor.
func hookCommand(use, short string, run func(context.Context, client.Client, time.Duration) error) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := ctrl.GetConfig()
			if err != nil {
				return fmt.Errorf("finding the cluster: %w", err)
			}
			scheme, err := daemon.NewScheme()
			if err != nil {
				return err
			}
			c, err := client.New(config, client.Options{Scheme: scheme})
			if err != nil {
				return err
			}
			return run(cmd.Context(), c, timeout)
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the evictor.")
	return cmd
}

// withdrawCommand is what the chart runs before an uninstall.
func withdrawCommand() *cobra.Command {
	var schedulers []string
	var namespace string
	cmd := hookCommand("withdraw", "Delete every request and move, and wait until the running evictor has undone what they did",
		func(ctx context.Context, c client.Client, timeout time.Duration) error {
			if err := refuseIfNeeded(ctx, c, namespace, schedulers); err != nil {
				return err
			}
			return withdraw(ctx, c, timeout)
		})
	cmd.Flags().StringSliceVar(&schedulers, "schedulers", nil, "Do nothing, and fail, if a workload names one of these schedulers.")
	cmd.Flags().StringVar(&namespace, "namespace", metav1.NamespaceSystem, "Namespace of the scheduler's Deployment.")
	return cmd
}

// forceAnnotation on the scheduler's Deployment lets an uninstall go ahead. A value of the chart would not
// do alone, since Helm cannot upgrade a release whose uninstall has failed.
const forceAnnotation = "kore.boring.io/force-uninstall"

// refuseIfNeeded names the workloads whose new pods would stay Pending without the schedulers.
func refuseIfNeeded(ctx context.Context, c client.Client, namespace string, schedulers []string) error {
	const deploymentName, mostNamed = "rebalance-scheduler", 20
	if len(schedulers) == 0 {
		return nil
	}
	scheduler := &appsv1.Deployment{}
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: deploymentName}, scheduler)
	if err != nil || scheduler.Annotations[forceAnnotation] == "true" {
		return client.IgnoreNotFound(err)
	}
	workloads, err := cleanup.Workloads(ctx, c, schedulers)
	if err != nil || len(workloads) == 0 {
		return err
	}
	var names []string
	for _, w := range workloads[:min(len(workloads), mostNamed)] {
		names = append(names, fmt.Sprintf("%s %s/%s", w.Kind, w.Namespace, w.Name))
	}
	return fmt.Errorf("nothing was removed: %d workload(s) name our scheduler, and their new pods would stay Pending: %s.\n"+
		"Remove their schedulerName; kubectl rebalance cleanup --dry-run lists them all. To uninstall anyway, first run:\n"+
		"  kubectl -n %s annotate deployment %s %s=true", len(workloads), strings.Join(names, ", "), namespace, deploymentName, forceAnnotation)
}

// deleteForGood deletes a move or a request. It first marks a request, so that the evictor does not put it back.
func deleteForGood(ctx context.Context, c client.Client, obj *metav1.PartialObjectMetadata) error {
	if obj.Kind == "RebalanceRequest" {
		marked := obj.DeepCopy()
		metav1.SetMetaDataAnnotation(&marked.ObjectMeta, v1alpha1.WithdrawnAnnotation, "true")
		if err := c.Patch(ctx, marked, client.MergeFrom(obj)); err != nil {
			return err
		}
	}
	return c.Delete(ctx, obj)
}

// withdraw deletes until nothing is left, since a request may make one more move as it goes.
func withdraw(ctx context.Context, c client.Client, timeout time.Duration) error {
	var left []metav1.PartialObjectMetadata
	err := wait.PollUntilContextTimeout(ctx, hookPoll, timeout, true, func(context.Context) (bool, error) {
		left = nil
		for _, kind := range []string{"RebalanceRequestList", "PodMoveList"} {
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
			if err := c.List(ctx, list); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
				return false, err
			}
			left = append(left, list.Items...)
		}
		for _, obj := range left {
			// A pause goes last, or what it holds back would start.
			if obj.DeletionTimestamp != nil || obj.Namespace == "" && obj.Name == v1alpha1.PauseName && len(left) > 1 {
				continue
			}
			if err := deleteForGood(ctx, c, &obj); client.IgnoreNotFound(err) != nil {
				return false, err
			}
		}
		return len(left) == 0, nil
	})
	if wait.Interrupted(err) && len(left) > 0 {
		return fmt.Errorf("%s %s and %d more are still there after %s; "+
			"if no evictor is running, run kubectl rebalance cleanup",
			left[0].Kind, left[0].Name, len(left)-1, timeout)
	}
	return err
}
