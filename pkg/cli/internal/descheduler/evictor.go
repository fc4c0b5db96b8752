package descheduler

import (
	"math"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

const evictorName = "DefaultEvictor"

// evictor is the arguments of the plugin that says which pods every other may evict.
type evictor struct {
	NodeSelector           string             `json:"nodeSelector"`
	LabelSelector          *v1alpha1.Selector `json:"labelSelector"`
	NamespaceLabelSelector *v1alpha1.Selector `json:"namespaceLabelSelector"`
	PriorityThreshold      struct {
		Value *int32 `json:"value"`
		Name  string `json:"name"`
	} `json:"priorityThreshold"`
	NodeFit          bool   `json:"nodeFit"`
	MinReplicas      int32  `json:"minReplicas"`
	MinPodAge        string `json:"minPodAge"`
	NoEvictionPolicy string `json:"noEvictionPolicy"`
	PodProtections   struct {
		DefaultDisabled []string `json:"defaultDisabled"`
		ExtraEnabled    []string `json:"extraEnabled"`
		Config          any      `json:"config"`
	} `json:"podProtections"`

	// These are the older spelling of PodProtections.
	EvictLocalStoragePods   bool `json:"evictLocalStoragePods"`
	EvictDaemonSetPods      bool `json:"evictDaemonSetPods"`
	EvictSystemCriticalPods bool `json:"evictSystemCriticalPods"`
	EvictFailedBarePods     bool `json:"evictFailedBarePods"`
	IgnorePvcPods           bool `json:"ignorePvcPods"`
	IgnorePodsWithoutPDB    bool `json:"ignorePodsWithoutPDB"`
}

func (e *evictor) apply(p place, args []byte, s *spec) error {
	if err := p.decode(args, e, s); err != nil {
		return err
	}
	s.Selector, s.NamespaceSelector = e.LabelSelector, e.NamespaceLabelSelector
	if e.MinPodAge != "" {
		age, err := seconds(p.at("minPodAge"), e.MinPodAge)
		if err != nil {
			return err
		}
		s.MinPodAgeSeconds = &age
	}
	if e.NodeSelector != "" {
		p.at("nodeSelector").warn("not carried over: it chose the nodes that nodeFit tried, " +
			"and here any node of the request's nodeSelector may take a pod")
	}
	if e.MinReplicas > 2 {
		p.at("minReplicas").hold(s, "not carried over: only a workload with one replica is spared here")
	}
	if !slices.Contains([]string{"", "Preferred", "Mandatory"}, e.NoEvictionPolicy) {
		return p.at("noEvictionPolicy").errorf("expected Preferred or Mandatory, found %q", e.NoEvictionPolicy)
	}
	e.lift(p, s)
	e.protect(p, s)
	e.limitPriority(p.at("priorityThreshold"), s)
	return nil
}

// setting is a protection, and where the policy names it.
type setting struct {
	place
	name  string
	given bool
}

// given returns the protections in a list of podProtections, and those of the older fields that are set.
func given(list place, names []string, older ...setting) []setting {
	for _, name := range names {
		older = append(older, setting{list, name, true})
	}
	return slices.DeleteFunc(older, func(s setting) bool { return !s.given })
}

func (e *evictor) lift(p place, s *spec) {
	for _, lifted := range given(p.at("podProtections.defaultDisabled"), e.PodProtections.DefaultDisabled,
		setting{p.at("evictLocalStoragePods"), "PodsWithLocalStorage", e.EvictLocalStoragePods},
		setting{p.at("evictSystemCriticalPods"), "SystemCriticalPods", e.EvictSystemCriticalPods},
		setting{p.at("evictDaemonSetPods"), "DaemonSetPods", e.EvictDaemonSetPods},
		setting{p.at("evictFailedBarePods"), "FailedBarePods", e.EvictFailedBarePods},
	) {
		switch lifted.name {
		case "PodsWithLocalStorage":
			s.Protection.Allow = set(append(s.Protection.Allow, v1alpha1.ReasonLocalStorage))
		case "SystemCriticalPods":
			s.Protection.Allow = set(append(s.Protection.Allow, v1alpha1.ReasonSystemPod))
		case "DaemonSetPods", "FailedBarePods":
			lifted.warn("%s is not carried over: such pods have no other node to go to, and never move", lifted.name)
		default:
			lifted.warn("%s is an %s", lifted.name, unknown)
		}
	}
}

func (e *evictor) protect(p place, s *spec) {
	for _, extra := range given(p.at("podProtections.extraEnabled"), e.PodProtections.ExtraEnabled,
		setting{p.at("ignorePvcPods"), "PodsWithPVC", e.IgnorePvcPods},
		setting{p.at("ignorePodsWithoutPDB"), "PodsWithoutPDB", e.IgnorePodsWithoutPDB},
	) {
		switch extra.name {
		case "PodsWithPVC":
			s.Protection.Keep = []v1alpha1.Reason{v1alpha1.ReasonPersistentVolumeClaim}
		case "PodsWithResourceClaims": // They never move.
		case "PodsWithoutPDB":
			extra.hold(s, "PodsWithoutPDB is not carried over: a pod without a disruption budget may move here")
		default:
			extra.hold(s, "%s is an %s", extra.name, unknown)
		}
	}
	if e.PodProtections.Config != nil {
		p.at("podProtections.config").warn("not carried over: PodsWithPVC keeps the pods of every storage class here")
	}
}

func (e *evictor) limitPriority(p place, s *spec) {
	switch threshold := e.PriorityThreshold; {
	case threshold.Value == nil && threshold.Name == "":
	case slices.Contains(s.Protection.Allow, v1alpha1.ReasonSystemPod):
		p.warn("not carried over: descheduler ignores it when it may evict system-critical pods")
	case threshold.Value != nil:
		// descheduler spares a pod at the threshold, and maxPriority does not.
		s.Protection.MaxPriority = new(max(*threshold.Value, math.MinInt32+1) - 1)
	case threshold.Name != "system-cluster-critical": // which SystemPod keeps already
		p.at("name").hold(s, "not carried over: set protection.maxPriority to one less than the value of PriorityClass %s",
			threshold.Name)
	}
}

// warnOfDefaults names what a request does by default and this evictor did not.
func (e *evictor) warnOfDefaults(p place, s *spec) {
	allows := func(reason v1alpha1.Reason) bool { return slices.Contains(s.Protection.Allow, reason) }
	defaults := s.WithDefaults()
	stricter := func(applies bool, format string, args ...any) {
		if applies {
			p.warn("stricter here: "+format, args...)
		}
	}
	stricter(e.MinReplicas < 2, "a single replica stays; set order: StartFirst, or add SingleReplica to protection.allow")
	stricter(true, "the pods of Jobs stay; add Job to protection.allow")
	stricter(true, "the pods of custom controllers stay; add UnknownController to protection.allow")
	stricter(!allows(v1alpha1.ReasonSystemPod), "all pods in kube-system stay; add SystemPod to protection.allow")
	stricter(true, "no move worsens a workload's spread; add Spread to protection.allow")
	stricter(true, "a pod keeps its CPU architecture; add Architecture to protection.allow")
	stricter(e.MinPodAge == "", "a pod stays for its first %d seconds; set minPodAgeSeconds", *defaults.MinPodAgeSeconds)
	stricter(true, "a workload rests for %d seconds after a run moved it; set cooldownSeconds", *defaults.CooldownSeconds)
	stricter(true, "%d pods move at a time, with %d seconds between batches; set batchSize and batchIntervalSeconds",
		*defaults.BatchSize, *defaults.BatchIntervalSeconds)
	stricter(!e.NodeFit, "a pod moves only if another node can take it, as if nodeFit were on")
	stricter(true, "a workload that is rolling out or short of Ready replicas waits")
	stricter(true, "pods in a pod group, with resource claims, or of a third scheduler never move")
	stricter(e.NoEvictionPolicy != "Mandatory", "the annotation prefer-no-eviction always keeps a pod")
	stricter(true, "Karpenter's do-not-disrupt and cluster-autoscaler's safe-to-evict: \"false\" keep a pod")
	stricter(true, "the annotation descheduler.alpha.kubernetes.io/evict gives no consent; use %s: \"true\"",
		v1alpha1.EvictableAnnotation)
	if !allows(v1alpha1.ReasonLocalStorage) {
		p.warn("looser here: an emptyDir in memory, or one of protection.disposableVolumes (Istio's), does not keep a pod")
	}
}
