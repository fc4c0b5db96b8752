package request

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// Suspending and resuming raise a request's generation, but ask for nothing new. This file tells
// them from the edits that do.

// specHash identifies the spec, suspend aside.
func (p *pass) specHash() string {
	spec := *p.spec
	spec.Suspend = false
	text, _ := json.Marshal(&spec) // It was decoded from JSON.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// revised reports whether anything but suspend has changed since the last pass.
func (p *pass) revised() bool { return p.edited && p.saved.ObservedSpecHash != p.specHash() }

// finished reports whether a one-shot request has ended, and has not been revised since.
func (p *pass) finished() bool {
	return (p.saved.Phase == v1alpha1.RequestCompleted || p.saved.Phase == v1alpha1.RequestFailed) && !p.revised()
}

// observe records which spec the status is about.
func (p *pass) observe() {
	if p.finished() {
		for i := range p.status.Conditions {
			p.status.Conditions[i].ObservedGeneration = p.request.Generation
		}
	}
	p.status.ObservedGeneration, p.status.ObservedSpecHash = p.request.Generation, p.specHash()
	p.status.Goal = p.spec.Goal()
}
