// Package drain keeps the taints and marks of the nodes being emptied, whose phases
// v1alpha1.DrainPhase draws. It touches no taint but its own, and never a cordon.
package drain

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
)

// Marked reports whether a node has anything that Clear would remove.
func Marked(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, v1alpha1.DrainAnnotation) || slices.ContainsFunc(node.Spec.Taints, ours)
}

// Clear removes our taints and mark from a node. It fails with a conflict if the node has changed.
func Clear(ctx context.Context, c client.Client, node *corev1.Node) error {
	_, err := patch(ctx, c, node, v1alpha1.DrainMark{}, nil)
	return err
}

// patch sets the mark and the taint that goes with it. The list of taints can only be replaced
// whole, so the resource version keeps it from dropping one that somebody has just added.
func patch(ctx context.Context, c client.Client, node *corev1.Node, mark v1alpha1.DrainMark,
	taints []corev1.Taint) (*corev1.Node, error) {
	var body struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Taints []corev1.Taint `json:"taints"`
		} `json:"spec"`
	}
	body.Metadata.ResourceVersion, body.Metadata.Annotations = node.ResourceVersion, map[string]*string{v1alpha1.DrainAnnotation: nil}
	body.Spec.Taints = append(slices.DeleteFunc(slices.Clone(node.Spec.Taints), ours), taints...)
	patched := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	if mark.Phase != "" {
		text, err := json.Marshal(mark)
		if err != nil {
			return patched, err
		}
		body.Metadata.Annotations[v1alpha1.DrainAnnotation] = new(string(text))
	}
	merge, err := controller.MergePatch(body)
	if err != nil {
		return patched, err
	}
	return patched, c.Patch(ctx, patched, merge)
}

// enter puts a node in a phase for so many seconds. The empty phase clears it.
func (r *Reconciler) enter(ctx context.Context, node *cluster.Node, request *v1alpha1.RebalanceRequest, mark v1alpha1.DrainMark, seconds int32) error {
	if mark.Phase != "" {
		now := r.Clock.Now()
		mark.Request, mark.RequestUID, mark.Since = request.Name, request.UID, metav1.NewTime(now)
		if seconds > 0 {
			mark.Until = metav1.NewTime(now.Add(controller.Seconds(seconds)))
		}
	}
	if err := r.Wrote(patch(ctx, r.Client, node.Node, mark, phaseTaints[mark.Phase])); err != nil {
		return fmt.Errorf("marking node %s: %w", node.Name, err)
	}
	log.FromContext(ctx).Info("Marked a node", "node", node.Name, "phase", mark.Phase, "message", mark.Message)
	r.announce(node, request, mark)
	return nil
}
