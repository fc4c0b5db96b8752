// Package webhook gates the replacements of the default scheduler's pods as they are created.
//
// Every replica serves it, with a certificate of its own. The leader keeps the API server from
// calling it for any pod but those of the controllers that have a move open, and finds out whether
// it is reached. It fails open, and never refuses a pod.
package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"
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
	// Namespace is that of the Service and of the placeholders.
	Namespace string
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
	if o.Namespace == "" {
		return errors.New("--webhook-namespace must not be empty")
	}
	return nil
}

// host returns the name that the API server expects in the certificate.
func (o Options) host() string {
	if u, err := url.Parse(o.URL); err == nil && o.URL != "" {
		return u.Hostname()
	}
	return Name + "." + o.Namespace + ".svc"
}

// Webhook is one replica's part. It is a manager.Runnable.
type Webhook struct {
	*Prober
	listener     net.Listener
	certificates *certificates
	registrar    *registrar
	handler      handler
}

// New listens, but serves nothing before Start. leading is closed once this replica leads.
func New(o Options, c client.Client, watcher kubernetes.Interface, store *cluster.Store,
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
		Prober:   &Prober{client: c, namespace: o.Namespace, clock: clock.RealClock{}, registration: r.fault},
		listener: listener, certificates: certs, registrar: r, handler: handler{store, clock.RealClock{}},
	}, nil
}

// NeedLeaderElection is false: the Service sends calls to every replica.
func (*Webhook) NeedLeaderElection() bool { return false }

// Start serves until the context ends.
func (w *Webhook) Start(ctx context.Context) error {
	server := &http.Server{
		Handler: &admission.Webhook{Handler: w.handler}, ReadHeaderTimeout: 10 * time.Second,
		TLSConfig: &tls.Config{GetCertificate: w.certificates.get, MinVersion: tls.VersionTLS12},
	}
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	group.Go(func() error {
		if err := server.ServeTLS(w.listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serving the webhook: %w", err)
		}
		return nil
	})
	group.Go(func() error { return w.registrar.run(ctx) })
	group.Go(func() error {
		select {
		case <-w.registrar.leading:
			w.run(ctx)
		case <-ctx.Done():
		}
		return nil
	})
	return group.Wait()
}
