package examine

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

type spec = v1alpha1.RebalanceRequestSpec

// topic is one thing that an overview looks at, and the request that would see to it. Pod counts are no
// topic: evening them out gains nothing that relieving hot nodes does not.
type topic struct {
	report.Topic
	// name is that of its request, and comments go above that in a file.
	name     string
	comments []string
	goal     spec
	// flags ask for the same goal on a command line, which a test checks. They are printed for a shell,
	// so what they take from the cluster is validated first.
	flags []string
	// existing, if set, is the standing request that has the goal already.
	existing *v1alpha1.RebalanceRequest
	// companion, if set, is recommended along with it, unless a request in force has that goal.
	companion *topic
	// mostMoves, if not 0, is how many moves it is worth to mend one node. A fault is worth any number.
	mostMoves int
	// spreads is true if it works against the topics that save money.
	spreads bool
}

const (
	// hotFloor is the least load at which a node is called hot, however idle the others are.
	hotFloor = 70
	// movesToRelieve is what a hot node is worth. Its pods have what they requested, so nothing is broken yet.
	movesToRelieve = 10
	// movesToEmpty is what a node is worth that then goes: as many pods as a kubelet runs by default.
	movesToEmpty = 110
)

// topicsOf lists the topics by the rank of their goals.
func topicsOf(s Subject) []*topic {
	in, scalers := s.Input, s.Autoscalers
	evacuate := &topic{
		Topic: report.Topic{Title: "Interrupted nodes", Noun: "interrupted node"},
		name:  "evacuate", comments: []string{"Moves what it can off a node as soon as the cloud announces its end."},
		goal: spec{Drain: &v1alpha1.DrainGoal{Evacuate: &v1alpha1.Evacuation{}}}, flags: []string{"--evacuate"},
	}
	makeRoom := &topic{
		Topic: report.Topic{Title: "Pending pods", Noun: "Pending pod"},
		name:  "make-room", comments: []string{"Moves pods aside for one that has been Pending for a minute."},
		goal: spec{MakeRoom: &v1alpha1.MakeRoomGoal{}}, flags: []string{"--make-room"},
	}
	repair := &topic{
		Topic: report.Topic{Title: "Workloads that break a rule", Noun: "workload", Tail: " with a broken placement rule"},
		name:  "repair", comments: []string{"Moves the pods that break a required placement rule where they are."},
		goal: spec{Repair: &v1alpha1.RepairGoal{}}, flags: []string{"--repair"},
	}
	spread := &topic{
		Topic: report.Topic{Title: "Skewed workloads", Noun: "skewed workload"},
		name:  "spread", comments: []string{"Spreads a workload out again once it is past the maxSkew that it prefers."},
		goal:  spec{Repair: &v1alpha1.RepairGoal{Rules: []v1alpha1.RepairRule{v1alpha1.RulePreferredTopologySpread}}},
		flags: []string{"--rules PreferredTopologySpread"},
	}
	restarts := &topic{
		Topic: report.Topic{Title: "Pods with 100 restarts or more", Noun: "pod", Tail: " with 100 restarts or more"},
		name:  "recycle", comments: []string{"Tries a pod that has restarted 100 times on another node."},
		goal: spec{Recycle: &v1alpha1.RecycleGoal{Restarts: new(int32(100))}}, flags: []string{"--restarts 100"},
	}
	faults := []*topic{evacuate, makeRoom, repair, spread}
	others := []*topic{spotTopic(in, scalers), hotTopic(in, scalers), busyTopic(in), packingTopic(in, scalers), restarts}
	for _, t := range slices.Concat(faults, others) {
		if t != evacuate && t != repair { // Their pods cannot stay where they are.
			t.keepDatabasesOffSpot(in.Snapshot)
		}
		t.existing = s.requestFor(t)
	}
	return slices.Concat(faults, shareTopics(s), others)
}

