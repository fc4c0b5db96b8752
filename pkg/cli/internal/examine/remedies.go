package examine

import (
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
)

// setting is a flag, and the same change to a request. Its comment, if any, explains it in a file.
type setting struct {
	flag, comment string
	apply         func(*spec)
}

func consent(to v1alpha1.Reason, comment string) *setting {
	return &setting{"--allow " + string(to), comment, func(s *spec) { s.Protection.Allow = append(s.Protection.Allow, to) }}
}

var (
	allPods      = &setting{flag: "--all-pods", apply: func(s *spec) { s.PodScope = v1alpha1.ScopeAll }}
	startFirst   = &setting{flag: "--start-first", apply: func(s *spec) { s.Order = v1alpha1.OrderStartFirst }}
	scratchSpace = consent(v1alpha1.ReasonScratchSpace, "An emptyDir under /tmp, /run or /var/cache does not keep a pod.")
	helperMoves  = &setting{"--max-helper-moves 2", "Up to two pods may move only to clear the way.", func(s *spec) { *s.HelperMoves() = 2 }}
	// everyInterval makes a request stand. An interruption or a Pending pod does not wait for the interval.
	everyInterval = &setting{apply: func(s *spec) { s.IntervalSeconds = 300 }}

	// usual is what a request needs on workloads that were not edited for us. None of it gives anything up.
	usual = []*setting{allPods, scratchSpace, startFirst}
)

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
	allow := consent(reason, "")
	return remedy{allow.flag, adding(allow), bearsOn, cost}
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
