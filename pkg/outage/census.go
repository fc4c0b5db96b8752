package outage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// Name identifies a workload: a Deployment with all its revisions, another controller, or a pod without one.
type Name struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

func (n Name) String() string { return n.Namespace + "/" + n.Name }

// Compare orders names as kubectl lists them.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Namespace, other.Namespace), cmp.Compare(n.Name, other.Name), cmp.Compare(n.Kind, other.Kind))
}

// NameOf returns the workload that a pod belongs to.
func NameOf(snapshot *cluster.Snapshot, pod *cluster.Pod) Name {
	owner := pod.Owner()
	if owner == nil {
		return Name{pod.Namespace, "Pod", pod.Name}
	}
	if set, ok := snapshot.Workload(owner.UID).Controller.(*appsv1.ReplicaSet); ok {
		owner = cmp.Or(metav1.GetControllerOfNoCopy(set), owner)
		return Name{pod.Namespace, owner.Kind, owner.Name}
	}
	// A dump may lack the ReplicaSet, which a Deployment names after itself and a hash.
	deployment, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if hashed && owner.Kind == "ReplicaSet" {
		return Name{pod.Namespace, "Deployment", deployment}
	}
	return Name{pod.Namespace, owner.Kind, owner.Name}
}

// Workload is the pods that are counted under one name.
type Workload struct {
	Name
	// Pods has one for each replica that exists or is about to. A StatefulSet's are in the order of their ordinals.
	Pods []*cluster.Pod
	// Wanted is the number of replicas, and Running how many of them the snapshot has on a node that is up.
	Wanted, Running int

	index int
	// deployed is the Deployment's own number of replicas, or 0 if that is not known. During a rollout
	// its ReplicaSets want more.
	deployed int
	// ordered is true if a pod is made only once all before it run.
	ordered bool
}

// Census is the workloads of a snapshot. It leaves out DaemonSets and mirror pods, which come and go with
// their nodes, and pods that wait behind a scheduling gate.
type Census struct {
	Snapshot *cluster.Snapshot
	// Workloads are sorted by name.
	Workloads []*Workload

	of             map[*cluster.Pod]*Workload
	lowestPriority int32
}

// NewCensus looks at every pod.
func NewCensus(snapshot *cluster.Snapshot) *Census {
	c := &Census{Snapshot: snapshot, of: map[*cluster.Pod]*Workload{}, lowestPriority: math.MaxInt32}
	named, seen := map[Name]*Workload{}, map[types.UID]bool{}
	for _, pod := range snapshot.AllPods() {
		c.lowestPriority = min(c.lowestPriority, pod.Priority())
		if seen[pod.ControllerUID()] || !counts(snapshot, pod) {
			continue
		}
		name := NameOf(snapshot, pod)
		if named[name] == nil {
			named[name] = &Workload{Name: name}
		}
		if pod.Owner() == nil {
			c.add(named[name], &cluster.Workload{Pods: []*cluster.Pod{pod}, Desired: 1, Live: 1})
			continue
		}
		seen[pod.ControllerUID()] = true
		c.add(named[name], snapshot.Workload(pod.ControllerUID()))
	}
	for _, w := range named {
		w.Wanted = min(w.Wanted, cmp.Or(w.deployed, w.Wanted))
		if w.Wanted > 0 && len(w.Pods) > 0 {
			c.Workloads = append(c.Workloads, w)
		}
	}
	slices.SortFunc(c.Workloads, func(a, b *Workload) int { return a.Compare(b.Name) })
	for i, w := range c.Workloads {
		w.index = i
		for _, pod := range w.Pods {
			c.of[pod] = w
		}
	}
	return c
}

// counts reports whether a pod's workload is one to answer for.
func counts(snapshot *cluster.Snapshot, pod *cluster.Pod) bool {
	_, placeholder := pod.Labels[v1alpha1.PlaceholderLabel]
	if placeholder || pod.PartOfNode() {
		return false
	}
	if pod.Owner() == nil {
		return pod.DeletionTimestamp == nil
	}
	// A pod that is lent to its Deployment has been replaced already.
	return pod.Owner().Kind != "Deployment" && !snapshot.Workload(pod.ControllerUID()).Deleting
}

// add counts the pods of one controller.
func (c *Census) add(w *Workload, controlled *cluster.Workload) {
	w.Wanted += controlled.Desired
	toBeMade := controlled.Desired - controlled.Live
	for _, pod := range controlled.Pods {
		node := c.Snapshot.Node(pod.Spec.NodeName)
		unknown := node == nil && pod.Spec.NodeName != ""
		switch {
		case pod.DeletionTimestamp != nil:
			if toBeMade > 0 && node != nil { // It stands for its replacement.
				w.Pods = append(w.Pods, pod)
				toBeMade--
			}
		case unknown, len(pod.Spec.SchedulingGates) > 0:
			w.Wanted--
		default:
			w.Pods = append(w.Pods, pod)
			if node != nil && !Down(node.Node) {
				w.Running++
			}
		}
	}
	switch set := controlled.Controller.(type) {
	case *appsv1.ReplicaSet:
		deployed, _ := strconv.Atoi(set.Annotations[cluster.DesiredReplicasAnnotation]) // It is 0 if there is none.
		w.deployed = max(w.deployed, deployed)
	case *appsv1.StatefulSet:
		w.ordered = set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
		slices.SortStableFunc(w.Pods, func(a, b *cluster.Pod) int { return cmp.Compare(Ordinal(a), Ordinal(b)) })
	}
}

// Ordinal returns the number of a StatefulSet's pod, and 0 for any other.
func Ordinal(pod *cluster.Pod) int {
	if !stateful(pod) {
		return 0
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(pod.Name, pod.Owner().Name+"-"))
	return number
}

func stateful(pod *cluster.Pod) bool { return pod.Owner() != nil && pod.Owner().Kind == "StatefulSet" }

// Down reports whether a node says that it is not Ready, or has stopped saying anything.
func Down(node *corev1.Node) bool { return downTaint(node) != "" }

// downTaint returns the key of the taints that the node controller gives a node, or "" if it is up.
func downTaint(node *corev1.Node) string {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionFalse {
			return corev1.TaintNodeNotReady
		}
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown {
			return corev1.TaintNodeUnreachable
		}
	}
	return ""
}

// Domain is the nodes that have one value of a label.
type Domain struct {
	// Name is the label, as key=value.
	Name  string
	Nodes []int
}

// Domains returns those of a label key, sorted by name.
func Domains(snapshot *cluster.Snapshot, key string) (domains []Domain) {
	byValue := map[string][]int{}
	for i, node := range snapshot.Nodes {
		if value, ok := node.Labels[key]; ok {
			byValue[value] = append(byValue[value], i)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		domains = append(domains, Domain{key + "=" + value, byValue[value]})
	}
	return domains
}
