// Package policy turns flags and files into the RebalanceRequest that a
// command plans or runs.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

type spec = v1alpha1.RebalanceRequestSpec

// option is one flag, and the edit that it makes to a request.
type option struct {
	name, short string
	// value names the argument in help. It is empty for a switch.
	value string
	usage string
	// goal is the goal that giving the flag chooses, if any.
	goal  v1alpha1.Goal
	apply func(e *edit, value string) error
}

// edit is a request being changed, and the nodes that flags may name.
type edit struct {
	*spec
	nodes      []*corev1.Node
	rulesGiven bool
}

const nodesValue = "nodes"

var loadOptions = []option{
	{name: "high", value: "percents", goal: v1alpha1.GoalLoad,
		usage: "Relieve nodes above this line, such as cpu=70,memory=70. By default the line is the mean plus --tolerance.",
		apply: func(e *edit, v string) error { return setThresholds(&e.Load.High, v) }},
	{name: "tolerance", value: "percent", goal: v1alpha1.GoalLoad,
		usage: "How many points above the mean the default line lies (default 10).",
		apply: func(e *edit, v string) error { return setPercent(&e.Load.Tolerance, v) }},
	{name: "floor", value: "percent", goal: v1alpha1.GoalLoad,
		usage: "The lowest that the default line can be (default 50).",
		apply: func(e *edit, v string) error { return setPercent(&e.Load.Floor, v) }},
	{name: "usage", goal: v1alpha1.GoalLoad,
		usage: "Go by the CPU and memory that metrics.k8s.io reports, not by requests.",
		apply: func(e *edit, _ string) error { e.Load.Source = v1alpha1.SourceUsage; return nil }},
	{name: "node-selector", value: nodesValue,
		usage: "Consider only these nodes: a label selector, or names.",
		apply: func(e *edit, v string) error { return e.setNodes(&e.NodeSelector, v) }},
}

