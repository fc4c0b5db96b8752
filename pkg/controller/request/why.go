package request

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// why gives the figure that justifies a move. The survey is from just before it.
func (p *pass) why(survey *planner.Survey, move planner.Move) string {
	node := func(name string) planner.NodeState {
		return survey.Nodes[slices.IndexFunc(survey.Nodes, func(n planner.NodeState) bool { return n.Name == name })]
	}
	from, spec := node(move.Pod.Spec.NodeName), p.spec
	switch {
	case move.For != nil:
		return "to make way for " + move.For.Namespace + "/" + move.For.Name
	case spec.Load != nil:
		worst := 0
		for r := range from.Line {
			if from.Load[r]-from.Line[r] > from.Load[worst]-from.Line[worst] {
				worst = r
			}
		}
		return fmt.Sprintf("node at %s %s, over the line of %s", survey.Resources[worst], percent(from.Load[worst]),
			percent(from.Line[worst]))
	case spec.Evacuates():
		return "node interrupted"
	case spec.Drain != nil:
		return fmt.Sprintf("node being emptied, at cpu %s and memory %s", percent(from.Load[0]), percent(from.Load[1]))
	case p.findsBreaches():
		return p.breach(survey, move.Pod)
	case spec.Plan != nil && spec.Plan.NoGoal:
		return "asked for by name"
	}
	return fmt.Sprintf("%d pods on the node, and %d on the target", from.InScope, node(move.To).InScope)
}

func percent(share float64) string { return fmt.Sprint(math.Round(share*1000)/10, "%") }

func (p *pass) breach(survey *planner.Survey, pod *cluster.Pod) string {
	var rules []string
	for _, breach := range survey.Breaches {
		if slices.Contains(breach.Pods, pod) && !slices.Contains(rules, breach.Rule) {
			rules = append(rules, breach.Rule)
		}
	}
	switch recycle := p.spec.Recycle; {
	case p.spec.Share != nil:
		return p.share(pod)
	case recycle != nil && slices.Contains(rules, "Restarts"):
		return fmt.Sprintf("%d restarts, and the limit is %d", pod.Restarts(recycle.IncludeInitContainers), *recycle.Restarts)
	case recycle != nil:
		return duration.HumanDuration(p.now.Sub(pod.CreationTimestamp.Time)) + " old"
	}
	return "broke " + strings.Join(rules, ", ")
}

func (p *pass) share(pod *cluster.Pod) string {
	selector, _ := p.spec.Share.Nodes.Compile() // The planner has compiled it.
	workload, there := p.snapshot.Workload(pod.ControllerUID()), 0
	for _, sibling := range workload.Pods {
		node := p.snapshot.Node(sibling.Spec.NodeName)
		if node != nil && sibling.DeletionTimestamp == nil && selector.Matches(labels.Set(node.Labels)) {
			there++
		}
	}
	return fmt.Sprintf("%d of %d pods on %s, which is not its share", there, workload.Live, selector)
}
