package planner

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// audit counts the pods in scope, and warns of what the snapshot lacks to judge them, and of settings
// that are likely mistakes.
func audit(s *solver.Solver) (inScope int, _ []string) {
	snapshot, warnings, dropped := s.Board.Snapshot, sets.New[string](), droppedDefaults(s.Request.Spec)
	need := func(kind, consequence string) {
		if !snapshot.Covers(kind) {
			warnings.Insert(fmt.Sprintf("the input has no %ss: %s", kind, consequence))
		}
	}
	unseen, owners := unseenSources{}, sets.New[cluster.MarkOwner]()
	for _, node := range snapshot.Nodes {
		for _, pod := range node.Pods {
			if !s.Request.Guard.InScope(pod) {
				continue
			}
			inScope++
			if inScope == 1 {
				need("PodDisruptionBudget", "if the cluster has any, they were not checked")
				if s.Request.Spec.Order == v1alpha1.OrderStartFirst {
					need("Deployment", "no replacement is known to be allowed to start first")
				}
			}
			auditPod(pod, need)
			if owner := cluster.MarkOwnerOf(pod); !owners.Has(owner) {
				owners.Insert(owner)
				unseen.note(snapshot, pod)
			}
			if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return dropped.Has(v.Name) }) {
				warnings.Insert(fmt.Sprintf("protection.disposableVolumes replaces its default, so Istio's volumes now count as local storage; "+
					"to keep them disposable, add %s", strings.Join(sets.List(dropped), ", ")))
			}
		}
	}
	warnings.Insert(unseen.warnings()...)
	if !snapshot.Covers("Pod") {
		warnings.Insert("the input has no Pods, so every node looks empty")
	}
	if selector, err := s.Request.Spec.NamespaceSelector.Compile(); err == nil && !selector.Empty() {
		need("Namespace", "namespaceSelector matches none")
	}
	if g, ok := s.Request.Goal.(goal.Caveated); ok {
		warnings.Insert(g.Caveats(s.Board)...)
	}
	if len(s.Request.Unread) > 0 {
		warnings.Insert(noReadings(s))
	}
	for _, name := range goal.Resources(s.Request.Spec) {
		if !slices.ContainsFunc(snapshot.Nodes, func(n *cluster.Node) bool { return load.Allocatable(n.Info, name) > 0 }) {
			warnings.Insert(fmt.Sprintf("no node has the resource %s, so its threshold selects none; is the name misspelt?", name))
		}
	}
	return inScope, sets.List(warnings)
}

func noReadings(s *solver.Solver) string {
	unread := s.Request.Unread
	text := fmt.Sprintf("%d node(s), such as %s, have no fresh reading, so they neither give nor take pods",
		len(unread), s.Board.Nodes[unread[0]].Name)
	if fault := s.Board.Readings().Fault; fault != "" {
		text += ": " + fault
	}
	return text
}

// droppedDefaults returns the disposable volumes that a request may have left out by mistake. One that keeps
// local storage on purpose has made none.
func droppedDefaults(spec *v1alpha1.RebalanceRequestSpec) sets.Set[string] {
	if slices.Contains(spec.Protection.Keep, v1alpha1.ReasonLocalStorage) {
		return nil
	}
	defaults := new(v1alpha1.RebalanceRequestSpec).WithDefaults().Protection.DisposableVolumes
	return sets.New(defaults...).Delete(spec.Protection.DisposableVolumes...)
}

func auditPod(pod *cluster.Pod, need func(kind, consequence string)) {
	if owner := pod.Owner(); owner != nil && protection.Replicated(owner) {
		need(owner.Kind, "replicas were counted from the pods' owner references, and templates were not checked")
	}
	if pod.HasClaim() {
		need("PersistentVolumeClaim", "pods with claims cannot be checked, so they stay")
		need("PersistentVolume", "pods with claims cannot be checked, so they stay")
		need("CSINode", "limits on attached volumes were not checked")
	}
	for _, term := range slices.Concat(pod.Info.RequiredAffinityTerms, pod.Info.RequiredAntiAffinityTerms) {
		if requirements, _ := term.NamespaceSelector.Requirements(); len(requirements) > 0 {
			need("Namespace", "affinity terms with a namespaceSelector were not checked in full")
		}
	}
}

// unseenSources has the workloads and namespaces whose marks are not known, because the snapshot lacks them.
type unseenSources sets.Set[unseenSource]

type unseenSource struct{ kind, name, namespace string }

func (u unseenSources) note(snapshot *cluster.Snapshot, pod *cluster.Pod) {
	for _, source := range snapshot.MarkSources(pod) {
		if source.Object == nil {
			u[unseenSource{source.Kind, source.Name, pod.Namespace}] = sets.Empty{}
		}
	}
}

func (u unseenSources) warnings() []string {
	if len(u) == 0 {
		return nil
	}
	var names []string
	for source := range u {
		if source.kind != "Namespace" {
			source.name = source.namespace + "/" + source.name
		}
		names = append(names, source.kind+" "+source.name)
	}
	lacking := slices.Min(names)
	if len(names) > 1 {
		lacking += fmt.Sprintf(" (and %d more)", len(names)-1)
	}
	return []string{"the input lacks " + lacking + ": opt-outs, windows and freezes there were not checked"}
}

// caveats warns of what a plan gives up, and of a search that stopped early.
func caveats(s *solver.Solver) (warnings []string) {
	costly := slices.DeleteFunc(slices.Clone(s.Moves()), func(m solver.Move) bool { return m.Loss == "" })
	if len(costly) > 0 {
		first := costly[0]
		warnings = append(warnings, fmt.Sprintf("%d move(s) leave a workload less spread out; for one, %s/%s on %s would %s",
			len(costly), first.Pod.Namespace, first.Pod.Name, s.Board.Nodes[first.To].Name, first.Loss))
	}
	if s.ForecastsCut() {
		warnings = append(warnings, "forecasting where unsteered pods would land stopped at its limit; another plan, once this one is carried out, may move more")
	}
	if s.ChainsCut() {
		warnings = append(warnings, "the search for helper moves stopped at its limit; another plan, once this one is carried out, may find more")
	}
	return warnings
}
