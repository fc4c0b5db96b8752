package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/policy"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/source"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/usage"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/meter"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// input is the flags that say which cluster to judge, and by what.
type input struct {
	files           []string
	schedulerConfig string
	prices          string
	policy          policy.Flags
	// base, if not nil, is what the flags start from without --request, whatever the files hold.
	base *v1alpha1.RebalanceRequest
}

func addFileFlag(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "Read the cluster from this `file`, folder or archive, or - for standard input. May be repeated.")
}

func addSchedulerConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "scheduler-config", "", "The KubeSchedulerConfiguration `file` of rebalance-scheduler, if it is not the shipped one.")
}

func addInputFlags(cmd *cobra.Command) *input {
	in := &input{}
	cmd.Flags().SortFlags = false
	addFileFlag(cmd, &in.files)
	addSchedulerConfigFlag(cmd, &in.schedulerConfig)
	return in
}

// addPlanFlags adds every flag that bears on a plan or on the request that it is made for.
func (in *input) addPlanFlags(cmd *cobra.Command) {
	in.addPricesFlag(cmd)
	in.policy.AddPlanFlags(cmd)
	in.policy.AddPaceFlags(cmd)
}

func (in *input) addPricesFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.prices, "prices", "", "A CSV `file` of instance type, capacity type and price per hour.")
}

// read returns what the planner needs, but for a request and readings. It reads the small inputs first, so
// that their faults show at once.
func (a *app) read(ctx context.Context, in *input) (planner.Input, *source.Cluster, error) {
	profiles, profilesErr := profile.Load(in.schedulerConfig)
	prices, pricesErr := price.Load(in.prices)
	if err := cmp.Or(profilesErr, pricesErr); err != nil {
		return planner.Input{}, nil, err
	}
	c, err := a.readCluster(ctx, in.files)
	if err != nil {
		return planner.Input{}, nil, err
	}
	return planner.Input{Snapshot: c.Snapshot, Profiles: profiles, Others: c.Unapplied(), Now: c.Time, PriceTable: prices}, c, nil
}

// reading is a cluster, and the requests that the flags start from. There is one at least.
type reading struct {
	question planner.Input
	cluster  *source.Cluster
	bases    []*v1alpha1.RebalanceRequest
}

func (a *app) readWithRequests(ctx context.Context, in *input) (r reading, err error) {
	r.bases, err = a.requestFile(in.policy.Request)
	if err != nil {
		return r, err
	}
	r.question, r.cluster, err = a.read(ctx, in)
	switch {
	case err != nil, r.bases != nil:
	case in.policy.Request == "" && in.base != nil:
		r.bases = append(r.bases, in.base)
	default:
		r.bases, err = chooseRequests(&in.policy, r.cluster)
	}
	return r, err
}

// load returns all that the planner needs, and the warnings of reading it. namespaces narrow the scope if there are any.
func (a *app) load(ctx context.Context, in *input, namespaces []string) (planner.Input, []string, error) {
	r, err := a.readWithRequests(ctx, in)
	if err != nil {
		return planner.Input{}, nil, err
	}
	return r.forOneRequest(ctx, in, namespaces)
}

func (r reading) forOneRequest(ctx context.Context, in *input, namespaces []string) (planner.Input, []string, error) {
	question, c := r.question, r.cluster
	base, err := policy.Only(r.bases)
	if err != nil {
		return planner.Input{}, nil, err
	}
	request, err := in.policy.Apply(base, namespaces, c.APINodes())
	if err != nil {
		return planner.Input{}, nil, err
	}
	question.Request, question.Run = request, identify(request, c)
	if len(in.files) == 0 {
		err = sample(ctx, c, question)
	}
	question.Usage = c.Readings()
	return question, c.Warnings, err
}

// sample asks a live cluster for the readings that the evictor would have, if any request goes by them.
func sample(ctx context.Context, c *source.Cluster, question planner.Input) error {
	inForce := func(r *v1alpha1.RebalanceRequest) bool { return r.Spec.ByUsage() && r.InForce() }
	if question.Request.Spec.ByUsage() || slices.ContainsFunc(c.Requests, inForce) {
		c.SampleNodes(ctx)
	}
	if !question.Request.Spec.ByUsage() {
		return nil
	}
	question.Usage = c.Readings()
	pods, err := meter.Wanted(ctx, question)
	c.SamplePods(ctx, append(pods, usage.WarmingUp(c.Snapshot, c.Time)...))
	return err
}

// identify makes a request what the evictor would take it for once applied: an
// edit of the stored one of its name, or else a new one. It returns the run.
func identify(request *v1alpha1.RebalanceRequest, c *source.Cluster) int32 {
	stored := c.Request(request.Name)
	if stored == nil {
		request.UID = "planned"
		return 1
	}
	if request.UID = stored.UID; stored.Status.RunDeadline != nil {
		return stored.Status.RunCount
	}
	return stored.Status.RunCount + 1
}

// think shows progress while the planner answers.
func think[T any](a *app, ask func() (T, error)) (T, error) {
	defer terminal.StartProgress(a.ErrOut, "Planning").Stop()
	return ask()
}

func (a *app) readCluster(ctx context.Context, files []string) (*source.Cluster, error) {
	progress := terminal.StartProgress(a.ErrOut, "Reading the cluster")
	defer progress.Stop()
	if len(files) > 0 {
		return source.Files(files, a.In, progress.CountObject)
	}
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	c, err := source.Live(ctx, config)
	return c, apiFault(err)
}

// requestFile returns nil if the value of --request is not a file's name.
func (a *app) requestFile(value string) ([]*v1alpha1.RebalanceRequest, error) {
	info, err := os.Stat(value)
	exists := err == nil && !info.IsDir()
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(value, suffix) }
	if exists || value == "-" || strings.ContainsAny(value, `/\`) || slices.ContainsFunc([]string{".yaml", ".yml", ".json"}, hasSuffix) {
		return source.RequestFile(value, a.In)
	}
	return nil, nil
}

func chooseRequests(flags *policy.Flags, c *source.Cluster) ([]*v1alpha1.RebalanceRequest, error) {
	if flags.Request == "" {
		return flags.Choose(c.Authored, c.Stored), nil
	}
	others := func(r *v1alpha1.RebalanceRequest) bool { return r.Name != flags.Request }
	if authored := slices.DeleteFunc(slices.Clone(c.Authored), others); len(authored) > 0 {
		return authored, nil
	}
	if stored := c.Request(flags.Request); stored != nil {
		return []*v1alpha1.RebalanceRequest{stored}, nil
	}
	return nil, errNoRequest(flags.Request)
}

func errNoRequest(name string) error {
	return fmt.Errorf("--request: there is neither a RebalanceRequest nor a file named %q", name)
}
