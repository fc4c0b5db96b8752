// Package capi drives a Cluster API MachineDeployment as a node group. It uses unstructured objects in whichever version the
// server prefers, and only fields that v1beta1 and v1beta2 share or that it looks for in both places.
package capi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/fallback/internal/nodegroup"
)

const (
	apiGroup          = "cluster.x-k8s.io"
	deploymentLabel   = "cluster.x-k8s.io/deployment-name"
	deleteAnnotation  = "cluster.x-k8s.io/delete-machine"
	minSizeAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	maxSizeAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
)

// Group is one MachineDeployment.
type Group struct {
	client client.Client
	key    types.NamespacedName
}

var (
	_ nodegroup.Group     = (*Group)(nil)
	_ nodegroup.Discarder = (*Group)(nil)
)

// New returns the MachineDeployment of that name. The client must not read from a cache.
func New(c client.Client, namespace, name string) *Group {
	return &Group{client: c, key: types.NamespacedName{Namespace: namespace, Name: name}}
}

// reading is a State with the objects behind it.
type reading struct {
	nodegroup.State
	deployment *unstructured.Unstructured
	machines   map[string]*unstructured.Unstructured
}

func (g *Group) read(ctx context.Context) (reading, error) {
	mapping, err := g.client.RESTMapper().RESTMapping(schema.GroupKind{Group: apiGroup, Kind: "MachineDeployment"})
	if err != nil {
		return reading{}, classify("looking up Cluster API", err)
	}
	r := reading{deployment: &unstructured.Unstructured{}, machines: map[string]*unstructured.Unstructured{}}
	r.deployment.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := g.client.Get(ctx, g.key, r.deployment); err != nil {
		return reading{}, classify("reading the MachineDeployment", err)
	}
	if r.State, err = sizesOf(r.deployment); err != nil {
		return reading{}, err
	}
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind("MachineList"))
	if err := g.client.List(ctx, &list, client.InNamespace(g.key.Namespace), client.MatchingLabels{deploymentLabel: g.key.Name}); err != nil {
		return reading{}, classify("listing Machines", err)
	}
	slices.SortFunc(list.Items, func(a, b unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) })
	for i := range list.Items {
		machine := &list.Items[i]
		r.machines[machine.GetName()] = machine
		r.Machines = append(r.Machines, nodegroup.Machine{
			ID:         machine.GetName(),
			ProviderID: text(machine, "spec", "providerID"),
			Leaving:    machine.GetDeletionTimestamp() != nil,
		})
	}
	// After a scale-down, the marked machines are as good as deleted.
	for i := range r.Machines {
		if r.Vacancies() < 0 && marked(r.machines[r.Machines[i].ID]) {
			r.Machines[i].Leaving = true
		}
	}
	return r, nil
}

// sizesOf takes the bounds from the autoscaler's annotations, as a MachineDeployment has none of its own.
func sizesOf(deployment *unstructured.Unstructured) (nodegroup.State, error) {
	replicas, found, err := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	if err != nil || !found {
		return nodegroup.State{}, nodegroup.Refuse(nodegroup.Unsupported, "it has no spec.replicas")
	}
	low, errLow := bound(deployment, minSizeAnnotation, 0)
	high, errHigh := bound(deployment, maxSizeAnnotation, math.MaxInt32)
	return nodegroup.State{Size: int32(replicas), Min: low, Max: high}, cmp.Or(errLow, errHigh)
}

func bound(deployment *unstructured.Unstructured, annotation string, absent int32) (int32, error) {
	value, ok := deployment.GetAnnotations()[annotation]
	if !ok {
		return absent, nil
	}
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return 0, nodegroup.Refuse(nodegroup.Unsupported, "annotation %s is %q, which is not a size", annotation, value)
	}
	return int32(n), nil
}

// Describe implements nodegroup.Group.
func (g *Group) Describe(ctx context.Context) (nodegroup.State, error) {
	r, err := g.read(ctx)
	return r.State, err
}

// Resize implements nodegroup.Group.
func (g *Group) Resize(ctx context.Context, from, to int32) error {
	r, err := g.read(ctx)
	if err != nil {
		return err
	}
	if err := r.CheckResize(from, to); err != nil {
		return err
	}
	if to < from {
		if err := r.checkOneSet(); err != nil {
			return err
		}
	}
	for _, m := range r.Machines {
		if to > from && m.Leaving && r.machines[m.ID].GetDeletionTimestamp() == nil {
			return nodegroup.Refuse(nodegroup.Busy, "Machine %s is yet to be deleted, and growing would keep it", m.ID)
		}
	}
	if deleting := r.deleting(); to > from && deleting != "" && len(r.Machines) >= int(to) {
		return nodegroup.Refuse(nodegroup.NoVacancy,
			"Machine %s is being deleted, and would fill a new place until it is gone", deleting)
	}
	return g.scale(ctx, r.deployment, to)
}

