package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/examine"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// explainable has kubectl's words for each kind that explain takes.
var explainable = map[string][]string{
	"Pod": {"pod", "pods", "po"}, "Node": {"node", "nodes", "no"},
	"Deployment":  {"deployment", "deployments", "deploy", "deployment.apps"},
	"StatefulSet": {"statefulset", "statefulsets", "sts", "statefulset.apps"},
}

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain (pod | deployment | statefulset)/[NAMESPACE/]NAME | node/NAME",
		Short: "Tell why a pod moves or stays, or what becomes of a workload or a node",
		Long: `Tell why a pod moves or stays, or what becomes of a workload or a node. It answers
for each request in force or, with a goal flag or --request, for the plan that
those flags would give. For a pod or a workload, -n says where it is and does not
narrow the plan. For a Pending pod it tells why it does not fit, and which moves
would let it.

With rights in one namespace only, it tells which opt-outs, windows and freezes
apply, what has moved lately, and what it could not see.`,
		Example: `  # Why does this pod not move?
  kubectl rebalance explain pod/db-0 -n shop

  # Would it move off a node above 70%?
  kubectl rebalance explain pod/db-0 -n shop --high cpu=70,memory=70

  # Would this workload be spread out again?
  kubectl rebalance explain deployment/web -n shop --repair --all-pods

  # What keeps this node from being emptied?
  kubectl rebalance explain node/worker-3 --drain worker-3 --all-pods`,
		Args: func(_ *cobra.Command, args []string) error {
			_, _, err := parseTarget(args)
			return err
		},
		ValidArgsFunction: a.completeTarget,
	}
	in := addInputFlags(cmd)
	out := addOutputFlag(cmd, formatJSON, formatYAML)
	in.addPlanFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.explain(cmd.Context(), in, out, args) }
	return cmd
}

// parseTarget takes TYPE/NAME or TYPE NAME, as kubectl does.
func parseTarget(args []string) (kind, name string, err error) {
	word, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	for kind, words := range explainable {
		if name != "" && len(args) <= 2 && slices.Contains(words, strings.ToLower(word)) {
			return kind, name, nil
		}
	}
	return "", "", errors.New("name one thing to explain: pod/NAME or node/NAME, or deployment/NAME or statefulset/NAME")
}

