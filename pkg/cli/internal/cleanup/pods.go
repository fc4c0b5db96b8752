package cleanup

import (
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// releaseWebhook stops the API server from calling a webhook that nobody serves. The next evictor
// to start puts it back.
func releaseWebhook(ctx context.Context, c client.Client, done func(object, change string)) error {
	config := &admissionv1.MutatingWebhookConfiguration{}
	if err := c.Get(ctx, client.ObjectKey{Name: steering.WebhookName}, config); err != nil {
		return client.IgnoreNotFound(err)
	}
	type configuration = admissionv1.MutatingWebhookConfiguration
	changed, err := edit(ctx, c, config, func(current *configuration) bool { return len(current.Webhooks) > 0 },
		func(current *configuration) error {
			current.Webhooks = nil
			return c.Update(ctx, current)
		})
	if changed {
		done("mutatingwebhookconfiguration/"+config.Name, "emptied")
	}
	return err
}

// releasePods deletes the placeholders, and then lifts our gates, so that the room is free by then.
func releasePods(ctx context.Context, c client.Client, done func(object, change string)) error {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingFields{"spec.nodeName": ""}); err != nil {
		return fmt.Errorf("listing the pods without a node: %w", err)
	}
	var faults []error
	report := func(pod *corev1.Pod, change string, err error) {
		if faults = append(faults, client.IgnoreNotFound(err)); err == nil {
			done("pod/"+pod.Name, change+" (in "+pod.Namespace+")")
		}
	}
	for _, pod := range pods.Items {
		if steering.MoveOf(&pod) != "" {
			report(&pod, "placeholder deleted", c.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}))
		}
	}
	for _, pod := range pods.Items {
		if steering.Gated(&pod) {
			_, err := steering.Lift(ctx, c, &pod)
			report(&pod, "gate lifted", err)
		}
	}
	return errors.Join(faults...)
}

// pageSize bounds the memory that listing every pod takes.
const pageSize = 500

// LentPods returns the pods that are lent to their Deployments.
func LentPods(ctx context.Context, c client.Reader) (lent []*corev1.Pod, _ error) {
	for next, first := "", true; first || next != ""; first = false {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
		if err := c.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
		for _, pod := range page.Items {
			if lending.Lent(&pod) {
				lent = append(lent, &corev1.Pod{ObjectMeta: pod.ObjectMeta})
			}
		}
		next = page.Continue
	}
	return lent, nil
}

// giveBack returns each lent pod to its ReplicaSet, which then removes the pod that it has too many.
func giveBack(ctx context.Context, c client.Client, done func(object, change string)) error {
	pods, err := LentPods(ctx, c)
	faults := []error{err}
	for _, pod := range pods {
		changed, err := edit(ctx, c, pod, func(pod *corev1.Pod) bool { return lending.Lent(pod) },
			func(pod *corev1.Pod) error {
				_, err := lending.GiveBack(ctx, c, pod)
				return err
			})
		if faults = append(faults, err); changed {
			done("pod/"+pod.Name, "given back to its ReplicaSet (in "+pod.Namespace+")")
		}
	}
	return errors.Join(faults...)
}
