package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
)

// Probe is one scheduling attempt for the replacement of a pod, with the pod itself gone. It is
// valid until its Simulator changes.
type Probe struct {
	sim       *Simulator
	scheduler *scheduler
	original  *cluster.Pod
	pod       *corev1.Pod
	source    int
	gone      *cluster.Pod        // nil if the pod is still there
	vacated   *framework.NodeInfo // the source without it, once that is needed

	// PreFilter has been run so often, the last time for the whole cluster or for only one node.
	runs, only int
	whole      bool

	state   fwk.CycleState
	shown   []fwk.NodeInfo
	allowed *fwk.PreFilterResult
	status  *fwk.Status
}

// Probe starts an attempt for a pod under the pod's own profile.
func (s *Simulator) Probe(pod *cluster.Pod) *Probe { return s.probe(pod, pod.Spec.SchedulerName, true) }

// ProbeBeside is Probe for a replacement that comes while the pod is still there.
func (s *Simulator) ProbeBeside(pod *cluster.Pod) *Probe {
	return s.probe(pod, pod.Spec.SchedulerName, false)
}

func (s *Simulator) probe(pod *cluster.Pod, schedulerName string, gone bool) *Probe {
	next := replacement.Of(s.snapshot, pod)
	p := &Probe{sim: s, scheduler: s.scheduler(schedulerName), original: next, pod: replacementOf(next.Pod), source: s.Where(pod)}
	if s.fault == nil {
		s.fault = s.introduceClaims(p.scheduler, next.Pod)
	}
	if err := s.Err(); err != nil {
		p.status, p.whole = fwk.AsStatus(err), true
	} else if gone {
		p.gone = pod
	}
	return p
}

// WithoutSpread leaves a pod's spread constraints to the caller, if the profile would not bring its own
// instead, and reports whether it did. PodTopologySpread counts every sibling anew for each attempt.
func (p *Probe) WithoutSpread() bool {
	if p.whole || p.scheduler.spreadsByDefault {
		return false
	}
	plain := *p.original
	p.pod.Spec.TopologySpreadConstraints, plain.Pod, p.original = nil, p.pod, &plain
	return true
}

// singly is for how many nodes PreFilter is run for that node alone. Mostly the first one asked about passes.
const singly = 3

// prepare runs PreFilter, unless its last run will do for a node, or with nowhere for all.
func (p *Probe) prepare(node int) {
	if p.whole || p.state != nil && node == p.only {
		return
	}
	p.runs++
	if p.runs > singly || p.scheduler.spreadsByDefault {
		node = nowhere
	}
	p.only, p.whole = node, node == nowhere
	if p.scheduler.spreadsByDefault {
		p.defaultSelector()
		p.shown = p.infos(p.sim.Nodes())
	} else {
		p.shown = p.relevantToFilters(node)
	}
	p.state = framework.NewCycleState()
	p.show(p.shown)
	p.allowed, p.status, _ = p.scheduler.RunPreFilterPlugins(p.sim.ctx, p.state, p.pod)
}

func (p *Probe) node(i int) *framework.NodeInfo {
	if i != p.source || p.gone == nil {
		return p.sim.nodes[i]
	}
	if p.vacated == nil {
		p.vacated = p.sim.nodes[i].SnapshotConcrete()
		p.sim.remove(p.vacated, p.gone)
	}
	return p.vacated
}

func (p *Probe) infos(nodes []int) []fwk.NodeInfo {
	infos := make([]fwk.NodeInfo, len(nodes))
	for i, node := range nodes {
		infos[i] = p.node(node)
	}
	return infos
}

func (p *Probe) show(nodes []fwk.NodeInfo) { p.sim.lister.probe, p.sim.lister.shown = p, nodes }

func (p *Probe) defaultSelector() labels.Selector {
	selector, err := p.scheduler.introduce(p.pod, p.sim.snapshot.Workload(p.original.ControllerUID()).Controller)
	if err != nil {
		p.sim.fault = err
	}
	return selector
}

