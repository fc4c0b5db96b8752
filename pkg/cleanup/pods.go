package cleanup

import (
	"context"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// releaseWebhooks stops the API server from calling webhooks that nobody serves. The next evictor
// to start puts them back.
func (r *remover) releaseWebhooks(ctx context.Context) {
	for _, config := range []struct{ kind, name string }{
		{"MutatingWebhookConfiguration", steering.WebhookName}, {"ValidatingWebhookConfiguration", steering.SurgeWebhookName},
	} {
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(config.kind))
		err := r.Get(ctx, client.ObjectKey{Name: config.name}, obj)
		if err == nil && obj.Object["webhooks"] != nil {
			err = r.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"webhooks":null}`)))
			if err == nil {
				r.done(strings.ToLower(config.kind)+"/"+config.name, "emptied")
			}
		}
		r.note(client.IgnoreNotFound(err))
	}
}

// releasePods removes our placeholders, nominations and gates.
func (r *remover) releasePods(ctx context.Context, moves []v1alpha1.PodMove) {
	r.note(steering.Undo(ctx, r, moves, steering.Inert, func(pod *corev1.Pod, change string) {
		r.done("pod/"+pod.Name, change+" (in "+pod.Namespace+")")
	}))
}

// giveBack returns each lent pod to its ReplicaSet, which then removes the pod that it has too many.
func (r *remover) giveBack(ctx context.Context, moves []v1alpha1.PodMove) {
	recorded := map[types.UID]*metav1.OwnerReference{}
	for _, move := range moves {
		recorded[move.Status.Subject.UID] = &move.Status.Subject.Controller
	}
	var lent []*corev1.Pod
	err := eachItem(ctx, r, &metav1.PartialObjectMetadataList{}, corev1.SchemeGroupVersion.WithKind("Pod"), func(pod *metav1.PartialObjectMetadata) {
		if lending.Lent(pod) {
			lent = append(lent, &corev1.Pod{ObjectMeta: pod.ObjectMeta})
		}
	})
	r.note(err)
	for _, pod := range lent {
		changed := r.edit(ctx, pod, func() bool { return lending.Lent(pod) }, func() error {
			set, err := lending.ReturnTo(ctx, r, pod, recorded[pod.UID])
			if err == nil {
				_, err = lending.GiveBack(ctx, r, pod, set)
			}
			return err
		})
		if changed {
			r.done("pod/"+pod.Name, "given back to its ReplicaSet (in "+pod.Namespace+")")
		}
	}
}
