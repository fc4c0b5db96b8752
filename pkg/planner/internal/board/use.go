package board

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
)

// Measured use is two more columns, so a pod takes its use along as it does its requests, and what
// belongs to no pod stays on the node. Where there is no reading, requests stand in for it.

type measured struct {
	readings *load.Readings
	// byUse is true if the request being planned goes by use.
	byUse   bool
	useRows map[sized][]int64
}

func (a *Amounts) measure(s Setup) {
	if s.Usage == nil {
		return
	}
	a.measured = measured{s.Usage, s.ByUse, map[sized][]int64{}}
	for i, node := range s.Snapshot.Nodes {
		if use, ok := s.Usage.Nodes[node.Name]; ok {
			a.setUse(a.settled.row(i), use.Least)
			a.setUse(a.taken.row(i), use.Most)
		}
	}
}

func (a *Amounts) setUse(row []int64, use load.Use) {
	row[a.Requested+CPU], row[a.Requested+Memory] = use.MilliCPU, use.Memory
}

// sized is a pod with its own requests, or its replacement's.
type sized struct {
	pod      *cluster.Pod
	requests fwk.Resource
}

func (a *Amounts) withUse(key sized, requested []int64) []int64 {
	row, known := a.useRows[key]
	if !known {
		row = requested
		if use, ok := a.readings.Pods[key.pod.UID]; ok {
			row = slices.Clone(row)
			a.setUse(row, use)
		}
		a.useRows[key] = row
	}
	return row
}

// Gauge returns the column that gives the load on a resource. Only CPU and memory are measured.
func (a *Amounts) Gauge(r int, byUse bool) int {
	if byUse && r < Pods {
		return a.Requested + r
	}
	return r
}

// Readings returns those of the Setup.
func (a *Amounts) Readings() *load.Readings { return a.readings }

// Sustained is Settled, with only the use that the node has kept up. The node must have a reading.
func (b *Board) Sustained(node int) []int64 {
	row, use := slices.Clone(b.Settled(node)), b.readings.Nodes[b.Nodes[node].Name]
	row[b.Requested+CPU] -= use.Least.MilliCPU - use.Sustained.MilliCPU
	row[b.Requested+Memory] -= use.Least.Memory - use.Sustained.Memory
	return row
}