func (a *app) completeTarget(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch {
	case len(args) > 0:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case strings.HasPrefix(typed, "pod/"):
		return a.completeNames(cmd, "Pod", "pod/")
	case strings.HasPrefix(typed, "node/"):
		return a.completeNames(cmd, "Node", "node/")
	}
	return []string{"pod/", "node/", "deployment/", "statefulset/"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// subject is what explain is asked about. A node has no namespace, and in files the others need none.
type subject struct {
	report.WorkloadName
	// scope has the namespaces that the plan is narrowed to.
	scope []string
}

// explained is an explanation, with what it was planned from and the warnings of reading and planning.
type explained struct {
	report.Explanation
	question planner.Input
	warnings []string
}

func (a *app) explain(ctx context.Context, in *input, out *output, args []string) (err error) {
	s := subject{scope: a.namespaces()}
	s.Kind, s.Name, err = parseTarget(args)
	if err == nil && s.Kind != "Node" {
		s.scope = nil // For a pod or a workload, --namespace only says where it is.
		s.Namespace, s.Name, err = a.locatePod(s.Name, len(in.files) == 0)
	}
	if err != nil {
		return err
	}
	e, err := a.explainByPlanning(ctx, in, s)
	if apierrors.IsForbidden(err) && s.Kind != "Node" {
		return apiFault(a.explainToTeam(ctx, in, out, s))
	}
	if err != nil {
		return err
	}
	return cmp.Or(out.print(a.Out, e.Explanation, e.Write), a.warn(slices.Concat(e.warnings, holdUps(e.question))...))
}

func (a *app) explainByPlanning(ctx context.Context, in *input, s subject) (explained, error) {
	r, err := a.readWithRequests(ctx, in)
	if err != nil {
		return explained{}, err
	}
	if in.policy.HasGoal() || in.policy.Request != "" && len(r.bases) == 1 {
		question, warnings, err := r.forOneRequest(ctx, in, s.scope)
		if err != nil {
			return explained{}, err
		}
		return think(a, func() (explained, error) { return s.explain(ctx, question, warnings) })
	}
	if in.policy.Request != "" { // A file of several requests counts as applied, like one that is given with -f.
		r.cluster.Authored = r.bases
		r.question.Others = r.cluster.Unapplied()
	}
	q := inquiry{subject: s, flags: in, cluster: r.cluster, question: r.question}
	return think(a, func() (explained, error) { return q.askEachRequest(ctx) })
}

// explainToTeam answers somebody who may not read the whole cluster.
func (a *app) explainToTeam(ctx context.Context, in *input, out *output, s subject) error {
	config, configErr := a.restConfig()
	profiles, profilesErr := profile.Load(in.schedulerConfig)
	if err := cmp.Or(configErr, profilesErr); err != nil {
		return err
	}
	snapshot, err := cluster.ReadNamespace(ctx, config, s.Namespace)
	if apierrors.IsForbidden(err) && len(a.namespaces()) == 0 {
		return fmt.Errorf("%w; name your namespace with -n", err)
	}
	if err != nil {
		return err
	}
	e, err := report.NewTeamExplanation(planner.Input{Snapshot: snapshot, Profiles: profiles, Now: time.Now()}, s.WorkloadName)
	if err != nil {
		return err
	}
	return out.print(a.Out, e, e.Write)
}

// explain plans one request. warnings are those of reading the cluster.
func (s subject) explain(ctx context.Context, question planner.Input, warnings []string) (e explained, err error) {
	e.question, e.warnings = question, warnings
	if s.Kind == "Pod" {
		pod, err := findPod(question.Snapshot, s.Namespace, s.Name)
		if err != nil {
			return e, fmt.Errorf("%w%s", err, report.Successor(question.Snapshot, s.WorkloadName))
		}
		e.Explanation, err = explainPod(ctx, question, pod)
		if err != nil {
			return e, err
		}
		return e, e.Surroundings().AddWorkload(question, []*cluster.Pod{pod})
	}
	plan, err := examine.Plan(ctx, question, warnings)
	if err != nil {
		return e, err
	}
	e.warnings = plan.Warnings
	if s.Kind == "Node" {
		e.Explanation, err = plan.ExplainNode(s.Name)
	} else {
		e.Explanation, err = plan.ExplainWorkload(s.WorkloadName)
	}
	return e, err
}

func explainPod(ctx context.Context, question planner.Input, pod *cluster.Pod) (report.Explanation, error) {
	if pod.Spec.NodeName == "" {
		return explainPending(ctx, question, pod)
	}
	survey, err := planner.Look(ctx, question)
	if err != nil {
		return nil, err
	}
	why, err := planner.Explain(ctx, question, pod)
	if err != nil {
		return nil, err
	}
	return report.NewPodExplanation(question, &survey, pod, &why)
}

// explainPending plans with the goal makeRoom, whichever was asked for, and however briefly the pod has waited.
func explainPending(ctx context.Context, question planner.Input, pod *cluster.Pod) (report.Explanation, error) {
	if spec := &question.Request.Spec; spec.MakeRoom == nil {
		spec.SetGoal(v1alpha1.GoalMakeRoom)
		spec.MakeRoom.PendingSeconds = new(int32(0))
		*spec = *spec.WithDefaults()
	}
	why, err := planner.Objections(ctx, question, pod)
	if err != nil {
		return nil, err
	}
	made, err := planner.Make(ctx, question)
	return report.NewPendingExplanation(question, &made, pod, &why), err
}

// locatePod takes NAMESPACE/NAME, as plan prints it, or a name alone. The
// kubeconfig's namespace says nothing about a dump, so it is used only if live.
func (a *app) locatePod(text string, live bool) (namespace, name string, err error) {
	given := *a.kube.Namespace
	namespace, name, qualified := strings.Cut(text, "/")
	switch {
	case len(a.namespaces()) > 1:
		return "", "", fmt.Errorf("a pod is in one namespace, but --namespace names %s", strings.Join(a.namespaces(), " and "))
	case qualified && given != "" && given != namespace:
		return "", "", fmt.Errorf("%s is not in --namespace %s", text, given)
	case qualified:
		return namespace, name, nil
	case !live:
		return given, text, nil
	}
	namespace, err = a.podNamespace()
	return namespace, text, err
}

// findPod looks in every namespace if none is given.
func findPod(snapshot *cluster.Snapshot, namespace, name string) (*cluster.Pod, error) {
	var found *cluster.Pod
	var namespaces []string
	pods := slices.Clone(snapshot.Pending)
	for _, node := range snapshot.Nodes {
		pods = append(pods, node.Pods...)
	}
	for _, pod := range pods {
		if pod.Name == name && pod.Namespace == namespace {
			return pod, nil
		} else if pod.Name == name {
			found, namespaces = pod, append(namespaces, pod.Namespace)
		}
	}
	slices.Sort(namespaces)
	switch {
	case found == nil:
		return nil, fmt.Errorf("no node runs a pod %q, and none of that name is Pending", name)
	case namespace == "" && len(namespaces) == 1:
		return found, nil
	}
	return nil, fmt.Errorf("pod %q runs in namespace %s; say which is meant with -n", name, strings.Join(namespaces, ", "))
}
