package controller

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

const (
	// ownerLabel holds the name of the SpotFallback that made a request.
	ownerLabel = "kore.boring.io/spot-fallback"
	// generationAnnotation holds the generation of the SpotFallback that a request was last written from.
	generationAnnotation = "kore.boring.io/spot-fallback-generation"
)

func evacuationName(f *v1alpha1.Fallback) string { return f.ID + "-evacuate" }

func (p *pass) drainName(a place) string {
	if a.group == p.spot {
		return a.fallback.ID + "-drain-spot"
	}
	return a.fallback.ID + "-drain-on-demand"
}

func (p *pass) readRequests(ctx context.Context) error {
	var list v1alpha1.RebalanceRequestList
	if err := p.Client.List(ctx, &list, client.MatchingLabels{ownerLabel: p.object.Name}); err != nil {
		return fmt.Errorf("listing RebalanceRequests: %w", err)
	}
	p.requests = map[string]*v1alpha1.RebalanceRequest{}
	for i := range list.Items {
		if request := &list.Items[i]; metav1.IsControlledBy(request, p.object) {
			p.requests[request.Name] = request
		}
	}
	return nil
}

// syncRequests makes the requests match the status. They repeat, so a drain that is refused now is planned again at each check.
func (p *pass) syncRequests(ctx context.Context) error {
	wanted := map[string]bool{}
	for _, f := range p.unfinished() {
		if node := p.threatenedNode(f); node != nil && hasRoom(f) {
			wanted[evacuationName(f)] = true
			if err := p.ensureRequest(ctx, evacuationName(f), p.evacuation(node)); err != nil {
				return err
			}
		}
	}
	for _, a := range append(p.places(p.spot), p.places(p.onDemand)...) {
		switch a.State {
		case v1alpha1.AdditionDraining:
			wanted[p.drainName(a)] = true
			if node := p.nodeOf(a); node != nil {
				if err := p.ensureRequest(ctx, p.drainName(a), p.drain(a, node)); err != nil {
					return err
				}
			}
		case v1alpha1.AdditionRemoving, v1alpha1.AdditionTerminating:
			wanted[p.drainName(a)] = a.Node != ""
		}
	}
	for name, request := range p.requests {
		if !wanted[name] && request.DeletionTimestamp == nil {
			if err := p.Client.Delete(ctx, request); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting RebalanceRequest %s: %w", name, err)
			}
		}
	}
	return nil
}

func hasRoom(f *v1alpha1.Fallback) bool {
	switch f.Phase {
	case v1alpha1.FallbackGrowingSpot, v1alpha1.FallbackGrowingOnDemand, v1alpha1.FallbackNoCapacity:
		return false
	}
	return f.Outcome != v1alpha1.FallbackOutcomeCancelled
}

func (p *pass) ensureRequest(ctx context.Context, name string, spec v1alpha1.RebalanceRequestSpec) (err error) {
	generation := strconv.FormatInt(p.object.Generation, 10)
	switch request := p.requests[name]; {
	case request == nil:
		err = p.Client.Create(ctx, &v1alpha1.RebalanceRequest{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{ownerLabel: p.object.Name},
			Annotations: map[string]string{generationAnnotation: generation},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: "SpotFallback", Name: p.object.Name, UID: p.object.UID, Controller: new(true),
			}},
		}})
	// The node changes when a machine is lost while it is being drained, and its successor must go instead.
	case request.Annotations[generationAnnotation] != generation,
		request.Spec.Drain == nil || !equality.Semantic.DeepEqual(request.Spec.Drain.From, spec.Drain.From):
		patch := client.MergeFrom(request.DeepCopy())
		spec.Suspend = request.Spec.Suspend
		request.Spec = spec
		metav1.SetMetaDataAnnotation(&request.ObjectMeta, generationAnnotation, generation)
		err = p.Client.Patch(ctx, request, patch)
	}
	if err != nil {
		return fmt.Errorf("writing RebalanceRequest %s: %w", name, err)
	}
	return nil
}

// request returns what evacuations and drains have in common.
func (p *pass) request(node *corev1.Node) v1alpha1.RebalanceRequestSpec {
	given := p.spec.Requests.DeepCopy()
	// The label need not be the node's name. A kubelet always sets it.
	hostname := cmp.Or(node.Labels[corev1.LabelHostname], node.Name)
	return v1alpha1.RebalanceRequestSpec{
		IntervalSeconds: p.spec.CheckIntervalSeconds,
		PodScope:        given.PodScope,
		Selector:        given.Selector,
		Namespaces:      given.Namespaces,
		Protection:      given.Protection,
		BatchSize:       given.BatchSize,
		Drain:           &v1alpha1.DrainGoal{From: &v1alpha1.Selector{MatchLabels: v1alpha1.Labels{corev1.LabelHostname: v1alpha1.LabelValue(hostname)}}},
	}
}

func (p *pass) evacuation(node *corev1.Node) v1alpha1.RebalanceRequestSpec {
	spec := p.request(node)
	spec.BatchIntervalSeconds, spec.MinPodAgeSeconds, spec.CooldownSeconds = new(int32), new(int32), new(int32)
	spec.Drain.Evacuate = &v1alpha1.Evacuation{Taints: p.spec.DeepCopy().Taints}
	spec.Drain.MinTargetReadySeconds = new(int32)
	return spec
}

func (p *pass) drain(a place, node *corev1.Node) v1alpha1.RebalanceRequestSpec {
	spec, given := p.request(node), p.spec.DeepCopy()
	spec.BatchIntervalSeconds = given.Requests.BatchIntervalSeconds
	spec.MinPodAgeSeconds, spec.CooldownSeconds = given.Requests.MinPodAgeSeconds, given.Requests.CooldownSeconds
	spec.Drain.MinimumBufferPercentage, spec.Drain.SettleSeconds = given.Requests.MinimumBufferPercentage, given.Requests.SettleSeconds
	spec.Drain.MinNodeAgeSeconds = new(int32) // The fallback has done the waiting.
	spec.Drain.MinTargetReadySeconds = &given.SpotStableSeconds
	if !a.Failed {
		spec.Drain.To = &given.Spot.NodeSelector
	}
	return spec
}

// ranOnce reports whether the evictor has done what it can for a request, for now.
func (p *pass) ranOnce(name string) bool {
	request := p.requests[name]
	return request != nil && request.Status.NextRunTime != nil && request.Status.RunDeadline == nil
}

// progressOf passes on what the evictor says about a request.
func (p *pass) progressOf(name string) string {
	said := "waiting for the evictor"
	if request := p.requests[name]; request != nil {
		said = cmp.Or(request.Status.Message, said)
		blocked := request.Status.Blocked
		if len(blocked) > 0 {
			said += fmt.Sprintf(" (%s: %s)", blocked[0].Reason, blocked[0].Example)
		}
	}
	return fmt.Sprintf("RebalanceRequest %s: %s", name, said)
}
