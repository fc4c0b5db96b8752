package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/exec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/follow"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/policy"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// callTimeout bounds the calls that Ctrl-C must not cut short.
const callTimeout = 30 * time.Second

// waiting is the flags of a command that follows what it created.
type waiting struct {
	wait    bool
	timeout time.Duration
}

func (w *waiting) addFlags(cmd *cobra.Command, onTimeout string) {
	cmd.Flags().BoolVar(&w.wait, "wait", true, "Follow it to its end.")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 0, onTimeout+" after this long (default no limit).")
}

// context ends on Ctrl-C or at the timeout.
func (w *waiting) context(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	if w.timeout <= 0 {
		return ctx, stop
	}
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout, fmt.Errorf("timed out after %s", w.timeout))
	return ctx, func() { cancel(); stop() }
}

// create outlasts Ctrl-C, or nobody would know whether pods are being evicted.
func create(ctx context.Context, c client.Client, object client.Object) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	return c.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict))
}

func exitWith(code int, format string, args ...any) error {
	return exec.CodeExitError{Code: code, Err: fmt.Errorf(format, args...)}
}

type runOptions struct {
	policy policy.Flags
	plan   string
	waiting
	dryRun bool
	output *output
}

func (a *app) runCommand() *cobra.Command {
	o := &runOptions{}
	cmd := &cobra.Command{
		Use:   "run [NAME]",
		Short: "Create a one-shot request and follow it",
		Long: `Create a one-shot RebalanceRequest from the flags that plan takes, and follow
it. This evicts pods. Ctrl-C suspends the request.

With --plan it makes the moves of a saved plan and no others, under that plan's
policy. Each is checked again, and skipped if it no longer holds.

Exit codes: 0 the goal is met, a packing did all that it can, or the whole plan
was made; 2 it is not so, and the run can do no more; 3 the request failed or was
deleted; 4 interrupted or timed out; 1 any other error.`,
		Example: `  # Bring every node under 70%
  kubectl rebalance run --high cpu=70,memory=70

  # Make exactly the moves that were reviewed
  kubectl rebalance plan --high 70 -o json > plan.json
  kubectl rebalance run --plan plan.json

  # Return from on-demand to spot nodes
  kubectl rebalance run --drain karpenter.sh/capacity-type=on-demand --to karpenter.sh/capacity-type=spot

  # Only write the request, to keep it in Git
  kubectl rebalance run nightly --even --dry-run -o yaml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkPlanFlags(cmd, o.plan); err != nil {
				return err
			}
			return apiFault(a.run(cmd.Context(), o, args))
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&o.plan, "plan", "",
		"Make the moves in this `file`, which plan -o json wrote, or - for standard input.")
	o.policy.AddPlanFlags(cmd)
	o.policy.AddPaceFlags(cmd)
	o.addFlags(cmd, "Suspend the request")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Print the request and create nothing. To see its moves, use plan.")
	o.output = addOutputFlag(cmd, formatJSON, formatYAML)
	return cmd
}

func (a *app) run(ctx context.Context, o *runOptions, args []string) error {
	if o.output.format != "" && !o.dryRun {
		return errors.New("--output goes with --dry-run")
	}
	request, err := a.oneShotRequest(ctx, o)
	if errors.Is(err, errNoMoves) {
		return a.warn("the plan has no moves, so there is nothing to run")
	} else if err != nil {
		return err
	}
	if len(args) > 0 {
		request.ObjectMeta = metav1.ObjectMeta{Name: args[0]}
	}
	if o.dryRun {
		return o.output.encode(a.Out, request)
	}
	c, err := a.client()
	if err != nil {
		return err
	}
	if request.Spec.Plan != nil {
		return a.carryOut(ctx, c, &o.waiting, request, planOutcome)
	}
	if err := a.checkSelection(ctx, &request.Spec); err != nil {
		return err
	}
	if planner.GoalOf(&request.Spec).Passive {
		o.wait = false // It has no end to wait for.
	}
	return a.carryOut(ctx, c, &o.waiting, request, outcome)
}

// checkSelection refuses a request that selects no node, which would have nothing to do.
func (a *app) checkSelection(ctx context.Context, spec *v1alpha1.RebalanceRequestSpec) error {
	nodes, err := a.listNodes(ctx)
	if apierrors.IsForbidden(err) {
		return nil // The request's own conditions will tell.
	}
	if err != nil {
		return err
	}
	selector, err := spec.SourceNodes()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return selector.Matches(labels.Set(n.Labels)) }) {
		return fmt.Errorf("no node matches %q; compare it with kubectl get nodes --show-labels", selector)
	}
	return nil
}

// carryOut creates a request, follows it, and has judge say how it ended.
func (a *app) carryOut(ctx context.Context, c client.Client, o *waiting, request *v1alpha1.RebalanceRequest,
	judge func(*terminal.Printer, *v1alpha1.RebalanceRequest) error) error {
	ctx, stop := o.context(ctx)
	defer stop()
	if err := create(ctx, c, request); err != nil {
		return fmt.Errorf("creating the request: %w", err)
	}
	out := terminal.NewPrinter(a.Out)
	out.Linef("rebalancerequest/%s created", request.Name)
	paused, _ := pause.Read(ctx, c) // Without the right to read that, the request's own status tells.
	if paused != "" {
		if err := a.warn(paused + resumeHint); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil || !o.wait {
		return err
	}

	switch err := follow.New(c, out).Request(ctx, request); {
	case err == nil:
		return judge(out, request)
	case errors.Is(err, follow.ErrDeleted):
		return exitWith(exitFailed, "rebalancerequest/%s %w", request.Name, err)
	case ctx.Err() != nil:
		stop()
		return suspend(ctx, c, request)
	default:
		return fmt.Errorf("rebalancerequest/%s is running, but cannot be followed: %w", request.Name, err)
	}
}

// oneShotRequest needs a cluster only for the flags that refer to it.
func (a *app) oneShotRequest(ctx context.Context, o *runOptions) (*v1alpha1.RebalanceRequest, error) {
	flags := &o.policy
	base, err := a.baseRequest(ctx, flags.Request)
	if o.plan != "" {
		base, err = a.reviewedRequest(o.plan)
	}
	if err != nil {
		return nil, err
	}
	if base.Spec.DryRun || base.Spec.Suspend {
		return nil, fmt.Errorf("%s sets dryRun or suspend, so it is not run; plan shows what it would do", flags.Request)
	}
	var nodes []*corev1.Node
	if flags.MayNameNodes() {
		if nodes, err = a.listNodes(ctx); err != nil {
			return nil, err
		}
	}
	request, err := flags.Apply(base, a.namespaces(), nodes)
	if err != nil {
		return nil, err
	}
	request.Spec.IntervalSeconds = 0
	return &v1alpha1.RebalanceRequest{TypeMeta: request.TypeMeta, ObjectMeta: metav1.ObjectMeta{GenerateName: "run-"}, Spec: request.Spec}, nil
}

func (a *app) baseRequest(ctx context.Context, nameOrFile string) (*v1alpha1.RebalanceRequest, error) {
	if nameOrFile == "" {
		return policy.Default(), nil
	}
	inFile, err := a.requestFile(nameOrFile)
	switch {
	case err != nil:
		return nil, err
	case len(inFile) > 1:
		return nil, fmt.Errorf("%s: holds %d RebalanceRequests, and run needs one; kubectl apply -f puts them all in force", nameOrFile, len(inFile))
	case len(inFile) == 1:
		return inFile[0], nil
	}
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	request := &v1alpha1.RebalanceRequest{}
	if err = c.Get(ctx, client.ObjectKey{Name: nameOrFile}, request); apierrors.IsNotFound(err) {
		return nil, errNoRequest(nameOrFile)
	}
	return request, err
}

func (a *app) listNodes(ctx context.Context) ([]*corev1.Node, error) {
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := c.List(ctx, list); err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	var nodes []*corev1.Node
	for _, item := range list.Items {
		nodes = append(nodes, &corev1.Node{ObjectMeta: item.ObjectMeta})
	}
	return nodes, nil
}

func outcome(out *terminal.Printer, request *v1alpha1.RebalanceRequest) error {
	status := &request.Status
	out.Line()
	out.Line(terminal.Bold.Sprintf("%s after %s.", status.Phase, terminal.Count(int(status.TotalPodsEvicted), "eviction")))
	if len(status.Blocked) > 0 {
		out.Line()
		report.WriteBlocked(out, status.Blocked)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	limited := slices.ContainsFunc(status.Blocked, func(b v1alpha1.BlockedSummary) bool { return b.Reason == v1alpha1.ReasonMoveLimit })
	switch {
	case status.Phase == v1alpha1.RequestFailed:
		return exitWith(exitFailed, "rebalancerequest/%s failed: %s", request.Name, status.Message)
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionGoalMet):
		return nil
	case meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionNodesMatched):
		return errors.New(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionNodesMatched).Message)
	case limited:
		return exitWith(exitGoalUnmet, "the goal is not met, and the run has reached a limit on its moves; another run may do more")
	case planner.GoalOf(&request.Spec).Packs:
		return nil // A packing asks for as few nodes as can be had, and some that are under its line may have to stay.
	}
	return exitWith(exitGoalUnmet, "the goal is not met, and no further move can help")
}

// suspend stops the evictions, which is what someone who presses Ctrl-C wants.
func suspend(ended context.Context, c client.Client, request *v1alpha1.RebalanceRequest) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ended), callTimeout)
	defer cancel()
	if err := c.Patch(ctx, request, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":true}}`))); err != nil {
		return fmt.Errorf("rebalancerequest/%s is STILL RUNNING, as it could not be suspended: %w", request.Name, err)
	}
	return exitWith(exitInterrupted, `%w; rebalancerequest/%s is suspended. Delete it, or resume it with: kubectl patch rbr %[2]s --type merge -p '{"spec":{"suspend":false}}'`,
		context.Cause(ended), request.Name)
}
