package descheduler

import (
	"maps"
	"math"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// queryResource is the only key of the thresholds that go with a Prometheus query.
const queryResource = "MetricResource"

// percentages may have fractions.
type percentages map[string]float64

func (t percentages) whole(p place, round func(float64) float64) (v1alpha1.Thresholds, error) {
	if len(t) == 0 {
		return nil, p.errorf("is missing")
	}
	whole := v1alpha1.Thresholds{}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if t[name] < 0 || t[name] > 100 {
			return nil, p.at(name).errorf("expected a percentage from 0 to 100, found %v", t[name])
		}
		if whole[name] = v1alpha1.Percent(round(t[name])); round(t[name]) != t[name] {
			p.at(name).warn("%v is rounded to %d", t[name], whole[name])
		}
	}
	return whole, nil
}

func lowNodeUtilization(p place, text []byte, s *spec) error {
	var args struct {
		Deviation     bool        `json:"useDeviationThresholds"`
		Thresholds    percentages `json:"thresholds"`
		Targets       percentages `json:"targetThresholds"`
		NumberOfNodes int32       `json:"numberOfNodes"`
		Namespaces    filter      `json:"evictableNamespaces"`
		Limits        struct {
			Node *int32 `json:"node"`
		} `json:"evictionLimits"`
		Metrics *metricsUtilization `json:"metricsUtilization"`
	}
	if err := p.decode(text, &args, s); err != nil {
		return err
	}
	high, err := args.Targets.whole(p.at("targetThresholds"), math.Ceil)
	if err != nil {
		return err
	}
	// There, a node under thresholds is filled up to targetThresholds. load.low would stop filling it at thresholds.
	if args.Thresholds != nil {
		p.at("thresholds").warn("not carried over: any node that stays under the line may take pods, not only one that" +
			" starts under thresholds; load.low is no match, as it would stop filling a node there")
	}
	if percent, ok := high[queryResource]; ok {
		high = v1alpha1.Thresholds{"cpu": percent, "memory": percent}
		p.at("targetThresholds").at(queryResource).hold(s, "applied to both CPU and memory")
	}
	warnOfNumberOfNodes(p, args.NumberOfNodes)
	narrow(s, args.Namespaces, nil)
	if most := limit(p.at("evictionLimits.node"), args.Limits.Node, s); most != nil {
		if shared := s.Limits.MovesPerNode; shared == nil || *most < *shared {
			s.Limits.MovesPerNode = most
		}
	}
	if s.Load = (&v1alpha1.LoadGoal{High: high}); args.Deviation {
		s.Load = aboveMean(p.at("targetThresholds"), high)
	}
	if args.Metrics != nil {
		args.Metrics.apply(p.at("metricsUtilization"), s)
	}
	return nil
}

type metricsUtilization struct {
	MetricsServer bool   `json:"metricsServer"`
	Source        string `json:"source"`
	Prometheus    any    `json:"prometheus"`
}

func (m *metricsUtilization) apply(p place, s *spec) {
	if !m.MetricsServer && m.Source != "KubernetesMetrics" {
		p.hold(s, "source %q is not carried over: use is read from metrics.k8s.io, which prometheus-adapter can serve",
			m.Source)
	}
	s.Load.Source = v1alpha1.SourceUsage
	p.warn("stricter here: a node must stay over the line for five minutes; set load.sustainedSeconds")
}

// aboveMean takes the widest deviation, which moves the fewest pods.
func aboveMean(p place, deviations v1alpha1.Thresholds) *v1alpha1.LoadGoal {
	widest := slices.Max(slices.Collect(maps.Values(deviations)))
	if !maps.Equal(deviations, v1alpha1.Thresholds{"cpu": widest, "memory": widest, "pods": widest}) {
		p.warn("one tolerance covers exactly CPU, memory and pods here; the request has the widest deviation, %d", widest)
	}
	return &v1alpha1.LoadGoal{Tolerance: &widest, Floor: new(v1alpha1.Percent(0))}
}

func highNodeUtilization(p place, text []byte, s *spec) error {
	var args struct {
		Thresholds    percentages `json:"thresholds"`
		NumberOfNodes int32       `json:"numberOfNodes"`
		EvictionModes []string    `json:"evictionModes"`
		Namespaces    filter      `json:"evictableNamespaces"`
	}
	if err := p.decode(text, &args, s); err != nil {
		return err
	}
	below, err := args.Thresholds.whole(p.at("thresholds"), math.Floor)
	if err != nil {
		return err
	}
	if len(args.EvictionModes) > 0 {
		p.at("evictionModes").hold(s, "not carried over: all of a node's pods move, whatever they request")
	}
	warnOfNumberOfNodes(p, args.NumberOfNodes)
	narrow(s, args.Namespaces, nil)
	s.Drain = &v1alpha1.DrainGoal{Below: below}
	d := s.WithDefaults().Drain
	p.warn("stricter here: a node is emptied whole or not at all, so one pod that must stay keeps all of its pods")
	p.warn("stricter here: %d%% of CPU and memory stays free; set drain.minimumBufferPercentage", *d.MinimumBufferPercentage)
	p.warn("stricter here: %d node is emptied at a time, and none in its first %d seconds;"+
		" set drain.maxConcurrent and drain.minNodeAgeSeconds", *d.MaxConcurrent, *d.MinNodeAgeSeconds)
	return nil
}

func warnOfNumberOfNodes(p place, count int32) {
	if count != 0 {
		p.at("numberOfNodes").warn("not carried over: pods move however few nodes are underused")
	}
}
