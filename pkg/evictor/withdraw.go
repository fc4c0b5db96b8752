package evictor

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// withdrawCommand is what the chart runs before an uninstall.
func withdrawCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "withdraw",
		Short: "Delete every request and move, and wait until the running evictor has undone what they did",
		Args:  cobra.NoArgs, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := ctrl.GetConfig()
			if err != nil {
				return fmt.Errorf("finding the cluster: %w", err)
			}
			c, err := client.New(config, client.Options{})
			if err != nil {
				return err
			}
			return withdraw(cmd.Context(), c, timeout)
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the evictor.")
	return cmd
}

// withdraw deletes until nothing is left, since a request may make one more move as it goes.
func withdraw(ctx context.Context, c client.Client, timeout time.Duration) error {
	var left []metav1.PartialObjectMetadata
	err := wait.PollUntilContextTimeout(ctx, time.Second/2, timeout, true, func(context.Context) (bool, error) {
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
			if err := c.Delete(ctx, &obj); client.IgnoreNotFound(err) != nil {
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
