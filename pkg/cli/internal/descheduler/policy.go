package descheduler

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

type policy struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Profiles   []profile `json:"profiles"`
	// Strategies are what v1alpha1 had in place of profiles.
	Strategies json.RawMessage `json:"strategies"`

	NodeSelector       string `json:"nodeSelector"`
	PerNode            *int32 `json:"maxNoOfPodsToEvictPerNode"`
	PerNamespace       *int32 `json:"maxNoOfPodsToEvictPerNamespace"`
	Total              *int32 `json:"maxNoOfPodsToEvictTotal"`
	GracePeriodSeconds *int32 `json:"gracePeriodSeconds"`

	FailureEvents    *bool `json:"evictionFailureEventNotification"`
	MetricsCollector any   `json:"metricsCollector"`
	MetricsProviders any   `json:"metricsProviders"`
}

type profile struct {
	Name         string `json:"name"`
	PluginConfig []struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"pluginConfig"`
	// Plugins are by extension point.
	Plugins map[string]struct {
		Enabled  []string `json:"enabled"`
		Disabled []string `json:"disabled"`
	} `json:"plugins"`
}

// plugins set the goal and the scope in s. One that has no counterpart sets no goal.
var plugins = map[string]func(p place, args []byte, s *spec) error{
	"LowNodeUtilization":                          lowNodeUtilization,
	"HighNodeUtilization":                         highNodeUtilization,
	"RemoveDuplicates":                            duplicates,
	"RemovePodsViolatingInterPodAntiAffinity":     podAntiAffinity,
	"RemovePodsViolatingNodeAffinity":             nodeAffinity,
	"RemovePodsViolatingNodeTaints":               nodeTaints,
	"RemovePodsViolatingTopologySpreadConstraint": topologySpread,
	"PodLifeTime":                                 podLifeTime,
	"RemovePodsHavingTooManyRestarts":             tooManyRestarts,
	"RemoveFailedPods":                            failedPods,
}

func (r *Result) convert(text []byte, base *spec) error {
	top := place{result: r}
	var p policy
	if err := top.decode(text, &p, base); err != nil {
		return err
	}
	switch {
	case p.Strategies != nil:
		return top.at("strategies").errorf("this is an older form; rewrite it as the profiles of %s", policyVersion)
	case p.APIVersion != policyVersion:
		return top.at("apiVersion").errorf("expected %s, found %q", policyVersion, p.APIVersion)
	case p.Kind != policyKind:
		return top.at("kind").errorf("expected %s, found %q", policyKind, p.Kind)
	case len(p.Profiles) == 0:
		return top.at("profiles").errorf("the policy has none")
	}
	if err := p.apply(top, base); err != nil {
		return err
	}
	for _, profile := range p.Profiles {
		at := top
		if len(p.Profiles) > 1 {
			at = top.at(fmt.Sprintf("profiles[%s]", profile.Name))
		}
		if err := profile.convert(at, base.DeepCopy()); err != nil {
			return err
		}
	}
	if base.Limits != (v1alpha1.Limits{}) && len(r.Requests) > 1 {
		top.warn("looser here: maxNoOfPodsToEvict... limited all plugins together, and each of the %d requests"+
			" has those limits to itself", len(r.Requests))
	}
	return nil
}

// apply carries over what all profiles share.
func (p *policy) apply(top place, s *spec) (err error) {
	if s.NodeSelector, err = parseSelector(p.NodeSelector); err != nil {
		return top.at("nodeSelector").errorf("%v", err)
	}
	s.Limits = v1alpha1.Limits{
		MovesPerRun:       limit(top.at("maxNoOfPodsToEvictTotal"), p.Total, s),
		MovesPerNode:      limit(top.at("maxNoOfPodsToEvictPerNode"), p.PerNode, s),
		MovesPerNamespace: limit(top.at("maxNoOfPodsToEvictPerNamespace"), p.PerNamespace, s),
	}
	if s.GracePeriodSeconds = p.GracePeriodSeconds; s.GracePeriodSeconds != nil && *s.GracePeriodSeconds == 0 {
		s.GracePeriodSeconds = new(int32(1))
		top.at("gracePeriodSeconds").warn("0 would start a replacement while its pod still runs; the requests have 1")
	}
	if p.FailureEvents != nil {
		top.at("evictionFailureEventNotification").warn("not carried over: a move that fails always makes an event")
	}
	if p.MetricsCollector != nil || p.MetricsProviders != nil {
		top.warn("metricsCollector and metricsProviders are not carried over: load.source: Usage reads metrics.k8s.io")
	}
	return nil
}

func limit(p place, most *int32, s *spec) *int32 {
	if most != nil && *most == 0 {
		p.hold(s, "0 allows no eviction, and a limit here is at least 1")
		return nil
	}
	return most
}

func (f profile) convert(p place, base *spec) error {
	args, enabled := map[string][]byte{}, f.enabled(p, base)
	for _, config := range f.PluginConfig {
		if _, twice := args[config.Name]; twice {
			return p.at("pluginConfig").errorf("%s is configured twice", config.Name)
		}
		if args[config.Name] = config.Args; config.Name != evictorName && !slices.Contains(enabled, config.Name) {
			p.at(config.Name).warn("configured but not enabled under balance or deschedule, so no request stands in for it")
		}
	}
	var e evictor
	if err := e.apply(p.at(evictorName), args[evictorName], base); err != nil {
		return err
	}
	var requests []Request
	for _, name := range enabled {
		convert, known := plugins[name]
		if !known {
			p.at(name).warn("unknown plugin, not carried over")
			continue
		}
		s := base.DeepCopy()
		if err := convert(p.at(name), args[name], s); err != nil {
			return err
		}
		if s.Goal() != v1alpha1.GoalPodCounts {
			requests = f.add(requests, name, s)
		}
	}
	if len(requests) > 0 {
		e.warnOfDefaults(place{result: p.result}, base)
	}
	p.result.Requests = append(p.result.Requests, requests...)
	return nil
}

// enabled returns the plugins that evict. One at any other extension point may be a filter, so it holds s.
func (f profile) enabled(p place, s *spec) (names []string) {
	for _, point := range slices.Sorted(maps.Keys(f.Plugins)) {
		at, set := p.at("plugins").at(point), f.Plugins[point]
		for _, name := range set.Enabled {
			switch {
			case name == evictorName, slices.Contains(names, name):
			case point == "balance", point == "deschedule":
				names = append(names, name)
			default:
				at.hold(s, "%s is not carried over from this extension point", name)
			}
		}
		if len(set.Disabled) > 0 {
			at.at("disabled").warn("descheduler does not act on this list, so it is not carried over: %s",
				strings.Join(set.Disabled, ", "))
		}
	}
	return names
}

// add joins a plugin to an earlier request that has the same goal and scope, or else starts a new one.
func (f profile) add(requests []Request, plugin string, s *spec) []Request {
	scope := func(s spec) spec {
		s.Repair, s.Recycle = nil, nil
		return s
	}
	for i := range requests {
		into := &requests[i].Spec
		if into.Goal() != s.Goal() || !equality.Semantic.DeepEqual(scope(*into), scope(*s)) {
			continue
		}
		if s.Repair != nil {
			joinRepair(into.Repair, s.Repair)
		} else {
			joinRecycle(into.Recycle, s.Recycle)
		}
		requests[i].Plugins = append(requests[i].Plugins, plugin)
		return requests
	}
	return append(requests, Request{v1alpha1.RebalanceRequest{Spec: *s}, f.Name, []string{plugin}})
}
