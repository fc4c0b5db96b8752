package board

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
)

// Every row of amounts starts with these resources. Basics is their number.
const (
	CPU = iota
	Memory
	Pods
	Basics
)

// Amounts is each node's resources. Callers must not change the rows that they get.
type Amounts struct {
	// Resources are the columns: the basics, those of the Setup, any other that a pod requests and, if
	// the Setup has readings, CPU and memory again for measured use.
	Resources []corev1.ResourceName
	// Named is the number of columns up to the last of the Setup's, and Requested that of all but measured use.
	Named, Requested int
	measured

	allocatable, taken, settled table
	largest                     []int64
	rows                        map[fwk.Resource][]int64
}

// table has a row for each node and a column for each resource.
type table struct {
	cells []int64
	width int
}

func (t table) row(node int) []int64 { return t.cells[node*t.width : (node+1)*t.width] }

func (t table) add(node int, amounts []int64, sign int64) {
	for r, amount := range amounts {
		t.cells[node*t.width+r] += sign * amount
	}
}

func newAmounts(s Setup) Amounts {
	snapshot := s.Snapshot
	columns := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
	columns = append(columns, sets.List(sets.New(s.Resources...).Delete(columns...))...)
	a := Amounts{Named: len(columns), rows: map[fwk.Resource][]int64{}}
	a.Resources = append(columns, sets.List(requested(snapshot).Delete(columns...))...)
	a.Requested = len(a.Resources)
	if s.Usage != nil {
		a.Resources = append(a.Resources, corev1.ResourceCPU, corev1.ResourceMemory)
	}
	width := len(a.Resources)
	a.largest = make([]int64, width)
	a.allocatable = table{make([]int64, len(snapshot.Nodes)*width), width}
	a.taken = table{make([]int64, len(snapshot.Nodes)*width), width}
	for i, node := range snapshot.Nodes {
		for r, name := range a.Resources {
			a.allocatable.row(i)[r], a.taken.row(i)[r] = load.Allocatable(node.Info, name), load.Used(node.Info, name)
		}
		for r := range a.largest {
			a.largest[r] = max(a.largest[r], a.allocatable.row(i)[r])
		}
	}
	a.settled = table{slices.Clone(a.taken.cells), width}
	a.measure(s)
	return a
}

func requested(snapshot *cluster.Snapshot) sets.Set[corev1.ResourceName] {
	names := sets.New[corev1.ResourceName]()
	note := func(requests fwk.Resource) {
		for name := range requests.GetScalarResources() {
			names.Insert(name)
		}
		if requests.GetEphemeralStorage() > 0 {
			names.Insert(corev1.ResourceEphemeralStorage)
		}
	}
	for _, node := range snapshot.Nodes {
		note(node.Info.Requested)
	}
	for _, pod := range snapshot.Pending {
		note(pod.Requests)
	}
	return names
}

func (a *Amounts) row(pod *cluster.Pod) []int64 { return a.rowWith(pod, pod.Requests) }

// rowWith is the row that a pod would have with other requests.
func (a *Amounts) rowWith(pod *cluster.Pod, requests fwk.Resource) []int64 {
	row, known := a.rows[requests] // Most siblings have the same pointer.
	if !known {
		row = make([]int64, len(a.Resources))
		for r, name := range a.Resources {
			row[r] = load.Asked(requests, name)
		}
		a.rows[requests] = row
	}
	if a.readings != nil {
		return a.withUse(sized{pod, requests}, row)
	}
	return row
}

// Allocatable returns what a node offers.
func (a *Amounts) Allocatable(node int) []int64 { return a.allocatable.row(node) }

// Taken returns the room in use on a node, with that of pods on their way on or off it, or nominated to it.
func (a *Amounts) Taken(node int) []int64 { return a.taken.row(node) }

// Settled returns what a node's residents request.
func (a *Amounts) Settled(node int) []int64 { return a.settled.row(node) }

// Lacks returns the column of a resource that a node has too little of for a pod, or -1.
func (a *Amounts) Lacks(node int, asks []int64) int {
	taken, allocatable := a.taken.row(node), a.allocatable.row(node)
	for r, amount := range asks[:a.Requested] {
		if amount > 0 && taken[r]+amount > allocatable[r] {
			return r
		}
	}
	return -1
}

// LoadWith returns a node's overall load once asks, which may be nil, are added to it. Beyond the
// basics, only what is asked for counts.
func (a *Amounts) LoadWith(node int, asks []int64) float64 {
	var overall load.Overall
	taken, allocatable := a.taken.row(node), a.allocatable.row(node)
	for r := range a.Requested {
		if r >= Basics && (asks == nil || asks[r] == 0) {
			continue
		}
		column := a.Gauge(r, a.byUse)
		amount := taken[column]
		if asks != nil {
			amount += asks[column]
		}
		overall.Add(load.Share(amount, allocatable[column]))
	}
	return overall.Value()
}

// Size measures a pod's row against the largest node.
func (a *Amounts) Size(row []int64) (size float64) {
	for r := range a.Requested {
		if r != Pods {
			size += load.Share(row[a.Gauge(r, a.byUse)], a.largest[r])
		}
	}
	return size
}

// Mean returns the load in one column of those listed nodes that include accepts, if there are any.
func (b *Board) Mean(nodes []int, include func(node int) bool, column int) (mean float64, found bool) {
	var used, allocatable float64
	for _, node := range nodes {
		if include(node) {
			used, allocatable = used+float64(b.Settled(node)[column]), allocatable+float64(b.Allocatable(node)[column])
			found = true
		}
	}
	return used / max(allocatable, 1), found
}

// Sum is the basic resources of several nodes. It counts in floats, which cannot overflow.
type Sum struct{ used, allocatable [Basics]float64 }

// SumOf adds up the usable nodes among those listed that include accepts.
func (b *Board) SumOf(nodes []int, include func(node int) bool) (sum Sum) {
	for _, node := range nodes {
		if b.usable[node] && include(node) {
			sum.Add(b.Settled(node))
			for r := range Basics {
				sum.allocatable[r] += float64(b.Allocatable(node)[r])
			}
		}
	}
	return sum
}

// Add counts more as used.
func (s *Sum) Add(row []int64) {
	for r := range Basics {
		s.used[r] += float64(row[r])
	}
}

// Empty reports whether no node was added up.
func (s *Sum) Empty() bool { return s.allocatable == [Basics]float64{} }

// Free returns the free percentage of a resource, which is negative if it is overbooked. It errs
// upwards by a hair, so that exactly 20% is not under 20%.
func (s *Sum) Free(r int) float64 {
	if s.allocatable[r] == 0 {
		return 0
	}
	return 100*(1-s.used[r]/s.allocatable[r]) + hair
}

const hair = 1e-9

// Buffer grades the free share.
func (s *Sum) Buffer() v1alpha1.Buffer {
	cpu, memory := s.Free(CPU), s.Free(Memory)
	whole := func(percent float64) int32 { return int32(math.Floor(max(percent, math.MinInt32))) }
	buffer := v1alpha1.Buffer{CPU: whole(cpu), Memory: whole(memory), Health: v1alpha1.BufferCritical}
	switch least := min(cpu, memory); {
	case least > 40+2*hair:
		buffer.Health = v1alpha1.BufferHealthy
	case least >= 20:
		buffer.Health = v1alpha1.BufferOK
	case least >= 10:
		buffer.Health = v1alpha1.BufferTight
	}
	return buffer
}