// deleting names a Machine that is being deleted, if there is one. Its MachineSet counts it until it is gone.
func (r reading) deleting() string {
	for _, m := range r.Machines {
		if r.machines[m.ID].GetDeletionTimestamp() != nil {
			return m.ID
		}
	}
	return ""
}

// Discard implements nodegroup.Discarder. Cluster API does this by itself only where a MachineHealthCheck applies.
func (g *Group) Discard(ctx context.Context, machineID string) error {
	r, err := g.read(ctx)
	if _, live := r.Live(machineID); !live {
		return err
	}
	machine := r.machines[machineID]
	err = g.client.Delete(ctx, machine, client.Preconditions{UID: new(machine.GetUID())})
	return classify("deleting Machine "+machineID, client.IgnoreNotFound(err))
}

// Remove implements nodegroup.Group. The annotation only ranks a machine: a MachineSet drops those that are already being
// deleted first, then any marked one. So Remove waits until the machine would be the one to go.
func (g *Group) Remove(ctx context.Context, machineID string, from int32) error {
	r, err := g.read(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(r.CheckRemove(machineID, from), r.checkOneSet()); err != nil {
		return err
	}
	if deleting := r.deleting(); r.Vacancies() > 0 && deleting != "" {
		return nodegroup.Refuse(nodegroup.Busy, "Machine %s is being deleted, and would count as the one to go", deleting)
	}
	if r.Vacancies() != 0 {
		return nodegroup.Refuse(nodegroup.Busy, "it has %d machines for %d replicas", r.Size-r.Vacancies(), r.Size)
	}
	for _, m := range r.Machines {
		if m.ID != machineID && !m.Leaving && marked(r.machines[m.ID]) {
			return nodegroup.Refuse(nodegroup.Busy, "Machine %s also has the annotation %s, and might go instead", m.ID, deleteAnnotation)
		}
	}
	machine := r.machines[machineID]
	if err := g.annotate(ctx, machine, `"rebalance-fallback"`); err != nil {
		return err
	}
	err = g.scale(ctx, r.deployment, from-1)
	if nodegroup.ReasonOf(err) != "" {
		return errors.Join(err, g.annotate(ctx, machine, "null"))
	}
	return err
}

// checkOneSet refuses during a rollout, when the MachineDeployment chooses which of its MachineSets shrinks.
func (r reading) checkOneSet() error {
	owners := sets.New[types.UID]()
	for _, m := range r.Machines {
		if owner := metav1.GetControllerOf(r.machines[m.ID]); owner != nil && !m.Leaving {
			owners.Insert(owner.UID)
		}
	}
	if owners.Len() > 1 {
		return nodegroup.Refuse(nodegroup.Busy, "a rollout is under way")
	}
	return nil
}

// annotate sets the delete-machine annotation to a JSON value.
func (g *Group) annotate(ctx context.Context, machine *unstructured.Unstructured, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, deleteAnnotation, value)
	return classify("annotating Machine "+machine.GetName(), g.client.Patch(ctx, machine, client.RawPatch(types.MergePatchType, patch)))
}

// scale fails with a conflict if the MachineDeployment has changed since it was read.
func (g *Group) scale(ctx context.Context, deployment *unstructured.Unstructured, size int32) error {
	scale := &unstructured.Unstructured{}
	scale.SetGroupVersionKind(schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"})
	scale.SetNamespace(g.key.Namespace)
	scale.SetName(g.key.Name)
	scale.SetResourceVersion(deployment.GetResourceVersion())
	scale.Object["spec"] = map[string]any{"replicas": int64(size)}
	return classify("scaling the MachineDeployment", g.client.SubResource("scale").Update(ctx, deployment, client.WithSubResourceBody(scale)))
}

// LaunchFailure implements nodegroup.Group. Providers need not report a failure on the Machine, and v1beta2 deprecates it.
func (g *Group) LaunchFailure(ctx context.Context, machineID string, _ time.Time) (string, error) {
	r, err := g.read(ctx)
	machine := r.machines[machineID]
	if machine == nil {
		return "", err
	}
	return cmp.Or(text(machine, "status", "failureMessage"), text(machine, "status", "deprecated", "v1beta1", "failureMessage")), nil
}

func marked(machine *unstructured.Unstructured) bool {
	_, ok := machine.GetAnnotations()[deleteAnnotation]
	return ok
}

// text returns the string at a path, or "" if there is none.
func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

// classify turns the answers that mean "nothing was done" into refusals.
func classify(doing string, err error) error {
	var reason nodegroup.Reason
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		reason = nodegroup.NotFound
	case apierrors.IsUnauthorized(err):
		reason = nodegroup.NoCredentials
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		reason = nodegroup.Denied
	case apierrors.IsConflict(err), apierrors.IsTooManyRequests(err):
		reason = nodegroup.Busy
	default:
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nodegroup.Refuse(reason, "%s: %v", doing, err)
}
