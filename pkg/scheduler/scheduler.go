// Package scheduler assembles the rebalance-scheduler command: kube-scheduler with our two plugins.
// It does not use app.NewSchedulerCommand, which offers no way to check the cluster before start-up
// or to tell a plugin that its process leads.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/clientcmd"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // the client's metrics
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/internal/preflight"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/version"
	"github.com/kube-rebalancer/rebalancer/pkg/plugins/lowrequested"
	"github.com/kube-rebalancer/rebalancer/pkg/plugins/plannedmove"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// NewCommand returns the rebalance-scheduler command, which takes kube-scheduler's flags.
func NewCommand() *cobra.Command {
	opts := options.NewOptions()
	cmd := &cobra.Command{
		Use: "rebalance-scheduler", Long: "kube-scheduler with the LowRequested and PlannedMove plugins.",
		Version: version.String(), Args: cobra.NoArgs,
		PersistentPreRunE: func(*cobra.Command, []string) error { return opts.ComponentGlobalsRegistry.Set() },
		RunE:              func(*cobra.Command, []string) error { return run(server.SetupSignalContext(), opts) },
	}
	// This hides component-base's flag, which would print the version of Kubernetes.
	opts.Flags.FlagSet("global").Bool("version", false, "Print the version and exit.")
	globalflag.AddGlobalFlags(opts.Flags.FlagSet("global"), cmd.Name(), logs.SkipLoggingConfigurationFlags())
	for _, flags := range opts.Flags.FlagSets {
		cmd.Flags().AddFlagSet(flags)
	}
	cliflag.SetUsageAndHelpFunc(cmd, *opts.Flags, 0)
	return cmd
}

func run(ctx context.Context, opts *options.Options) error {
	if err := logsapi.ValidateAndApply(opts.Logs, utilfeature.DefaultFeatureGate); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Starting", "name", "rebalance-scheduler", "version", version.String())
	if err := prepare(ctx, opts); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	ledger, meter := plannedmove.NewLedger(), lowrequested.NewMeter()
	config, scheduler, err := app.Setup(ctx, opts,
		app.WithPlugin(lowrequested.Name, meter.NewPlugin), app.WithPlugin(plannedmove.Name, ledger.NewPlugin))
	if err != nil {
		return err
	}
	if err := trimCaches(config.InformerFactory, config.ComponentConfig.Extenders); err != nil {
		return err
	}
	// The scheduling loop asks for its first pod when this process leads and its informers have synced.
	next, lead := scheduler.NextEntity, sync.OnceFunc(func() {
		go meter.Run(ctx)
		if err := ledger.Lead(ctx); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot follow PodMoves")
			klog.FlushAndExit(klog.ExitFlushTimeout, 1)
		}
	})
	scheduler.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		lead()
		return next(logger)
	}
	return app.Run(ctx, config, scheduler)
}

// prepare checks the configuration, waits until the cluster has what it needs, and adapts to what it serves.
func prepare(ctx context.Context, opts *options.Options) error {
	if opts.ConfigFile == "" {
		// The stock configuration would contend for the default scheduler's pods and lease.
		return errors.New("--config is required")
	}
	profiles, err := profile.Load(opts.ConfigFile)
	if err != nil && !errors.Is(err, profile.ErrExtender) {
		return err
	}
	config, err := options.LoadConfigFromFile(klog.FromContext(ctx), opts.ConfigFile)
	if err != nil {
		return err
	}
	opts.ApplyLeaderElectionTo(config)
	connection, err := clientcmd.BuildConfigFromFlags(opts.Master, config.ClientConnection.Kubeconfig)
	if err != nil {
		return fmt.Errorf("finding the cluster by clientConnection.kubeconfig: %w", err)
	}
	needed := needs(profiles, &config.LeaderElection)
	// The version does not tell whether these are served: a server may emulate an older one, or have them turned off.
	taintRules := preflight.For(resourcev1.SchemeGroupVersion, "devicetaintrules", "list", "watch")
	taintRules.Optional = true
	if !utilfeature.DefaultFeatureGate.Enabled(features.DRADeviceTaintRules) {
		taintRules.Verbs = nil
	}
	unserved, err := preflight.Wait(ctx, connection, append(needed, taintRules), nil)
	if err != nil || len(unserved) == 0 {
		return err
	}
	// The scheduler would wait for them for ever.
	klog.FromContext(ctx).Info("The API server has no DeviceTaintRules, so that feature is turned off")
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.DRADeviceTaintRules): false})
}
