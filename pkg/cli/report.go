package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/examine"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Say what is at risk, what is wasted, and which requests to apply",
		Long: `Say what is at risk in a cluster, what is wasted, and what to do next. It
recommends one set of requests that come to rest together and suit the autoscaler,
and shows the cluster as they would leave it. It changes nothing.`,
		Example: `  # A first look
  kubectl rebalance report

  # The requests that it recommends, ready for git, and their moves
  kubectl rebalance report -o requests > requests.yaml
  kubectl rebalance plan --request requests.yaml

  # A page to pass round
  kubectl rebalance report -o html > report.html`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in := addInputFlags(cmd)
	a.addAllNamespacesFlag(cmd)
	in.addPricesFlag(cmd)
	scaler := addAutoscalerFlag(cmd)
	out := addOutputFlag(cmd, formatJSON, formatYAML, formatHTML, formatRequests)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.report(cmd.Context(), in, scaler, out) }
	return cmd
}

func (a *app) report(ctx context.Context, in *input, scaler autoscalerFlag, out *output) error {
	question, c, err := a.read(ctx, in)
	if err != nil {
		return err
	}
	if err := checkNames(c.Authored); err != nil {
		return err
	}
	for _, namespace := range a.namespaces() {
		if !hasPodsIn(c.Snapshot, namespace) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("namespace %q has no pod, so nothing is found in it; is the name misspelt?", namespace))
		}
	}
	c.SampleAll(ctx)
	question.Run, question.Usage = 1, c.Readings()
	subject := a.subject(question, scaler)
	if out.format == formatRequests {
		return cmp.Or(a.printRequests(ctx, subject), a.warn(c.Warnings...))
	}
	overview, err := think(a, func() (*report.Overview, error) { return examine.Overview(ctx, subject, c.Warnings) })
	if err != nil {
		return err
	}
	return cmp.Or(out.print(a.Out, overview, overview.Write), a.warn(overview.Warnings...))
}

func hasPodsIn(snapshot *cluster.Snapshot, namespace string) bool {
	inIt := func(pod *cluster.Pod) bool { return pod.Namespace == namespace }
	runsOne := func(node *cluster.Node) bool { return slices.ContainsFunc(node.Pods, inIt) }
	return slices.ContainsFunc(snapshot.Pending, inIt) || slices.ContainsFunc(snapshot.Nodes, runsOne)
}

func (a *app) printRequests(ctx context.Context, subject examine.Subject) error {
	recommended, err := think(a, func() (report.Recommendation, error) { return examine.Recommend(ctx, subject) })
	if err != nil {
		return err
	}
	file, err := recommended.YAML()
	if err != nil {
		return err
	}
	_, err = io.WriteString(a.Out, file)
	return err
}

// autoscalerFlag is --cluster-autoscaler, which overrules what the cluster shows.
type autoscalerFlag struct {
	cmd   *cobra.Command
	value *bool
}

const autoscalerFlagName = "cluster-autoscaler"

func addAutoscalerFlag(cmd *cobra.Command) autoscalerFlag {
	return autoscalerFlag{cmd, cmd.Flags().Bool(autoscalerFlagName, false,
		"Whether cluster-autoscaler removes empty nodes. Say so where it has no pod, as on GKE and AKS.")}
}

func (a *app) subject(question planner.Input, scaler autoscalerFlag) examine.Subject {
	autoscalers := examine.AutoscalersOf(question.Snapshot)
	if scaler.cmd.Flags().Changed(autoscalerFlagName) {
		autoscalers.ClusterAutoscaler = *scaler.value
	}
	return examine.Subject{Input: question, Namespaces: a.namespaces(), Autoscalers: autoscalers}
}
