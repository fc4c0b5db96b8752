// Package webhook gates the replacements of the default scheduler's pods as they are created.
//
// Every replica serves it, with a certificate of its own. The leader keeps the API server from
// calling it for any pod but those of the controllers that have a move open, and finds out whether
// it is reached. It fails open, and never refuses a pod. While a surge request is in force, the same
// server is called for evictions too.
package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// Name is that of the MutatingWebhookConfiguration, and of the Service.
const Name = steering.WebhookName

// Options say where the webhook is.
type Options struct {
	// BindAddress is "0" if there is no webhook.
	BindAddress string
	// URL, if set, is how the API server reaches it instead of through the Service.
	URL string
	// Placeholders is what probes are made from. The Service is in their namespace.
	Placeholders steering.Template
}

// Enabled reports whether there is a webhook.
func (o Options) Enabled() bool { return o.BindAddress != "0" && o.BindAddress != "" }

// Validate names the flag that is wrong, if one is.
func (o Options) Validate() error {
	if !o.Enabled() {
		if o.URL != "" {
			return errors.New("--webhook-url needs --webhook-bind-address")
		}
		return nil
	}
	if _, _, err := net.SplitHostPort(o.BindAddress); err != nil {
		return fmt.Errorf("--webhook-bind-address: %w", err)
	}
	u, err := url.Parse(o.URL)
	if o.URL != "" && (err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil ||
		u.RawQuery+u.Fragment != "") {
		return fmt.Errorf("--webhook-url must look like https://HOST:PORT, not %q", o.URL)
	}
	if o.Placeholders.Namespace == "" {
		return errors.New("--webhook-namespace must not be empty")
	}
	if o.Placeholders.Image == "" {
		return errors.New("--placeholder-image must not be empty")
	}
	if _, err := labels.ValidatedSelectorFromSet(o.Placeholders.Labels); err != nil {
		return fmt.Errorf("--placeholder-labels: %w", err)
	}
	return nil
}

// host returns the name that the API server expects in the certificate.
func (o Options) host() string {
	if u, err := url.Parse(o.URL); err == nil && o.URL != "" {
		return u.Hostname()
	}
	return Name + "." + o.Placeholders.Namespace + ".svc"
}

// Webhook is one replica's part. It is a manager.Runnable.
type Webhook struct {
	*Prober
	registrar *registrar
	listener  net.Listener
	server    *http.Server
	// evictionsFault is the last answer of SeesEvictions, or nil before the first.
	evictionsFault atomic.Pointer[error]
}

// New listens, but serves nothing before Start. evictions answers those that others ask for, and leading is
// closed once this replica leads.
func New(o Options, c client.Client, watcher kubernetes.Interface, store *cluster.Store, evictions admission.Handler,
	leading <-chan struct{}) (*Webhook, error) {
	certs, err := newCertificates(o.host())
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", o.BindAddress)
	if err != nil {
		return nil, fmt.Errorf("serving the webhook: %w", err)
	}
	r := &registrar{
		Options: o, client: c, watcher: watcher, store: store, certificates: certs, leading: leading,
		stale: make(chan struct{}, 1),
	}
	return &Webhook{
		Prober:    &Prober{client: c, template: o.Placeholders, clock: clock.RealClock{}, registration: r.fault, leavesOut: r.LeavesOut},
		registrar: r, listener: listener,
		server: &http.Server{
			// A panic that is not recovered drops the connection, and so fails open. The library would answer it with a refusal.
			Handler: &admission.Webhook{
				Handler: handler{store, c, clock.RealClock{}, o.Placeholders.Namespace, evictions}, RecoverPanic: new(false),
			},
			TLSConfig:         &tls.Config{GetCertificate: certs.get, MinVersion: tls.VersionTLS12},
			ReadHeaderTimeout: 10 * time.Second,
		},
	}, nil
}

// LeavesOut reports whether the webhook's selectors keep the API server from calling it for a pod like this one.
func (w *Webhook) LeavesOut(pod *corev1.Pod) bool { return w.registrar.LeavesOut(pod) }

// Ready keeps a replica out of the Service until it has offered its authority to the API server, which could not
// call it before. If that has failed, the replica is ready all the same, since it has other work.
func (w *Webhook) Ready() error {
	if !w.registrar.tried.Load() {
		return errors.New("the webhook is being registered")
	}
	return nil
}

// NeedLeaderElection is false: the Service sends calls to every replica.
func (*Webhook) NeedLeaderElection() bool { return false }

// Start keeps the webhook registered until the context ends. It is served for longer, until Close, because
// the pod that was evicted last may have no replacement yet.
func (w *Webhook) Start(ctx context.Context) error {
	served := make(chan error, 1)
	go func() { served <- w.server.ServeTLS(w.listener, "", "") }()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		select {
		case err := <-served:
			return fmt.Errorf("serving the webhook: %w", err)
		case <-ctx.Done():
			return nil
		}
	})
	group.Go(func() error { return w.registrar.run(ctx) })
	group.Go(func() error {
		select {
		case <-w.registrar.leading:
			go w.probeEvictions(ctx)
			w.run(ctx)
		case <-ctx.Done():
		}
		return nil
	})
	return group.Wait()
}

// Close stops serving.
func (w *Webhook) Close() error { return w.server.Close() }
