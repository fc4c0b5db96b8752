package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// WorkloadName is a workload as people know it: the Deployment rather than its ReplicaSet.
type WorkloadName outage.Name

// WorkloadOf names a pod's workload. A pod with no controller is its own.
func WorkloadOf(snapshot *cluster.Snapshot, pod *cluster.Pod) WorkloadName {
	return WorkloadName(outage.NameOf(snapshot, pod))
}

func (w WorkloadName) String() string { return strings.ToLower(w.Kind) + "/" + w.Name }

// PodsByWorkload returns the pods that are on a node and not terminating.
func PodsByWorkload(snapshot *cluster.Snapshot) map[WorkloadName][]*cluster.Pod {
	pods := map[WorkloadName][]*cluster.Pod{}
	for _, node := range snapshot.Nodes {
		for _, pod := range node.Pods {
			if pod.DeletionTimestamp == nil {
				name := WorkloadOf(snapshot, pod)
				pods[name] = append(pods[name], pod)
			}
		}
	}
	return pods
}

// Placement counts a workload's pods by zone and by capacity type. Those that the cluster has are there even at 0.
type Placement struct {
	Zones         map[string]int `json:"zones"`
	CapacityTypes map[string]int `json:"capacityTypes"`
}

// emptyPlacement has a count of 0 for each zone and capacity type of the cluster.
func emptyPlacement(snapshot *cluster.Snapshot) Placement {
	p := Placement{map[string]int{}, map[string]int{}}
	for _, node := range snapshot.Nodes {
		if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" {
			p.Zones[zone] = 0
		}
		p.CapacityTypes[price.CapacityType(node.Node)] = 0
	}
	return p
}

// with returns a copy that counts one more pod on each of the nodes.
func (p Placement) with(nodes []*cluster.Node) Placement {
	p = Placement{maps.Clone(p.Zones), maps.Clone(p.CapacityTypes)}
	for _, node := range nodes {
		p.Zones[cmp.Or(node.Labels[corev1.LabelTopologyZone], "none")]++
		p.CapacityTypes[price.CapacityType(node.Node)]++
	}
	return p
}

func counts(byName map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, byName[name]))
	}
	return strings.Join(parts, " ")
}

// Workloads is what workloads prints.
type Workloads struct {
	Workloads []Workload `json:"workloads"`
}

// Workload is one that is misplaced.
type Workload struct {
	WorkloadName
	Pods int `json:"pods"`
	Placement
	// Breaks names the rules, and Share if it misses its share.
	Breaks []string `json:"breaks"`
}

func rulesBroken(snapshot *cluster.Snapshot, breaches []planner.Breach) map[WorkloadName][]string {
	broken := map[WorkloadName][]string{}
	for _, breach := range breaches {
		for _, pod := range breach.Pods {
			if name := WorkloadOf(snapshot, pod); !slices.Contains(broken[name], breach.Rule) {
				broken[name] = append(broken[name], breach.Rule)
				slices.Sort(broken[name])
			}
		}
	}
	return broken
}

// NewWorkloads presents the workloads that have a pod in any of the breaches.
func NewWorkloads(snapshot *cluster.Snapshot, breaches []planner.Breach) *Workloads {
	w, pods, empty := &Workloads{[]Workload{}}, PodsByWorkload(snapshot), emptyPlacement(snapshot)
	for name, rules := range rulesBroken(snapshot, breaches) {
		var nodes []*cluster.Node
		for _, pod := range pods[name] {
			nodes = append(nodes, snapshot.Node(pod.Spec.NodeName))
		}
		w.Workloads = append(w.Workloads, Workload{name, len(nodes), empty.with(nodes), rules})
	}
	slices.SortFunc(w.Workloads, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return w
}

// Write prints the table.
func (w *Workloads) Write(out *terminal.Printer) {
	if len(w.Workloads) == 0 {
		out.Linef("No workload breaks a rule or misses its share.")
		return
	}
	var rows [][]terminal.Text
	for _, row := range w.Workloads {
		cells := terminal.Row(row.Namespace, row.String(), fmt.Sprint(row.Pods), counts(row.Zones), counts(row.CapacityTypes))
		rows = append(rows, append(cells, terminal.Yellow.Of(strings.Join(row.Breaks, ","))))
	}
	out.Table([]string{"NAMESPACE", "WORKLOAD", "PODS", "ZONES", "CAPACITY", "BREAKS"}, rows)
	out.Line()
	out.Line(terminal.Bold.Sprintf("Misplaced workloads: %d.", len(w.Workloads)))
}
