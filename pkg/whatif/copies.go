package whatif

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/boot"
)

// copyNode adds new nodes like an existing one, as cluster-autoscaler models them: with its labels, lasting
// taints, DaemonSet pods, mirror pods and CSINode.
func (e *edits) copyNode(snapshot *cluster.Snapshot, name string, count int) {
	original := snapshot.Node(name)
	for range count {
		node := freshNode(original.Node, fmt.Sprintf("%s~%d", name, len(e.copies)+1))
		e.with, e.copies = append(e.with, node), append(e.copies, node.Name)
		if drivers, ok := snapshot.Object("CSINode", "", name).(*storagev1.CSINode); ok {
			e.with = append(e.with, &storagev1.CSINode{
				ObjectMeta: metav1.ObjectMeta{Name: node.Name, Annotations: drivers.Annotations}, Spec: drivers.Spec,
			})
		}
		for _, pod := range original.Pods {
			if pod.PartOfNode() {
				agent := *pod.Pod
				agent.Name, agent.UID = pod.Name+"~"+node.Name, pod.UID+types.UID("~"+node.Name)
				agent.Spec.NodeName, agent.DeletionTimestamp = node.Name, nil
				e.with = append(e.with, &agent)
			}
		}
	}
}

func freshNode(original *corev1.Node, name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}, Status: original.Status}
	host := original.Labels[corev1.LabelHostname]
	for key, value := range original.Labels {
		// Storage drivers repeat the node's name under keys of their own, such as topology.topolvm.io/node.
		namesNode := strings.HasSuffix(key, "/node") || strings.HasSuffix(key, "/nodename") || strings.HasSuffix(key, "/hostname")
		if namesNode && (value == original.Name || value == host) {
			value = name
		}
		node.Labels[key] = value
	}
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(original.Spec.Taints), boot.Passing)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Images = nil
	return node
}

// fewestCopies returns the ending with the fewest new nodes that leaves as few pods missing as any number
// of them would. It counts up, soon by doubling, and then bisects. More nodes are taken to be of no use once
// one stays empty.
func fewestCopies(play func(copies int) (*ending, error)) (*ending, error) {
	const countedSingly = 8
	var best *ending
	tooFew, enough := -1, 0
	for last, copies := -1, 0; last < MaxNodes; {
		end, err := play(copies)
		if err != nil {
			return nil, err
		}
		if best == nil || end.missing() < best.missing() {
			best, tooFew, enough = end, last, copies
		}
		if end.missing() == 0 || copies > 0 && end.hasSpareCopy(copies) {
			break
		}
		last = copies
		if copies < countedSingly {
			copies++
		} else {
			copies = min(2*copies, MaxNodes)
		}
	}
	for enough-tooFew > 1 {
		copies := (tooFew + enough) / 2
		end, err := play(copies)
		if err != nil {
			return nil, err
		}
		if end.missing() <= best.missing() {
			best, enough = end, copies
		} else {
			tooFew = copies
		}
	}
	return best, nil
}

// hasSpareCopy reports whether any of the last copies got no pod.
func (e *ending) hasSpareCopy(last int) bool {
	copies := e.world.copies[len(e.world.copies)-last:]
	return slices.ContainsFunc(e.world.indexes(copies), func(node int) bool { return !e.state.InUse(node) })
}
