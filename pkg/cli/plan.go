package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/examine"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show which pods would move where, and why others would stay",
		Long: `Show which pods would move where, and why others would stay. Nothing is changed.

The policy is the request given with --request, or else a RebalanceRequest among
the -f files, or else to relieve nodes well above the mean. Flags change it.

Several requests take turns until none has a move left, and the plan shows the
cluster as they would leave it.`,
		Example: `  # What would it take to bring every node under 70%?
  kubectl rebalance plan --high cpu=70,memory=70 --all-pods

  # Could the on-demand nodes be emptied onto spot nodes?
  kubectl rebalance plan --drain karpenter.sh/capacity-type=on-demand --to karpenter.sh/capacity-type=spot

  # What would these requests do together?
  kubectl rebalance plan --request requests.yaml

  # Try a request on a saved cluster, and write a page for the change request
  kubectl rebalance plan -f cluster.json -f request.yaml -o html > plan.html`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in := addInputFlags(cmd)
	out := addOutputFlag(cmd, formatWide, formatJSON, formatYAML, formatHTML)
	in.addPlanFlags(cmd)
	reviewed := cmd.Flags().String("plan", "", "Show which moves in this `file`, which plan -o json wrote, still hold.")
	scaler := addAutoscalerFlag(cmd)
	ignoreRunFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := checkPlanFlags(cmd, *reviewed)
		if err == nil && *reviewed != "" {
			in.base, err = a.reviewedRequest(*reviewed)
		}
		if errors.Is(err, errNoMoves) {
			return a.warn("the plan has no moves, so there is nothing to check")
		}
		if err != nil {
			return err
		}
		return a.plan(cmd.Context(), in, scaler, out)
	}
	return cmd
}

// ignoreRunFlags accepts the flags that only say how run behaves, so that plan can take its place in a command line.
func ignoreRunFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("wait", true, "")
	cmd.Flags().Duration("timeout", 0, "")
	cmd.Flags().Bool("dry-run", false, "")
	for _, name := range []string{"wait", "timeout", "dry-run"} {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
}

func (a *app) plan(ctx context.Context, in *input, scaler autoscalerFlag, out *output) error {
	r, err := a.readWithRequests(ctx, in)
	if err != nil {
		return err
	}
	// The flag of a goal would make several requests all alike, so it needs one to be chosen.
	if len(r.bases) > 1 && !in.policy.HasGoal() {
		return a.planTogether(ctx, in, r, scaler, out)
	}
	question, warnings, err := r.forOneRequest(ctx, in, a.namespaces())
	if err != nil {
		return err
	}
	plan, err := think(a, func() (*report.Plan, error) {
		return examine.Plan(ctx, question, append(warnings, holdUps(question)...))
	})
	if err != nil {
		return err
	}
	plan.WarnOfPrices()
	write := func(p *terminal.Printer) { plan.Write(p, out.format == formatWide) }
	return cmp.Or(out.print(a.Out, plan, write), a.warn(plan.Warnings...))
}

// planTogether shows the cluster as several requests would leave it. The flags change each of them.
func (a *app) planTogether(ctx context.Context, in *input, r reading, scaler autoscalerFlag, out *output) error {
	if err := checkNames(r.bases); err != nil {
		return err
	}
	var requests []*v1alpha1.RebalanceRequest
	for _, base := range r.bases {
		request, err := in.policy.Apply(base, a.namespaces(), r.cluster.APINodes())
		if err != nil {
			return fmt.Errorf("request %s: %w", base.Name, err)
		}
		requests = append(requests, request)
	}
	if slices.ContainsFunc(slices.Concat(requests, r.cluster.Requests), func(r *v1alpha1.RebalanceRequest) bool { return r.Spec.ByUsage() }) {
		r.cluster.SampleAll(ctx)
	}
	r.question.Usage = r.cluster.Readings()
	outlook, err := think(a, func() (*report.Outlook, error) {
		return examine.Together(ctx, a.subject(r.question, scaler), requests)
	})
	if err != nil {
		return err
	}
	outlook.Warn(r.cluster.Warnings...)
	for _, request := range requests {
		r.question.Request = request
		outlook.Warn(holdUps(r.question)...)
	}
	write := func(p *terminal.Printer) { outlook.Write(p, out.format == formatWide) }
	return cmp.Or(out.print(a.Out, outlook, write), a.warn(outlook.Warnings...))
}

// checkNames refuses several requests that could not be told apart.
func checkNames(requests []*v1alpha1.RebalanceRequest) error {
	names := sets.New[string]()
	for _, request := range requests {
		switch {
		case request.Name == "" && len(requests) > 1:
			return errors.New("one of the requests in the files has no name")
		case names.Has(request.Name):
			return fmt.Errorf("two requests in the files are named %q", request.Name)
		}
		names.Insert(request.Name)
	}
	return nil
}