var moveOptions = []option{
	{name: "low", value: "percents", goal: v1alpha1.GoalLoad,
		usage: "Send pods only to nodes under this line, such as cpu=40.",
		apply: func(e *edit, v string) error { return setThresholds(&e.Load.Low, v) }},

	{name: "sustained", value: "duration", goal: v1alpha1.GoalLoad,
		usage: "How long measured use must stay above the line before a run acts on it (default 5m).",
		apply: func(e *edit, v string) error { return setSeconds(&e.Load.SustainedSeconds, v) }},

	{name: "even", goal: v1alpha1.GoalPodCounts,
		usage: "Even out the number of pods per node.",
		apply: func(*edit, string) error { return nil }},
	{name: "pods-per-node", value: "labels:count", goal: v1alpha1.GoalPodCounts,
		usage: "Aim for this many pods on each node with these labels, such as size=large:7. Repeat it for other nodes.",
		apply: addNodeTarget},

	{name: "drain", value: nodesValue, goal: v1alpha1.GoalDrain,
		usage: "Empty these nodes, each whole or not at all: a label selector, or names.",
		apply: func(e *edit, v string) error { return e.setNodes(&e.Drain.From, v) }},
	{name: "to", value: nodesValue, goal: v1alpha1.GoalDrain,
		usage: "Send the drained pods only to these nodes.",
		apply: func(e *edit, v string) error { return e.setNodes(&e.Drain.To, v) }},
	{name: "below", value: "percents", goal: v1alpha1.GoalDrain,
		usage: "Pack: empty the nodes under this line, such as cpu=30,memory=30.",
		apply: func(e *edit, v string) error { return setThresholds(&e.Drain.Below, v) }},
	{name: "evacuate", goal: v1alpha1.GoalDrain,
		usage: "Move what can be moved off nodes that carry a spot interruption taint.",
		apply: func(e *edit, _ string) error { e.Drain.Evacuate = &v1alpha1.Evacuation{}; return nil }},
	{name: "min-buffer", value: "percent", goal: v1alpha1.GoalDrain,
		usage: "The share of CPU and of memory that a drain must leave free (default 20).",
		apply: func(e *edit, v string) error { return setPercent(&e.Drain.MinimumBufferPercentage, v) }},
	{name: "survive", value: "keys", goal: v1alpha1.GoalDrain,
		usage: "Empty no node that is needed to survive the loss of one domain of these node label keys, such as topology.kubernetes.io/zone.",
		apply: addSurvive},
	{name: "min-node-age", value: "duration", goal: v1alpha1.GoalDrain,
		usage: "How long after it joined a node may be drained (default 10m).",
		apply: func(e *edit, v string) error { return setSeconds(&e.Drain.MinNodeAgeSeconds, v) }},

	{name: "all-pods",
		usage: "Consider every pod, not only those that opted in. Protections still apply.",
		apply: func(e *edit, _ string) error { e.PodScope = v1alpha1.ScopeAll; return nil }},
	{name: "selector", short: "l", value: "labels",
		usage: "Move only pods that match this label selector.",
		apply: func(e *edit, v string) error { return narrow(&e.Selector, v) }},
	{name: "allow", value: "reasons",
		usage: "Consent to move pods that would stay for these reasons: " + strings.Join(consentReasons, ", ") + ".",
		apply: allow},
	{name: "keep", value: "reasons",
		usage: "Also keep pods for these reasons, whatever their annotations say: " + strings.Join(keepReasons, ", ") + ".",
		apply: keep},
	{name: "start-first",
		usage: "Evict a pod of a Deployment that may surge only once its replacement is available.",
		apply: func(e *edit, _ string) error { e.Order = v1alpha1.OrderStartFirst; return nil }},
	{name: "steering", value: "mode",
		usage: "Any, or SchedulerOnly to move the default scheduler's pods only where it would put them (default Any).",
		apply: setSteering},
	{name: "max-helper-moves", value: "count",
		usage: "How many pods may move only to clear the way for another pod, or for one node's drain (default 0).",
		apply: setHelperMoves},
	{name: "min-pod-age", value: "duration",
		usage: "How long a pod must have run before it may move (default 5m).",
		apply: func(e *edit, v string) error { return setSeconds(&e.MinPodAgeSeconds, v) }},
	{name: "cooldown", value: "duration",
		usage: "How long a workload is left alone after another run moved it (default 5m).",
		apply: func(e *edit, v string) error { return setSeconds(&e.CooldownSeconds, v) }},
	{name: "max-moves", value: "count",
		usage: "The most pods to move (default no limit).",
		apply: func(e *edit, v string) error { return setCount(&e.Limits.MovesPerRun, v) }},
}

var paceOptions = []option{
	{name: "batch-size", value: "count",
		usage: "The most pods that move at once (default 5).",
		apply: func(e *edit, v string) error { return setCount(&e.BatchSize, v) }},
	{name: "batch-interval", value: "duration",
		usage: "The pause between batches (default 30s).",
		apply: func(e *edit, v string) error { return setSeconds(&e.BatchIntervalSeconds, v) }},
	{name: "progress-deadline", value: "duration",
		usage: "How long to wait for a budget or a rollout before giving up (default 15m).",
		apply: func(e *edit, v string) error { return setSeconds(&e.ProgressDeadlineSeconds, v) }},
}

// Flags collects the policy flags of one command.
type Flags struct {
	// Request is the name of a request, or of a file that holds one.
	Request string
	given   []setting
}

type setting struct {
	option
	text string
}

// AddLineFlags adds the flags that decide which nodes are overloaded.
func (f *Flags) AddLineFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Request, "request", "", "Start from this RebalanceRequest, given by `name` or as a file. Other flags change it.")
	f.add(cmd, loadOptions)
}

// AddPlanFlags adds every flag that bears on a plan.
func (f *Flags) AddPlanFlags(cmd *cobra.Command) {
	f.AddLineFlags(cmd)
	f.add(cmd, slices.Concat(moveOptions, repairOptions, shareOptions, recycleOptions, roomOptions, surgeOptions, namespaceOptions))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(consentReasons, cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("keep", cobra.FixedCompletions(keepReasons, cobra.ShellCompDirectiveNoFileComp)))
}

