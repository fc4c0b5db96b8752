package evictor

import (
	"context"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/surge"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/webhook"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/preflight"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/rights"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

func (e *evictor) addWebhookFlags(cmd *cobra.Command) {
	flags, w := cmd.Flags(), &e.webhook
	flags.StringVar(&w.BindAddress, "webhook-bind-address", "0",
		"Address of the webhook that steers the default scheduler's pods; 0 turns it off.")
	flags.StringVar(&w.URL, "webhook-url", "",
		"How the API server reaches the webhook, as https://HOST:PORT. The default is the Service "+webhook.Name+".")
	flags.StringVar(&w.Placeholders.Namespace, "webhook-namespace", metav1.NamespaceSystem,
		"Namespace of the webhook's Service, and of the placeholders that hold room.")
	flags.StringVar(&w.Placeholders.Image, "placeholder-image", steering.DefaultImage,
		"Image that placeholders name, for policies that allow only some registries. It is never pulled.")
	flags.StringToStringVar(&w.Placeholders.Labels, "placeholder-labels", nil,
		"Labels for placeholders, for policies that ask every pod for some.")
}

// steeringNeeds keeps an evictor that could not lift a gate from adding one.
func (e *evictor) steeringNeeds() []preflight.Need {
	if !e.webhook.Enabled() {
		return nil
	}
	return rights.Steering(e.webhook.Placeholders.Namespace)
}

// cannotLend returns why the evictor can lend no pod to its Deployment, or "".
func cannotLend(ctx context.Context, config *rest.Config) (string, error) {
	denied, err := preflight.Denied(ctx, config, preflight.For(corev1.SchemeGroupVersion, "pods", "patch"))
	if len(denied) == 0 {
		return "", err
	}
	return "the evictor may not patch pods, which the chart allows with evictor.webhook.enabled", nil
}

// serveWebhook returns nil if the flags turn the webhook off.
func (e *evictor) serveWebhook(m manager.Manager, moves *move.Reconciler) (move.Webhook, error) {
	if !e.webhook.Enabled() {
		return nil, nil
	}
	watcher, err := kubernetes.NewForConfig(m.GetConfig())
	if err != nil {
		return nil, err
	}
	w, err := webhook.New(e.webhook, moves.Client, watcher, moves.Store, &surge.Handler{Moves: moves}, m.Elected())
	if err != nil {
		return nil, err
	}
	ctrlmetrics.Registry.MustRegister(w)
	e.ready = w.Ready
	e.resignation = &resignation{moves.Client, moves.Store, w, e.webhook.Placeholders}
	return w, m.Add(w)
}
