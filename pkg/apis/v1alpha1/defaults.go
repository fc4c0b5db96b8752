package v1alpha1

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"
)

// WithDefaults returns a copy of the spec as the API server would store it. A test keeps these
// values equal to the schema's.
func (s *RebalanceRequestSpec) WithDefaults() *RebalanceRequestSpec {
	s = s.DeepCopy()
	fill(&s.BatchSize, 5)
	fill(&s.BatchIntervalSeconds, 30)
	fill(&s.MinPodAgeSeconds, 300)
	fill(&s.CooldownSeconds, 300)
	fill(&s.ProgressDeadlineSeconds, 900)
	s.PodScope = cmp.Or(s.PodScope, ScopeOptedIn)
	s.Steering = cmp.Or(s.Steering, SteeringAny)
	s.Order = cmp.Or(s.Order, OrderEvictFirst)
	if s.Protection.DisposableVolumes == nil {
		s.Protection.DisposableVolumes = []string{"istio-envoy", "istio-data", "workload-socket", "credential-socket", "workload-certs"}
	}
	s.defaultGoal()
	return s
}

// Sustained returns how long measured use must stay above the line.
func (l *LoadGoal) Sustained() time.Duration {
	return time.Duration(ptr.Deref(l.SustainedSeconds, 300)) * time.Second
}

func fill[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}