// AddWorkloadFlags adds the flags that decide which workloads are misplaced.
func (f *Flags) AddWorkloadFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Request, "request", "", "Judge by this RebalanceRequest, given by `name` or as a file. Other flags change it.")
	f.add(cmd, slices.Concat(repairOptions[1:], shareOptions, namespaceOptions))
}

// AddPaceFlags adds the flags that matter only when a plan is carried out.
func (f *Flags) AddPaceFlags(cmd *cobra.Command) { f.add(cmd, paceOptions) }

func (f *Flags) add(cmd *cobra.Command, options []option) {
	for _, o := range options {
		if flag := cmd.Flags().VarPF(recorder{f, o}, o.name, o.short, o.usage); o.value == "" {
			flag.NoOptDefVal = "true"
		}
	}
}

// recorder keeps a flag's value until there is a request to apply it to.
type recorder struct {
	flags *Flags
	option
}

func (r recorder) String() string { return "" }

func (r recorder) Type() string {
	if r.value == "" {
		return "bool"
	}
	return r.value
}

func (r recorder) Set(text string) error {
	if r.value == "" {
		if on, err := strconv.ParseBool(text); err != nil || !on {
			return errors.New("it takes no value; leave it out to turn it off")
		}
	}
	// An unset shell variable must not select every node or every pod.
	if strings.TrimSpace(text) == "" {
		return errors.New("the value is empty")
	}
	// Try it at once, so that a typo does not wait for a large dump to be read.
	scratch := &edit{spec: &spec{}}
	scratch.SetGoal(cmp.Or(r.goal, v1alpha1.GoalLoad))
	if err := r.apply(scratch, text); err != nil && (r.value != nodesValue || isSelector(text)) {
		return err
	}
	r.flags.given = append(r.flags.given, setting{r.option, text})
	return nil
}

func parsePercent(text string) (v1alpha1.Percent, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), "%"), 10, 32)
	if err != nil || n < 0 || n > 100 {
		return 0, fmt.Errorf("%q is not a whole percentage from 0 to 100", text)
	}
	return v1alpha1.Percent(n), nil
}

func setPercent(field **v1alpha1.Percent, text string) error {
	percent, err := parsePercent(text)
	*field = &percent
	return err
}

// setThresholds takes a bare number for both CPU and memory.
func setThresholds(field *v1alpha1.Thresholds, text string) error {
	if !strings.ContainsAny(text, "=,") {
		text = "cpu=" + text + ",memory=" + text
	}
	if *field == nil {
		*field = v1alpha1.Thresholds{}
	}
	for pair := range strings.SplitSeq(text, ",") {
		resource, number, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not RESOURCE=PERCENT, such as cpu=70", pair)
		}
		percent, err := parsePercent(number)
		if err != nil {
			return err
		}
		(*field)[strings.TrimSpace(resource)] = percent
	}
	return nil
}

func setCount(field **int32, text string) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return fmt.Errorf("%q is not a whole number", text)
	}
	*field = new(int32(n))
	return nil
}

func setSeconds(field **int32, text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d%time.Second != 0 || d/time.Second > math.MaxInt32 {
		return fmt.Errorf("%q is not a duration in whole seconds, such as 0, 30s or 5m", text)
	}
	*field = new(int32(d / time.Second))
	return nil
}

func setSteering(e *edit, text string) error {
	for _, mode := range []v1alpha1.Steering{v1alpha1.SteeringAny, v1alpha1.SteeringSchedulerOnly} {
		if strings.EqualFold(text, string(mode)) {
			e.Steering = mode
			return nil
		}
	}
	return fmt.Errorf("%q is neither Any nor SchedulerOnly", text)
}

func setHelperMoves(e *edit, text string) error {
	field := e.HelperMoves()
	if e.Goal() == v1alpha1.GoalMakeRoom {
		return errors.New("with --make-room, use --max-moves-per-pod")
	} else if field == nil {
		return fmt.Errorf("the goal %s makes no helper moves", e.Goal())
	}
	return setNumber(field, text)
}

func setNumber(field *int32, text string) error {
	var count *int32
	if err := setCount(&count, text); err != nil {
		return err
	}
	*field = *count
	return nil
}
