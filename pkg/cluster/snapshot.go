// Package cluster holds what planning needs to know of a cluster. A Store takes objects from an API
// server or from files, and hands out immutable Snapshots that share whatever did not change.
package cluster

import (
	"iter"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// Snapshot is the cluster at one moment. Nothing reachable from it may be changed. Every list in
// it is sorted by namespace and name, so the order in which objects arrived does not show.
type Snapshot struct {
	Nodes []*Node
	// Pending are the pods that have no node yet.
	Pending []*Pod
	// Placeholders are those of Pending that we made, to hold room or to test a scheduler.
	Placeholders []*Pod
	Requests     []*v1alpha1.RebalanceRequest
	Moves        []*v1alpha1.PodMove
	// OpenMoves are those of Moves that are admitted and have not ended.
	OpenMoves []*v1alpha1.PodMove
	// NodeOrders are as they were last read.
	NodeOrders NodeOrders

	nodes     map[string]*Node
	workloads map[types.UID]*Workload
	populated map[string]int // workloads with pods, by family
	budgets   budgetIndex
	moves     map[types.UID][]*v1alpha1.PodMove // by controller
	objects   map[string][]runtime.Object       // by kind; pods and controllers are in workloads
	covered   map[string]bool                   // kinds
}

// Node returns the named node, or nil.
func (s *Snapshot) Node(name string) *Node { return s.nodes[name] }

// Pod returns the named pod if it is on a node, or nil. It looks at every pod.
func (s *Snapshot) Pod(namespace, name string) *Pod {
	for _, node := range s.Nodes {
		for _, pod := range node.Pods {
			if pod.Name == name && pod.Namespace == namespace {
				return pod
			}
		}
	}
	return nil
}

// AllPods returns a new list of the pods on each node in turn, and then the Pending ones.
func (s *Snapshot) AllPods() (pods []*Pod) {
	for _, node := range s.Nodes {
		pods = append(pods, node.Pods...)
	}
	return append(pods, s.Pending...)
}

// Request returns the named request, or nil.
func (s *Snapshot) Request(name string) *v1alpha1.RebalanceRequest {
	return find(s.Requests, "", name)
}

// Move returns the named move, or nil.
func (s *Snapshot) Move(namespace, name string) *v1alpha1.PodMove {
	return find(s.Moves, namespace, name)
}

func find[T metav1.Object](sorted []T, namespace, name string) (found T) {
	want := key{namespace, name}
	if i, ok := slices.BinarySearchFunc(sorted, want, func(o T, k key) int { return keyOf(o).compare(k) }); ok {
		return sorted[i]
	}
	return found
}

// Workload returns the workload of the controller with this UID. It is never nil.
func (s *Snapshot) Workload(controller types.UID) *Workload {
	if w := s.workloads[controller]; w != nil {
		return w
	}
	return &Workload{}
}

// Covers reports whether the source of the snapshot included a kind, so that an object of that
// kind which is absent does not exist. A dump is taken to cover the kinds it has any object of.
func (s *Snapshot) Covers(kind string) bool { return s.covered[kind] }

// OfKind returns the objects of a kind other than Pod and the controllers' kinds.
func (s *Snapshot) OfKind(kind string) []runtime.Object { return s.objects[kind] }

// Object returns the named object of a kind that OfKind lists, or nil.
func (s *Snapshot) Object(kind, namespace, name string) runtime.Object {
	objects := s.objects[kind]
	compare := func(o runtime.Object, k key) int { return keyOf(o.(metav1.Object)).compare(k) }
	if i, ok := slices.BinarySearchFunc(objects, key{namespace, name}, compare); ok {
		return objects[i]
	}
	return nil
}

// Objects yields every object, trimmed to what planning needs. A Store that is given them all has
// the same snapshot.
func (s *Snapshot) Objects() iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		var all []runtime.Object
		for _, kind := range Kinds() {
			all = append(all, s.objects[kind.Kind]...)
		}
		for _, uid := range slices.Sorted(maps.Keys(s.workloads)) {
			w := s.workloads[uid]
			if w.Controller != nil {
				all = append(all, w.Controller)
			}
			for _, pod := range w.Pods {
				all = append(all, pod.Pod)
			}
		}
		slices.Values(all)(yield)
	}
}
