package cli

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

const resumeHint = "; kubectl rebalance resume ends that"

// onCluster returns the RunE of a command that is about the whole installation.
func (a *app) onCluster(run func(context.Context, client.Client, *terminal.Printer) error) func(*cobra.Command,
	[]string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if *a.kube.Namespace != "" {
			return fmt.Errorf("--namespace: %s works on the whole cluster", cmd.Name())
		}
		c, err := a.client()
		if err != nil {
			return err
		}
		out := terminal.NewPrinter(a.Out)
		if err := run(cmd.Context(), c, out); err != nil {
			_ = out.Flush() // The first error matters more, and may carry an exit code.
			return apiFault(err)
		}
		return out.Flush()
	}
}

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Stop every new eviction in the cluster",
		Long: `Stop every new eviction in the cluster, until resume. That includes evacuations,
later requests and moves written by hand. Pods that are evicted already are
followed to their end, lent pods are given back, and half-drained nodes go back
into service.`,
		Example: `  kubectl rebalance pause --reason "incident 4711"`,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if utf8.RuneCountInString(reason) > pause.MaxReason {
				return fmt.Errorf("--reason may have up to %d characters", pause.MaxReason)
			}
			return nil
		},
		RunE: a.onCluster(func(ctx context.Context, c client.Client, out *terminal.Printer) error {
			return pauseAll(ctx, c, out, reason)
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "Why, for whoever finds the cluster paused.")
	return cmd
}

func pauseAll(ctx context.Context, c client.Client, out *terminal.Printer, reason string) error {
	err := create(ctx, c, pause.New(reason))
	if err == nil {
		out.Linef("Paused. No new eviction starts until kubectl rebalance resume.")
		return nil
	}
	if !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("NOT paused: %w", err)
	}
	paused, err := pause.Read(ctx, c)
	switch {
	case err != nil:
		return err
	case paused == "":
		return errors.New("NOT paused: another request has the name " + v1alpha1.PauseName + "; delete it and try again")
	}
	out.Linef("Nothing changed: %s.", paused)
	return nil
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "End a pause",
		Long:  "End a pause. Requests go on where they stopped, and one that was suspended stays so.",
		Args:  cobra.NoArgs,
		RunE: a.onCluster(func(ctx context.Context, c client.Client, out *terminal.Printer) error {
			request := &v1alpha1.RebalanceRequest{}
			if err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.PauseName}, request); client.IgnoreNotFound(err) != nil {
				return err
			}
			if !pause.Is(request) {
				out.Linef("Nothing changed: evictions are not paused.")
				return nil
			}
			if err := c.Delete(ctx, request, client.Preconditions{UID: &request.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
			out.Linef("Resumed.")
			return nil
		}),
	}
}

// holdUps says what would keep a plan from being carried out now.
func holdUps(in planner.Input) (warnings []string) {
	if paused := pause.In(in.Snapshot); paused != "" {
		warnings = append(warnings, paused+resumeHint)
	}
	if in.Request.Spec.Suspend {
		warnings = append(warnings, "the request is suspended, so no pod would move until it is resumed")
	}
	if in.Request.Spec.DryRun {
		warnings = append(warnings, "the request is a dry run, so it moves no pod")
	}
	if open, err := in.Request.Spec.InWindow(in.Now); err == nil && !open {
		warnings = append(warnings, "none of the request's windows is open now, so no pod would move until one is")
	}
	return warnings
}
