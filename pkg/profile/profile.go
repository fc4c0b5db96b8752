// Package profile reads the KubeSchedulerConfiguration that the scheduler runs with, so that the
// planner can ask the same plugins and knows which pods can be steered.
package profile

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"

	"github.com/kube-rebalancer/rebalancer/pkg/plugins/lowrequested"
	"github.com/kube-rebalancer/rebalancer/pkg/plugins/plannedmove"
)

//go:embed default.yaml
var shipped []byte

// ErrExtender is returned for a configuration that a scheduler can run but a planner cannot follow.
var ErrExtender = errors.New("extenders: a filtering extender cannot be simulated, so no move could be checked")

// Profiles are the schedulers whose decisions can be simulated, by schedulerName: those of the
// configuration, and the stock default-scheduler unless the configuration has one of that name.
type Profiles map[string]*Profile

// Profile is one schedulerName.
type Profile struct {
	config.KubeSchedulerProfile
	// Steers is true if the profile enables PlannedMove.
	Steers bool
}

// Load reads a configuration file. An empty path gives the shipped configuration.
func Load(path string) (Profiles, error) {
	if path == "" {
		return Parse(shipped)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the scheduler configuration: %w", err)
	}
	profiles, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("scheduler configuration %s: %w", path, err)
	}
	return profiles, nil
}

// Parse defaults and validates a configuration as kube-scheduler does.
func Parse(text []byte) (Profiles, error) {
	obj, kind, err := scheme.Codecs.UniversalDecoder().Decode(text, nil, nil)
	if err != nil {
		return nil, err
	}
	parsed, ok := obj.(*config.KubeSchedulerConfiguration)
	if !ok {
		return nil, fmt.Errorf("it holds a %s, not a KubeSchedulerConfiguration", kind.Kind)
	}
	parsed.APIVersion = kind.GroupVersion().String()
	if err := validation.ValidateKubeSchedulerConfiguration(parsed); err != nil {
		return nil, err
	}
	stock, err := latest.Default()
	if err != nil {
		return nil, err
	}
	profiles := Profiles{corev1.DefaultSchedulerName: {KubeSchedulerProfile: stock.Profiles[0]}}
	for _, p := range parsed.Profiles {
		if err := checkPlugins(&p); err != nil {
			return nil, fmt.Errorf("profile %s: %w", p.SchedulerName, err)
		}
		profiles[p.SchedulerName] = &Profile{KubeSchedulerProfile: p, Steers: steers(p.Plugins)}
	}
	if slices.ContainsFunc(parsed.Extenders, func(e config.Extender) bool { return e.FilterVerb != "" }) {
		return nil, ErrExtender
	}
	return profiles, nil
}

// gkePacking is a second profile of GKE's default scheduler. It filters as the default profile does,
// and prefers full nodes.
const gkePacking = "gke.io/optimize-utilization-scheduler"

// For returns the profile whose filters a pod of this schedulerName must pass, or nil if that is not known.
func (p Profiles) For(schedulerName string) *Profile {
	if p[schedulerName] == nil && schedulerName == gkePacking {
		return p[corev1.DefaultSchedulerName]
	}
	return p[schedulerName]
}

// Steers reports whether pods of this schedulerName are steered.
func (p Profiles) Steers(schedulerName string) bool {
	return p[schedulerName] != nil && p[schedulerName].Steers
}

func checkPlugins(p *config.KubeSchedulerProfile) error {
	ours := map[string]func(runtime.Object) error{lowrequested.Name: lowrequested.Validate, plannedmove.Name: plannedmove.Validate}
	inTree, names := plugins.NewInTreeRegistry(), p.Plugins.Names()
	for _, plugin := range p.Plugins.MultiPoint.Enabled {
		names = append(names, plugin.Name)
	}
	for _, c := range p.PluginConfig {
		names = append(names, c.Name)
		if validate := ours[c.Name]; validate != nil {
			if err := validate(c.Args); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		if inTree[name] == nil && ours[name] == nil {
			return fmt.Errorf("there is no plugin %q", name)
		}
	}
	return nil
}

// steers reports whether PlannedMove runs at every extension point that it needs.
func steers(p *config.Plugins) bool {
	names := func(list []config.Plugin, name string) bool {
		return slices.ContainsFunc(list, func(plugin config.Plugin) bool { return plugin.Name == name })
	}
	for _, point := range []config.PluginSet{p.PreFilter, p.Filter, p.Reserve} {
		inherited := names(p.MultiPoint.Enabled, plannedmove.Name) && !names(point.Disabled, plannedmove.Name) && !names(point.Disabled, "*")
		if !inherited && !names(point.Enabled, plannedmove.Name) {
			return false
		}
	}
	return true
}
