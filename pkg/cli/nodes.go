package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

type nodesOptions struct {
	input    *input
	output   *output
	selector string
	limit    int
}

func (a *app) nodesCommand() *cobra.Command {
	var o nodesOptions
	cmd := &cobra.Command{
		Use:     "nodes",
		Aliases: []string{"node"},
		Short:   "Show each node's load, the overloaded ones first",
		Long: `Show each node's load, the overloaded ones first, and the cluster's buffer.

Load is what pods request over what the node can allocate or, with --usage, what
they use. The other of the two stands beside it where it is known. The | in a
bar is the line.`,
		Example: `  # Against the default line, which lies 10 points above the mean
  kubectl rebalance nodes

  # One pool, against a line of your own
  kubectl rebalance nodes -l pool=web --high cpu=70,memory=80`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.nodes(cmd.Context(), &o) },
	}
	o.input = addInputFlags(cmd)
	o.output = addOutputFlag(cmd, formatJSON, formatYAML)
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "Show only the nodes with these `labels`. The line and the buffer stay the cluster's.")
	cmd.Flags().IntVar(&o.limit, "limit", 30, "The most nodes in the table, or 0 for all.")
	o.input.policy.AddLineFlags(cmd)
	return cmd
}

func (a *app) nodes(ctx context.Context, o *nodesOptions) error {
	shown, err := labels.Parse(o.selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	if o.limit < 0 {
		return errors.New("--limit must not be negative")
	}
	question, warnings, err := a.load(ctx, o.input, nil)
	if err != nil {
		return err
	}
	spec := &question.Request.Spec
	if !planner.GoalOf(spec).HasLine {
		spec.SetGoal(v1alpha1.GoalLoad)
		*spec = *spec.WithDefaults()
	}
	if !question.Snapshot.Covers("Pod") {
		warnings = append(warnings, "the input has no Pods, so every node looks empty")
	}
	if question.Request.Spec.ByUsage() && question.Usage.Fault != "" {
		warnings = append(warnings, "readings are missing: "+question.Usage.Fault)
	}
	survey, err := think(a, func() (planner.Survey, error) { return planner.Look(ctx, question) })
	if err != nil {
		return err
	}
	nodes, err := report.NewNodes(question, &survey, shown)
	if err != nil {
		return err
	}
	write := func(p *terminal.Printer) { nodes.Write(p, o.limit) }
	return cmp.Or(o.output.print(a.Out, nodes, write), a.warn(warnings...))
}
