package doctor

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

const webhookPolicy = "rebalance-evictor-webhook"

// surge checks that other people's evictions are held back, if a request asks for that.
func (d *Doctor) surge(ctx context.Context, evictor *appsv1.Deployment) (Result, string, error) {
	var requests v1alpha1.RebalanceRequestList
	if err := d.Client.List(ctx, &requests); err != nil {
		return Unknown, "", err
	}
	inForce := slices.DeleteFunc(requests.Items, func(r v1alpha1.RebalanceRequest) bool { return !r.Surges() })
	if steers(evictor) {
		amiss, err := d.surgeWebhookFault(ctx, len(inForce) > 0)
		if amiss != "" || err != nil {
			return Problem, amiss, err
		}
	}
	if len(inForce) == 0 {
		return Warning, "no surge request is in force, so a drain takes lone replicas down; kubectl rebalance report names them", nil
	}
	if !steers(evictor) {
		return Problem, "the evictor's webhook is off, so request " + inForce[0].Name + " holds no eviction back", nil
	}

	err := steering.ProbeEvictions(ctx, d.Client, evictor.Namespace)
	if apierrors.IsForbidden(err) {
		return Unknown, "", err
	}
	if err != nil {
		return Problem, "no eviction is held back: " + err.Error(), nil
	}
	var names []string
	for _, request := range inForce {
		if meta.IsStatusConditionTrue(request.Status.Conditions, v1alpha1.ConditionStalled) {
			return Problem, "request " + request.Name + " says: " + request.Status.Message, nil
		}
		names = append(names, request.Name)
	}
	return OK, "the API server reaches the webhook, for " + terminal.Some(names, 4), nil
}

// surgeWebhookFault returns what is amiss with the webhook's configuration, or with the policy that confines it.
func (d *Doctor) surgeWebhookFault(ctx context.Context, needed bool) (string, error) {
	const name = "the ValidatingWebhookConfiguration " + steering.SurgeWebhookName
	config := &admissionv1.ValidatingWebhookConfiguration{}
	err := d.Client.Get(ctx, client.ObjectKey{Name: steering.SurgeWebhookName}, config)
	if apierrors.IsNotFound(err) {
		return name + " is missing; install the chart or the manifest again", nil
	}
	if err != nil {
		return "", err
	}
	failsClosed := func(hook admissionv1.ValidatingWebhook) bool {
		return ptr.Deref(hook.FailurePolicy, admissionv1.Fail) != admissionv1.Ignore
	}
	switch {
	case slices.ContainsFunc(config.Webhooks, failsClosed):
		return name + " does not fail open, so no pod can be evicted while the evictor is down", nil
	case needed && len(config.Webhooks) == 0:
		return name + " is empty although a surge request is in force, so no eviction is held back", nil
	}

	policy := &admissionv1.ValidatingAdmissionPolicy{}
	if err := d.Client.Get(ctx, client.ObjectKey{Name: webhookPolicy}, policy); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	covers := func(rule admissionv1.NamedRuleWithOperations) bool {
		return slices.Contains(rule.Resources, "validatingwebhookconfigurations")
	}
	if matches := policy.Spec.MatchConstraints; matches == nil || !slices.ContainsFunc(matches.ResourceRules, covers) {
		return "the policy " + webhookPolicy + " does not confine what the evictor writes into " + name, nil
	}
	return "", nil
}
