package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/dump"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/admission"
)

// besidePlan are the flags of run and plan that do not change which pods move where.
var besidePlan = []string{"plan", "batch-size", "batch-interval", "progress-deadline", "wait", "timeout", "dry-run",
	"output", "filename", "scheduler-config", "prices"}

// checkPlanFlags refuses the flags that would change a reviewed plan's policy.
func checkPlanFlags(cmd *cobra.Command, path string) (err error) {
	if !cmd.Flags().Changed("plan") {
		return nil
	}
	if path == "" { // An unset shell variable must not run the default policy.
		return errors.New("--plan: the value is empty")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		connects := cmd.InheritedFlags().Lookup(flag.Name) != nil && flag.Name != "namespace"
		if !connects && !slices.Contains(besidePlan, flag.Name) {
			err = fmt.Errorf("--%s does not go with --plan, which runs under the plan's own policy; make another plan",
				flag.Name)
		}
	})
	return err
}

// errNoMoves is no fault: a plan may well be empty.
var errNoMoves = errors.New("the plan has no moves")

// reviewedRequest returns the request that makes the moves in a file which plan wrote, and no others.
func (a *app) reviewedRequest(path string) (*v1alpha1.RebalanceRequest, error) {
	var requests []*v1alpha1.RebalanceRequest
	err := dump.Documents(path, a.In, func(document []byte) error {
		request, err := decodePlan(document)
		requests = append(requests, request)
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("--plan takes what plan -o json or -o yaml prints: %w", err)
	case len(requests) != 1:
		return nil, fmt.Errorf("--plan: %s holds %d plans, and one is needed", path, len(requests))
	case requests[0] == nil:
		return nil, errNoMoves
	}
	return requests[0], nil
}

// decodePlan returns nil for a plan without moves.
func decodePlan(document []byte) (*v1alpha1.RebalanceRequest, error) {
	var plan struct {
		Moves    []json.RawMessage `json:"moves"`
		Requests []json.RawMessage `json:"requests"`
		Policy   struct {
			Spec map[string]any `json:"spec"`
		} `json:"policy"`
	}
	switch err := json.Unmarshal(document, &plan); {
	case err != nil:
		return nil, err
	case plan.Requests != nil:
		return nil, errors.New("it is a plan of several requests; apply those, or plan one of them with --request NAME")
	case plan.Moves == nil || plan.Policy.Spec == nil:
		return nil, errors.New("it lacks moves or policy.spec")
	case len(plan.Moves) == 0:
		return nil, nil
	case len(plan.Moves) > v1alpha1.MaxPlanMoves:
		return nil, fmt.Errorf("it has %d moves, and the limit is %d; plan with --max-moves", len(plan.Moves),
			v1alpha1.MaxPlanMoves)
	}
	spec := plan.Policy.Spec
	// These say whether and how often the request that was planned runs. Whoever runs the plan has decided that.
	for _, field := range []string{"intervalSeconds", "dryRun", "suspend"} {
		delete(spec, field)
	}
	spec["plan"] = map[string]any{"moves": plan.Moves}
	text, err := json.Marshal(map[string]any{"spec": spec})
	if err != nil {
		return nil, err
	}
	request, err := admission.Decode(text)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, move := range request.Spec.Plan.Moves {
		pod := move.Namespace + "/" + move.Pod
		if seen[pod] || slices.Contains([]string{move.Namespace, move.Pod, move.From, move.To}, "") {
			return nil, fmt.Errorf("the move of %s is there twice, or lacks its namespace, pod, from or to", pod)
		}
		seen[pod] = true
	}
	return request, nil
}

// planOutcome ends a run of a reviewed plan, which is judged by its moves rather than by its goal.
func planOutcome(out *terminal.Printer, request *v1alpha1.RebalanceRequest) error {
	status, planned := &request.Status, len(request.Spec.Plan.Moves)
	out.Line()
	out.Line(terminal.Bold.Sprintf("%s after %d of %s.", status.Phase, status.TotalPodsEvicted,
		terminal.Count(planned, "planned move")))
	if len(status.Skipped) > 0 {
		var rows [][]terminal.Text
		for _, pod := range status.Skipped {
			rows = append(rows, terminal.Row(pod.Namespace+"/"+pod.Pod, string(pod.Reason), pod.Message))
		}
		out.Line()
		out.Table([]string{"SKIPPED", "REASON", "DETAIL"}, rows)
	}
	switch err := out.Flush(); {
	case err != nil:
		return err
	case status.Phase == v1alpha1.RequestFailed:
		return exitWith(exitFailed, "rebalancerequest/%s failed: %s", request.Name, status.Message)
	case int(status.TotalPodsEvicted) < planned:
		return exitWith(exitGoalUnmet, "%s no longer held", terminal.Count(planned-int(status.TotalPodsEvicted), "move"))
	}
	return nil
}
