// Package evictor assembles the rebalance-evictor command from the controllers.
package evictor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/usage"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/declared"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/keeper"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/meter"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/metrics"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/request"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/savings"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/trigger"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/webhook"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/admission"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/daemon"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/rights"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

const (
	name    = "rebalance-evictor"
	workers = 4
	// moveWorkers are more, because a call that hangs keeps its worker until callTimeout.
	moveWorkers = 8
	callTimeout = 20 * time.Second
	// gcPercent applies unless GOGC is set. The heap is mostly a copy of the cluster, and seldom
	// changes, so Go's default of 100 would double the memory to save little time.
	gcPercent = 50
)

type evictor struct {
	moves           move.Options
	webhook         webhook.Options
	schedulerConfig string
	triggers        bool
	quietPeriod     time.Duration
	templateFile    string
	pricesFile      string
	usagePeriod     time.Duration
	requestsFile    string

	profiles profile.Profiles
	prices   price.Lookup
	template *v1alpha1.RebalanceRequest
	requests []*v1alpha1.RebalanceRequest
	// ready and resignation are nil without a webhook.
	ready       func() error
	resignation *resignation
}

// NewCommand returns the rebalance-evictor command.
func NewCommand() *cobra.Command {
	e := &evictor{}
	cmd := daemon.Daemon{
		Name: name, Short: "Moves pods to planned nodes, as RebalanceRequests ask",
		Needs: rights.Evictor(), FlagNeeds: e.steeringNeeds, Validate: e.load, Setup: e.setup, Resign: e.resign,
	}.Command()
	e.addWebhookFlags(cmd)
	flags, m := cmd.Flags(), &e.moves
	flags.StringVar(&e.schedulerConfig, "scheduler-config", "", "The KubeSchedulerConfiguration that rebalance-scheduler runs with. The default is the shipped one.")
	flags.IntVar(&m.Caps.InFlight, "max-moves-in-flight", 20, "Most moves open at once, across all requests.")
	flags.IntVar(&m.Caps.WorkloadPercent, "max-workload-percent", 25, "Share of a workload's replicas that may move at once, rounded down but at least one pod.")
	flags.DurationVar(&m.HoldTimeout, "hold-timeout", time.Minute, "How long a move waits for its turn, and then for the scheduler's answer.")
	flags.DurationVar(&m.ReadyTimeout, "ready-timeout", 10*time.Minute, "How long after the grace period a replacement must be Ready.")
	flags.DurationVar(&m.Backoff, "backoff", 5*time.Minute, "How long a workload is left alone after a failed move. It doubles with each further one.")
	flags.DurationVar(&m.Retention, "move-retention", time.Hour, "How long finished PodMoves and auto-created requests are kept at least.")
	flags.DurationVar(&e.usagePeriod, "usage-period", 30*time.Second,
		"How often metrics.k8s.io is read, while a request has load.source: Usage.")
	flags.StringVar(&e.pricesFile, "prices", "", "CSV file of instance type, capacity type and price per hour.")
	flags.BoolVar(&e.triggers, "node-triggers", true, "Rebalance when nodes join or leave.")
	flags.DurationVar(&e.quietPeriod, "node-trigger-quiet-period", time.Minute, "How long no node may have joined or left before a trigger fires.")
	flags.StringVar(&e.templateFile, "node-trigger-template", "", "File with the one-shot RebalanceRequest that a trigger creates. The default evens out the pods with the opt-in label.")
	flags.StringVar(&e.requestsFile, "requests", "",
		"File that maps names to the specs of requests, which are created, edited and deleted to match it.")
	cmd.AddCommand(withdrawCommand(), unsteerCommand())
	cmd.CompletionOptions.DisableDefaultCmd = true
	return cmd
}