// keepDatabasesOffSpot leaves the pods with volume claims where they are, if there is a spot node that one could be sent to.
func (t *topic) keepDatabasesOffSpot(snapshot *cluster.Snapshot) {
	isSpot := func(n *cluster.Node) bool { return price.CapacityType(n.Node) == "spot" }
	if slices.ContainsFunc(snapshot.Nodes, isSpot) {
		t.goal.Protection.Keep = []v1alpha1.Reason{v1alpha1.ReasonPersistentVolumeClaim}
		t.flags = append(t.flags, "--keep PersistentVolumeClaim")
		t.comments = append(t.comments, "A pod with a volume claim stays, so that no database ends up on spot.")
	}
}

// surgeTopic has no finding of its own: Drains says what it would do.
var surgeTopic = &topic{
	name: "drains", comments: []string{"Whoever drains a node, each pod's replacement starts before the pod is evicted."},
	goal: spec{Surge: &v1alpha1.SurgeGoal{}},
}

func hotTopic(in planner.Input, scalers *Autoscalers) *topic {
	t := &topic{
		Topic: report.Topic{Title: "Hot nodes, by requests", Noun: "hot node", Tail: ", by requests"},
		name:  "load", comments: []string{fmt.Sprintf("Relieves the nodes whose requests are above %d%%, and 10 points above the mean.", hotFloor)},
		goal: spec{Load: &v1alpha1.LoadGoal{Floor: new(v1alpha1.Percent(hotFloor))}}, flags: []string{fmt.Sprint("--floor ", hotFloor)},
		mostMoves: movesToRelieve, spreads: true,
	}
	if !t.selectNodes(in, "--node-selector", &t.goal.NodeSelector, scalers.notKarpenters()) {
		t.Skipped = "spreading pods out would keep Karpenter from removing nodes"
	}
	return t
}

func busyTopic(in planner.Input) *topic {
	t := &topic{
		Topic: report.Topic{Title: "Hot nodes, by measured use", Noun: "hot node", Tail: ", by measured use"},
		name:  "usage", comments: []string{fmt.Sprintf("Relieves the nodes whose use stays above %d%%, and 10 points above the mean.", hotFloor)},
		goal:  spec{Load: &v1alpha1.LoadGoal{Source: v1alpha1.SourceUsage, Floor: new(v1alpha1.Percent(hotFloor))}},
		flags: []string{fmt.Sprint("--usage --floor ", hotFloor)}, mostMoves: movesToRelieve,
	}
	if len(in.Usage.Nodes) == 0 {
		t.Skipped = in.Usage.Fault
	}
	return t
}

// shareTopics has one topic for each request with a share goal.
func shareTopics(s Subject) (topics []*topic) {
	for _, request := range slices.Concat(s.Snapshot.Requests, s.Others) {
		if request.Spec.Share != nil {
			words := report.Topic{Title: "Workloads that miss the share of " + request.Name, Noun: "workload", Tail: " short of a share"}
			topics = append(topics, &topic{Topic: words, existing: request})
		}
	}
	return topics
}

// judge returns the request that says what is at fault, if that is not the topic's own goal. An owner who
// has drawn a line knows what is too much. Waste is waste wherever that line is.
func (t *topic) judge() *v1alpha1.RebalanceRequest {
	if t.Optional {
		return nil
	}
	return t.existing
}

// selectNodes sets a selector of the goal and its flag, if there are any terms. It reports whether they are
// valid and match a node.
func (t *topic) selectNodes(in planner.Input, flag string, field **v1alpha1.Selector, terms []v1alpha1.Requirement) bool {
	if len(terms) == 0 {
		return true
	}
	selector := &v1alpha1.Selector{MatchExpressions: terms}
	compiled, err := selector.Compile()
	if err != nil {
		return false
	}
	*field, t.flags = selector, append(t.flags, fmt.Sprintf("%s '%s'", flag, compiled))
	return slices.ContainsFunc(in.Snapshot.Nodes, func(n *cluster.Node) bool { return compiled.Matches(labels.Set(n.Labels)) })
}
