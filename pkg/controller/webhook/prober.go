package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

const (
	// The webhook is down once so many probes in a row have failed, over this long. The API server
	// takes a moment to see a new configuration.
	downAfterProbes = 3
	downAfter       = 3 * time.Second
	// The pauses between probes: before the first verdict, and while the webhook is down.
	firstPause, downPause = 100 * time.Millisecond, 3 * time.Second
	// quietPause is the pause between probes of a webhook that is reached.
	quietPause = time.Minute
)

var errNotCalled = errors.New("the API server admitted a test pod without calling the webhook")

// Prober finds out whether the API server reaches the webhook, by creating a pod in a dry run. While
// it is reached, it probes once a minute, and so does any move whose replacement lacks the gate.
type Prober struct {
	client       client.Client
	template     steering.Template
	clock        clock.PassiveClock
	registration func() error
	leavesOut    func(*corev1.Pod) bool

	mu           sync.Mutex
	known        bool
	down         error
	failures     int
	failingSince time.Time
	answeredAt   time.Time
}

// Health returns why the webhook is down, or nil, and whether there is a verdict yet.
func (p *Prober) Health() (known bool, down error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known, p.down
}

// Probe reports whether the webhook is in order now. If its selectors leave our namespace out, no probe
// can reach it. It then counts as reached, and each move's own dry run has the last word.
func (p *Prober) Probe(ctx context.Context) bool {
	pod := p.template.Probe()
	err := p.client.Create(ctx, pod, client.DryRunAll)
	var answer apierrors.APIStatus
	switch {
	case err == nil && (steering.Gated(pod) || p.leavesOut(pod)):
		p.record(ctx, nil)
		return p.registration() == nil
	case err == nil:
		p.record(ctx, cmp.Or(p.registration(), errNotCalled))
	case errors.As(err, &answer): // An API server that does not answer says nothing about the webhook.
		p.record(ctx, fmt.Errorf("a test pod in namespace %s was refused: %w", pod.Namespace, err))
	}
	return false
}

func (p *Prober) record(ctx context.Context, fault error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answeredAt = p.clock.Now()
	if fault == nil {
		if !p.known || p.down != nil {
			log.FromContext(ctx).Info("The API server reaches the webhook")
		}
		p.known, p.down, p.failures = true, nil, 0
		return
	}
	if p.failures++; p.failures == 1 {
		p.failingSince = p.clock.Now()
	}
	if p.failures >= downAfterProbes && p.clock.Since(p.failingSince) >= downAfter {
		if p.down == nil {
			log.FromContext(ctx).Error(fault, "Pods of the default scheduler are not steered")
		}
		p.known, p.down = true, fault
	}
}

// due reports whether it is time for a probe.
func (p *Prober) due() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.known || p.failures > 0 || p.clock.Since(p.answeredAt) >= quietPause
}

// run probes whenever that is due, until the context ends.
func (p *Prober) run(ctx context.Context) {
	for {
		if p.due() {
			p.Probe(ctx)
		}
		known, _ := p.Health()
		pause := downPause
		if !known {
			pause = firstPause
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