// load checks the flags and reads the files that they name.
func (e *evictor) load() (err error) {
	m := &e.moves
	switch {
	case m.Caps.InFlight < 1:
		return errors.New("--max-moves-in-flight must be at least 1")
	case m.Caps.WorkloadPercent < 0 || m.Caps.WorkloadPercent > 100:
		return errors.New("--max-workload-percent must be from 0 to 100")
	case m.HoldTimeout < 2*time.Second || m.ReadyTimeout < time.Second:
		return errors.New("--hold-timeout must be at least 2s, and --ready-timeout at least 1s")
	case e.usagePeriod < time.Second || e.usagePeriod > time.Minute:
		return errors.New("--usage-period must be from 1s to 1m")
	case m.Backoff <= 0 || m.Retention <= 0 || e.quietPeriod < 0:
		return errors.New("--backoff and --move-retention must be positive, and --node-trigger-quiet-period not negative")
	}
	if err := e.webhook.Validate(); err != nil {
		return err
	}
	m.Placeholders = e.webhook.Placeholders
	if e.profiles, err = profile.Load(e.schedulerConfig); err != nil {
		return err
	}
	if e.prices, err = price.Load(e.pricesFile); err != nil {
		return err
	}
	if e.template, err = loadTemplate(e.templateFile); err != nil {
		return fmt.Errorf("--node-trigger-template: %w", err)
	}
	if e.requestsFile != "" {
		if e.requests, err = declared.Load(e.requestsFile); err != nil {
			return fmt.Errorf("--requests: %w", err)
		}
	}
	return nil
}

func loadTemplate(path string) (*v1alpha1.RebalanceRequest, error) {
	if path == "" {
		return trigger.DefaultTemplate(), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	template, err := admission.Decode(text)
	if err == nil && template.Spec.IntervalSeconds > 0 {
		err = errors.New("spec.intervalSeconds: the template must run once")
	}
	return template, err
}

func (e *evictor) setup(ctx context.Context, m manager.Manager) (func() error, error) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	config := rest.CopyConfig(m.GetConfig())
	config.Timeout = callTimeout
	direct, err := client.New(config, client.Options{Scheme: m.GetScheme(), Mapper: m.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	store, err := follow(ctx, m.GetConfig(), e.moves.Placeholders.Namespace)
	if err != nil {
		return nil, err
	}
	metrics.Register(ctrlmetrics.Registry, store, m.Elected())
	env := controller.Env{Client: direct, Store: store, Profiles: e.profiles, Clock: clock.RealClock{}, Events: m.GetEventRecorder(name)}
	moves, drains := &move.Reconciler{Env: env, Options: e.moves, Core: core.RESTClient()}, drain.NewReconciler(env)
	requests := &request.Reconciler{Env: env, Moves: moves, Drains: drains}
	requests.Rooms = &keeper.Keeper{Env: env, Placeholders: e.moves.Placeholders, Handovers: &moves.Handovers, Released: requests.Wake}
	moves.Meter, moves.PriceTable = &meter.Meter{Env: env, Period: e.usagePeriod}, e.prices
	if moves.Meter.Source, err = usage.NewClient(config); err != nil {
		return nil, err
	}
	if moves.Webhook, err = e.serveWebhook(m, moves); err != nil {
		return nil, err
	}
	if moves.CannotLend, err = cannotLend(ctx, config); err != nil {
		return nil, err
	}
	if e.requestsFile != "" {
		if err := controller.Register(m, "declared", 1, declared.NewReconciler(env, e.requests)); err != nil {
			return nil, err
		}
	}
	if err := controller.Register(m, "sweep", workers, &move.Sweeper{Env: env, Placeholders: e.moves.Placeholders}); err != nil {
		return nil, err
	}
	err = errors.Join(
		controller.Register(m, "move", moveWorkers, moves), controller.Register(m, "drain", 1, drains),
		controller.Register(m, "request", workers, requests), controller.Register(m, "room", 1, requests.Rooms),
		controller.Register(m, "usage", 1, moves.Meter), controller.Register(m, "evacuation", 1, drain.NewEvacuations(env)),
		controller.Register(m, "savings", 1, &savings.Reconciler{Env: env, PriceTable: e.prices}))
	if err != nil || !e.triggers {
		return e.ready, err
	}
	return e.ready, controller.Register(m, "trigger", 1, &trigger.Reconciler{Env: env, QuietPeriod: e.quietPeriod, Template: e.template, Hurry: requests.Hurry})
}

// follow returns a Store that has the whole cluster and stays current. A standby replica keeps one
// too, so that it can take over at once.
func follow(ctx context.Context, config *rest.Config, namespace string) (*cluster.Store, error) {
	store, failed := cluster.NewStore(), make(chan error, 1)
	store.TimeTaints(clock.RealClock{})
	store.TrustPlaceholdersIn(namespace)
	go func() { failed <- store.Watch(ctx, config) }()
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		select {
		case err := <-failed:
			return false, err
		default:
			return len(store.Unsynced()) == 0, nil
		}
	})
	if err != nil {
		return nil, fmt.Errorf("reading the cluster, still without %v: %w", store.Unsynced(), err)
	}
	return store, nil
}
