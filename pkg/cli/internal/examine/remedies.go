package examine

import (
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
)

// setting is a flag, and the same change to a request.
type setting struct {
	flag  string
	apply func(*spec)
}

func consent(to v1alpha1.Reason) *setting {
	return &setting{"--allow " + string(to), func(s *spec) { s.Protection.Allow = append(s.Protection.Allow, to) }}
}

var (
	allPods     = &setting{"--all-pods", func(s *spec) { s.PodScope = v1alpha1.ScopeAll }}
	startFirst  = &setting{"--start-first", func(s *spec) { s.Order = v1alpha1.OrderStartFirst }}
	helperMoves = &setting{"--max-helper-moves 2", func(s *spec) { *s.HelperMoves() = 2 }}

	// usual is what a request needs on workloads that were not edited for us. None of it gives anything up.
	usual = []*setting{allPods, consent(v1alpha1.ReasonScratchSpace), startFirst}
)

// commentsOn explains those settings in a file of requests.
func commentsOn(s *spec) []string {
	comments := []string{"ScratchSpace: an emptyDir under /tmp, /run or /var/cache does not keep a pod."}
	if s.Order != v1alpha1.OrderStartFirst {
		comments = append(comments, "Pods are evicted first, since some have no place for a second copy.")
	}
	return comments
}

// remedy is a change to the settings that may let a plan do more.
type remedy struct {
	// flags say what changes.
	flags   string
	change  func([]*setting) []*setting
	bearsOn func(*report.Plan) bool
	// cost is what the user gives up, if anything beyond evictions. Such a remedy is mentioned, but never recommended.
	cost string
}

func adding(s *setting) func([]*setting) []*setting {
	return func(settings []*setting) []*setting { return append(slices.Clip(settings), s) }
}

func trade(reason v1alpha1.Reason, cost string) remedy {
	stays := func(b v1alpha1.BlockedPod) bool { return b.Reason == reason }
	bearsOn := func(p *report.Plan) bool { return slices.ContainsFunc(p.Blocked, stays) }
	return remedy{consent(reason).flag, adding(consent(reason)), bearsOn, cost}
}

// remedies has those that cost nothing first.
var remedies = []remedy{
	{flags: helperMoves.flag, change: adding(helperMoves), bearsOn: (*report.Plan).NeedsHelpers},
	{flags: "no " + startFirst.flag, bearsOn: (*report.Plan).NeedsEvictFirst, change: func(settings []*setting) []*setting {
		return slices.DeleteFunc(slices.Clone(settings), func(s *setting) bool { return s == startFirst })
	}},
	trade(v1alpha1.ReasonSpread, "some workloads end less spread out"),
	trade(v1alpha1.ReasonSystemPod, "pods of kube-system move too"),
	trade(v1alpha1.ReasonLocalStorage, "the data in local volumes is lost"),
	trade(v1alpha1.ReasonSingleReplica, "lone replicas are down meanwhile"),
}
