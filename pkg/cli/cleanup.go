package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/cleanup"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

type cleanupOptions struct {
	dryRun, force   bool
	schedulerConfig string
}

func (a *app) cleanupCommand() *cobra.Command {
	var o cleanupOptions
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove the taints, gates, holds and finalizers that a removed evictor left",
		Long: `Remove the taints, scheduling gates, placeholders, holds and finalizers that a
removed evictor left, give lent pods back to their ReplicaSets, and list the
workloads that still name our scheduler. No workload loses a replica, and nobody
else's gate, taint or cordon is touched.`,
		Example: `  # Before uninstalling: which workloads depend on rebalance-scheduler?
  kubectl rebalance cleanup --dry-run

  # After it
  kubectl rebalance cleanup`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := terminal.NewPrinter(a.Out)
			return errors.Join(apiFault(a.cleanup(cmd.Context(), out, o)), out.Flush())
		},
	}
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Only show what would be removed.")
	cmd.Flags().BoolVar(&o.force, "force", false, "Go ahead although an evictor holds its lease.")
	addSchedulerConfigFlag(cmd, &o.schedulerConfig)
	return cmd
}

func (a *app) cleanup(ctx context.Context, out *terminal.Printer, o cleanupOptions) error {
	if *a.kube.Namespace != "" {
		return errors.New("--namespace: cleanup works on the whole cluster")
	}
	profiles, err := profile.Load(o.schedulerConfig)
	if err != nil {
		return err
	}
	c, err := a.client()
	if err != nil {
		return err
	}
	suffix := ""
	if o.dryRun {
		c, suffix = client.NewDryRunClient(c), " (dry run)"
	} else if !o.force {
		lease, err := cleanup.LiveLease(ctx, c, "rebalance-evictor", time.Now())
		if err != nil {
			return err
		}
		if lease != nil {
			return fmt.Errorf("an evictor still holds the lease %s/%s and may be moving pods; stop it and try again, or use --force", lease.Namespace, lease.Name)
		}
	}

	changes := 0
	if err := cleanup.Remove(ctx, c, func(object, change string) {
		changes++
		out.Linef("%s %s%s", object, change, suffix)
	}); err != nil {
		return err
	}
	if changes == 0 {
		out.Linef("No taints, holds or finalizers are left.")
	}

	ours := slices.DeleteFunc(slices.Collect(maps.Keys(profiles)), func(name string) bool { return name == corev1.DefaultSchedulerName })
	workloads, err := cleanup.Workloads(ctx, c, ours)
	if err != nil {
		return err
	}
	printWorkloads(out, workloads)
	return nil
}

func printWorkloads(out *terminal.Printer, workloads []cleanup.Workload) {
	if len(workloads) == 0 {
		out.Linef("No workload names our scheduler.")
		return
	}
	out.Line()
	out.Linef("These still name our scheduler. Remove their schedulerName, or without it their new pods stay Pending:")
	var rows [][]terminal.Text
	for _, w := range workloads {
		rows = append(rows, terminal.Row(w.Namespace, w.Kind, w.Name, w.Scheduler))
	}
	out.Table([]string{"NAMESPACE", "KIND", "NAME", "SCHEDULER"}, rows)
}
