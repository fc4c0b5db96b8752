package whatif

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// Risks are what is down in a cluster, and what one failure would bring down. No list is nil.
type Risks struct {
	// Down are the workloads with no replica on a node that is Ready.
	Down          []Risk `json:"workloadsDown"`
	NotReadyNodes []Risk `json:"notReadyNodes"`
	// FatalZones and FatalNodes are those whose loss would leave a workload shorter than it is, the worst first.
	FatalZones []Risk `json:"fatalZones"`
	FatalNodes []Risk `json:"fatalNodes"`
	// SinglePoints are the workloads that run on one node only, or in one of several zones.
	SinglePoints []Risk `json:"singlePointsOfFailure"`
	// StuckBudgets allow no eviction even when all their pods are Ready.
	StuckBudgets  []Risk `json:"stuckBudgets"`
	CordonedNodes []Risk `json:"cordonedNodes"`
	EmptyNodes    []Risk `json:"emptyNodes"`
}

// Risk is a node, a zone, a workload or a budget, with what is to be said of it.
type Risk struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

func (r Risk) String() string {
	if r.Detail == "" {
		return r.Name
	}
	return r.Name + " (" + r.Detail + ")"
}

// assessor looks at the workloads of some namespaces, or with none of all.
type assessor struct {
	*world
	namespaces []string
}

// Assess plays the loss of each zone and of each node, and looks for what needs no failure to be a fault.
func Assess(ctx context.Context, snapshot *cluster.Snapshot, profiles profile.Profiles, namespaces []string) (*Risks, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	f := &forecast{Question: Question{Snapshot: snapshot, Profiles: profiles}, ctx: ctx}
	a := assessor{f.settle(snapshot, &edits{}), namespaces}

	zones, nodes := outage.Domains(snapshot, corev1.LabelTopologyZone), make([]outage.Domain, len(snapshot.Nodes))
	for i := range zones {
		zones[i].Name = strings.TrimPrefix(zones[i].Name, corev1.LabelTopologyZone+"=")
	}
	for i, node := range snapshot.Nodes {
		nodes[i] = outage.Domain{Name: node.Name, Nodes: []int{i}}
	}
	r := &Risks{FatalZones: a.fatal(zones), FatalNodes: a.fatal(nodes), StuckBudgets: a.stuckBudgets()}
	a.judgeWorkloads(r, len(zones) > 1)
	a.judgeNodes(r)
	return r, a.sim.Err()
}

func (a assessor) covers(namespace string) bool {
	return len(a.namespaces) == 0 || slices.Contains(a.namespaces, namespace)
}

func (a assessor) fatal(domains []outage.Domain) []Risk {
	risks, harm := []Risk{}, map[string][]int{}
	for _, domain := range domains {
		worse := a.Lose(domain.Nodes).WorseThan(a.State)
		worse = slices.DeleteFunc(worse, func(o outage.Outcome) bool { return !a.covers(o.Namespace) })
		if len(worse) == 0 {
			continue
		}
		down := 0
		for _, o := range worse {
			down += one(o.After == 0)
		}
		detail := fmt.Sprintf("%s would run %d of %d", worse[0].Name, worse[0].After, worse[0].Wanted)
		if len(worse) > 1 {
			detail += fmt.Sprintf(", and %d more would be short", len(worse)-1)
		}
		risks, harm[domain.Name] = append(risks, Risk{domain.Name, detail}), []int{down, len(worse)}
	}
	slices.SortStableFunc(risks, func(x, y Risk) int { return slices.Compare(harm[y.Name], harm[x.Name]) })
	return risks
}

// judgeWorkloads leaves out Jobs, which are meant to run once, and pods that have yet to get their first node.
func (a assessor) judgeWorkloads(r *Risks, severalZones bool) {
	r.Down, r.SinglePoints = []Risk{}, []Risk{}
	var lone []Risk
	for _, w := range a.Workloads {
		if !a.covers(w.Namespace) || w.Kind == "Job" {
			continue
		}
		var nodes, zones, downNodes []string
		for _, pod := range w.Pods {
			node := a.Snapshot.Node(pod.Spec.NodeName)
			if node != nil && outage.Down(node.Node) {
				downNodes = append(downNodes, node.Name)
			} else if node != nil {
				nodes, zones = append(nodes, node.Name), append(zones, node.Labels[corev1.LabelTopologyZone])
			}
		}
		name, replicas := w.String(), len(nodes)
		switch {
		case replicas == 0 && len(downNodes) > 0:
			r.Down = append(r.Down, Risk{name, downNodes[0] + " is not Ready"})
		case replicas == 0 && w.Kind != "Pod":
			r.Down = append(r.Down, Risk{name, "every pod is Pending"})
		case replicas == 0:
		case replicas == 1:
			lone = append(lone, Risk{name, "one replica"})
		case slices.Min(nodes) == slices.Max(nodes):
			r.SinglePoints = append(r.SinglePoints, Risk{name, fmt.Sprintf("all %d replicas on %s", replicas, nodes[0])})
		case severalZones && zones[0] != "" && slices.Min(zones) == slices.Max(zones):
			r.SinglePoints = append(r.SinglePoints, Risk{name, fmt.Sprintf("all %d replicas in zone %s", replicas, zones[0])})
		}
	}
	r.SinglePoints = append(r.SinglePoints, lone...) // Those that only look safe come first.
}

func (a assessor) judgeNodes(r *Risks) {
	r.NotReadyNodes, r.CordonedNodes, r.EmptyNodes = []Risk{}, []Risk{}, []Risk{}
	for _, node := range a.Snapshot.Nodes {
		pods := 0
		for _, pod := range node.Pods {
			pods += one(!pod.PartOfNode())
		}
		risk := Risk{node.Name, fmt.Sprint(pods, " pods")}
		if pods == 1 {
			risk.Detail = "1 pod"
		}
		switch {
		case outage.Down(node.Node):
			r.NotReadyNodes = append(r.NotReadyNodes, risk)
		case node.Spec.Unschedulable:
			r.CordonedNodes = append(r.CordonedNodes, risk)
		case pods == 0 && !cluster.ControlPlane(node.Node):
			r.EmptyNodes = append(r.EmptyNodes, Risk{Name: node.Name})
		}
	}
}

func (a assessor) stuckBudgets() []Risk {
	risks := []Risk{}
	for _, obj := range a.Snapshot.OfKind("PodDisruptionBudget") {
		budget := obj.(*policyv1.PodDisruptionBudget)
		if detail := a.whyStuck(budget); detail != "" && a.covers(budget.Namespace) {
			risks = append(risks, Risk{budget.Namespace + "/" + budget.Name, detail})
		}
	}
	return risks
}

// whyStuck returns "" if a budget can allow an eviction, or covers no pod.
func (a assessor) whyStuck(budget *policyv1.PodDisruptionBudget) string {
	wanted, rival := 0, ""
	for _, w := range a.coveredBy(budget) {
		wanted += w.Wanted
		for _, other := range a.Snapshot.Budgets(w.Pods[0]) {
			if other != budget {
				rival = cmp.Or(rival, other.Name)
			}
		}
	}
	if wanted > 0 && required(budget, wanted) >= wanted {
		return fmt.Sprintf("it needs %d of %d pods", required(budget, wanted), wanted)
	}
	if rival != "" { // The Eviction API refuses a pod that has two.
		return "it overlaps with " + rival
	}
	return ""
}
