package webhook

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// This file has the second webhook, which sees the evictions that others ask for.

const evictionHookName = "surge.kore.boring.io"

// registerEvictions gives the ValidatingWebhookConfiguration its entry while a surge request is in force, and
// empties it otherwise. The same server answers, so the entry is reached in the same way as the steering one.
// A standby only keeps that part up to date.
func (r *registrar) registerEvictions(ctx context.Context, reach admissionv1.WebhookClientConfig, leads bool) error {
	config := &admissionv1.ValidatingWebhookConfiguration{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: steering.SurgeWebhookName}, config); err != nil {
		return fmt.Errorf("reading ValidatingWebhookConfiguration %s: %w", steering.SurgeWebhookName, err)
	}
	hooks := config.DeepCopy().Webhooks // with any selectors that somebody has added
	switch {
	case !leads:
	case r.surgeInForce():
		hooks = append(hooks, admissionv1.ValidatingWebhook{})[:1]
		if err := r.describeEvictions(ctx, &hooks[0]); err != nil {
			return err
		}
	default:
		hooks = nil
	}
	if len(hooks) > 0 {
		hooks[0].ClientConfig = reach
	}
	if equality.Semantic.DeepEqual(hooks, config.Webhooks) {
		return nil
	}
	config.Webhooks = hooks
	if err := r.client.Update(ctx, config); err != nil {
		return fmt.Errorf("writing ValidatingWebhookConfiguration %s: %w", steering.SurgeWebhookName, err)
	}
	return nil
}

func (r *registrar) surgeInForce() bool {
	return slices.ContainsFunc(r.store.Snapshot().Requests, (*v1alpha1.RebalanceRequest).Surges)
}

func (r *registrar) describeEvictions(ctx context.Context, hook *admissionv1.ValidatingWebhook) error {
	if r.username == "" {
		review := &authenticationv1.SelfSubjectReview{}
		if err := r.client.Create(ctx, review); err != nil {
			return fmt.Errorf("asking who we are: %w", err)
		}
		r.username = review.Status.UserInfo.Username
	}
	hook.Name, hook.AdmissionReviewVersions = evictionHookName, []string{"v1"}
	hook.FailurePolicy, hook.TimeoutSeconds = new(admissionv1.Ignore), new(int32(timeoutSeconds))
	hook.SideEffects = new(admissionv1.SideEffectClassNoneOnDryRun)
	hook.Rules = onCreating("pods/eviction")
	hook.MatchConditions = []admissionv1.MatchCondition{{
		Name:       "asked-by-another",
		Expression: fmt.Sprintf("request.userInfo.username != %q || request.name == %q", r.username, steering.ProbeUID),
	}}
	return nil
}

func onCreating(resource string) []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule: admissionv1.Rule{
			APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}, Scope: new(admissionv1.NamespacedScope),
		},
	}}
}

// SeesEvictions returns why the API server does not call the webhook for evictions, or nil if it does.
func (w *Webhook) SeesEvictions(ctx context.Context) error {
	err := steering.ProbeEvictions(ctx, w.client, w.template.Namespace)
	if fault := w.registrar.fault(); err != nil && fault != nil {
		err = fault
	}
	w.evictionsFault.Store(&err)
	return err
}

// probeEvictions keeps that answer fresh until the context ends. A surge request asks too, but not during a pause.
func (w *Webhook) probeEvictions(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if w.registrar.surgeInForce() {
			_ = w.SeesEvictions(ctx) // The metric reports it.
		}
	}, quietPause)
}