// Objection returns, in the scheduler's words, why the pod cannot run on a node, or "" if it can.
// A plugin that fails objects: a pod is not moved on a guess.
func (p *Probe) Objection(node int) string {
	p.prepare(node)
	status := p.status
	if status.IsSuccess() {
		info := p.node(node)
		if !p.allowed.AllNodes() && !p.allowed.NodeNames.Has(info.Node().Name) {
			return "node(s) were not among those that the pod or its volumes are tied to"
		}
		p.show(p.shown)
		status = p.scheduler.RunFilterPlugins(p.sim.ctx, p.state, p.pod, info)
		if status.IsSuccess() {
			return ""
		}
	}
	return words(status)
}

func words(status *fwk.Status) string {
	if reasons := status.Reasons(); len(reasons) > 0 {
		return reasons[0]
	}
	return "node(s) were rejected by " + status.Plugin()
}

// Hopeless reports whether the pod could not run on a node even if other pods left.
func (p *Probe) Hopeless(node int) bool {
	if p.runs == 0 { // A run for any node will do. They differ only in anti-affinity, which pods that leave can lift.
		p.prepare(node)
	}
	empty := framework.NewNodeInfo()
	empty.SetNode(p.node(node).Node())
	if !p.status.IsSuccess() || !p.allowed.AllNodes() && !p.allowed.NodeNames.Has(empty.Node().Name) {
		return true
	}
	p.show(p.shown)
	return p.scheduler.RunFilterPlugins(p.sim.ctx, p.state, p.pod, empty).Code() == fwk.UnschedulableAndUnresolvable
}

// top returns the count nodes that score highest, and any that tie with the last of them. It returns none
// if scoring fails.
func (p *Probe) top(nodes []int, count int) []int {
	if len(nodes) < 2 {
		return nodes
	}
	p.prepare(nowhere)
	candidates := make([]fwk.NodeInfo, len(nodes))
	for i, node := range nodes {
		candidates[i] = withImages{p.node(node), p.sim.imagesOn(node)}
	}
	relevant := p.sim.relevantToScores(p.original, p.defaultSelector())
	if len(relevant) == 0 {
		relevant = nodes[:1] // Shown no node at all, PodTopologySpread would not score.
	}
	p.show(p.infos(relevant))
	if status := p.scheduler.RunPreScorePlugins(p.sim.ctx, p.state, p.pod, candidates); !status.IsSuccess() {
		return nil
	}
	p.show(p.sim.everyInfo)
	scores, status := p.scheduler.RunScorePlugins(p.sim.ctx, p.state, p.pod, candidates)
	if !status.IsSuccess() {
		return nil
	}
	totals := make([]int64, len(scores))
	for i := range scores {
		totals[i] = scores[i].TotalScore
	}
	slices.Sort(totals)
	var favourites []int
	for i := range scores {
		if scores[i].TotalScore >= totals[len(totals)-count] {
			favourites = append(favourites, nodes[i])
		}
	}
	return favourites
}

// Landing returns every node on which the pod's scheduler, left to itself, might place it.
//
// In a large cluster the scheduler scores only a sample of the nodes that pass, and which sample cannot
// be known. Any node may then win that is not beaten in every sample.
func (p *Probe) Landing() []int {
	p.prepare(nowhere)
	feasible := slices.DeleteFunc(p.sim.Nodes(), func(node int) bool { return p.Objection(node) != "" })
	return p.top(feasible, max(1, len(feasible)-p.sim.Sample(p.original)+1))
}

// Sample returns how many feasible nodes a pod's scheduler looks for, by kube-scheduler's own formula.
func (s *Simulator) Sample(pod *cluster.Pod) int {
	const leastNodes, leastPercent = 100, 5
	nodes := len(s.nodes)
	percent := int(ptr.Deref(s.profiles.For(pod.Spec.SchedulerName).PercentageOfNodesToScore, 0))
	if percent == 0 {
		percent = max(50-nodes/125, leastPercent)
	}
	return max(nodes*percent/100, leastNodes)
}

// Predicts reports whether Landing is known to score as a pod's scheduler does.
func (s *Simulator) Predicts(pod *cluster.Pod) bool { return s.profiles[pod.Spec.SchedulerName] != nil }

// Nodes returns the index of every node.
func (s *Simulator) Nodes() []int {
	nodes := make([]int, len(s.nodes))
	for i := range nodes {
		nodes[i] = i
	}
	return nodes
}
