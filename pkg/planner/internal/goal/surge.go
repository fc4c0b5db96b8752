package goal

import (
	"fmt"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
)

var surgeKind = &Kind{
	Name: v1alpha1.GoalSurge, Subject: Nodes, Passive: true, Urgent: true,
	build: func(*board.Board, *Request) (Goal, error) { return surge{}, nil },
	Words: Words{
		Aim: func(s *spec) string {
			return fmt.Sprint("anybody's drain starts the replacement first, and waits for at most ", time.Duration(*s.Surge.MaxDelaySeconds)*time.Second)
		},
		UnmetNodes: "Nodes at fault", Unmet: "at fault", Met: "mended",
		Idle: "A surge request moves nothing by itself. It acts when somebody evicts a pod from a closed node.",
	},
}

// surge objects to nothing. It only prices the moves that others ask for, for which any other node will do.
// The pod goes anyway, so its move may give up spread, as an evacuation's does. It never evicts first: that is for the caller.
type surge struct{}

func (surge) Violations(*board.Board) []Violation { return nil }

func (surge) Price(*board.Board, *cluster.Pod) Price {
	return Price{Change: nothing, Order: nothing, Empties: true, Overrides: true, CanWait: true}
}
