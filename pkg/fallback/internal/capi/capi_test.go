package capi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/fallback/internal/nodegroup"
)

// The scale subresource itself is tested end to end, on a real API server. These tests are about when it may be used.

const (
	twoReplicas = `{kind: MachineDeployment, metadata: {name: md}, spec: {replicas: 2}}`
	mark        = `annotations: {cluster.x-k8s.io/delete-machine: ""}`
	deleting    = `deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [machine.cluster.x-k8s.io]`
)

func machine(name, metadata string) string {
	return `{kind: Machine, metadata: {name: ` + name + `, labels: {cluster.x-k8s.io/deployment-name: md}, ` + metadata + `}}`
}

func inSet(uid string) string {
	return `ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: ` + uid + `, uid: ` + uid + `, controller: true}]`
}

type management struct {
	*Group
	scaledTo []int64
	scaleErr error
}

func start(t *testing.T, objects ...string) *management {
	version := schema.GroupVersion{Group: apiGroup, Version: "v1beta2"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{version})
	mapper.Add(version.WithKind("MachineDeployment"), meta.RESTScopeNamespace)
	builder := fake.NewClientBuilder().WithScheme(runtime.NewScheme()).WithRESTMapper(mapper)
	for _, manifest := range objects {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
			t.Fatal(err)
		}
		object.SetAPIVersion(version.String())
		object.SetNamespace("ns")
		builder.WithObjects(object)
	}
	m := &management{}
	m.Group = New(builder.WithInterceptorFuncs(interceptor.Funcs{SubResourceUpdate: m.recordScale}).Build(), "ns", "md")
	return m
}

func (m *management) recordScale(_ context.Context, _ client.Client, _ string, _ client.Object, options ...client.SubResourceUpdateOption) error {
	if m.scaleErr != nil {
		return m.scaleErr
	}
	body := new(client.SubResourceUpdateOptions).ApplyOptions(options).SubResourceBody.(*unstructured.Unstructured)
	replicas, _, err := unstructured.NestedInt64(body.Object, "spec", "replicas")
	m.scaledTo = append(m.scaledTo, replicas)
	return err
}

func (m *management) isMarked(t *testing.T, name string) bool {
	r, err := m.read(t.Context())
	return err == nil && r.machines[name] != nil && marked(r.machines[name])
}

func TestRemoveMarksTheMachineAndScalesDown(t *testing.T) {
	// The third Machine left an earlier scale-down. It does not stand in the way of this one.
	m := start(t, twoReplicas, machine("a", ""), machine("ours", ""), machine("old", mark))
	if err := m.Remove(t.Context(), "ours", 2); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(m.scaledTo, []int64{1}) || !m.isMarked(t, "ours") || m.isMarked(t, "a") {
		t.Errorf("scaled to %v; marked: ours %v, a %v", m.scaledTo, m.isMarked(t, "ours"), m.isMarked(t, "a"))
	}
}

func TestAMachineThatIsBeingDeletedWithinTheSizeDoesNotStopGrowth(t *testing.T) {
	m := start(t, twoReplicas, machine("a", ""), machine("old", deleting))
	if err := m.Resize(t.Context(), 2, 3); err != nil || !slices.Equal(m.scaledTo, []int64{3}) {
		t.Errorf("scaled to %v: %v", m.scaledTo, err)
	}
}

func TestDiscardDeletesOnlyAMemberAndKeepsTheSize(t *testing.T) {
	m := start(t, twoReplicas, machine("a", ""), machine("dead", ""), `{kind: Machine, metadata: {name: stranger}}`)
	if err := errors.Join(m.Discard(t.Context(), "dead"), m.Discard(t.Context(), "stranger")); err != nil {
		t.Fatal(err)
	}
	left := &unstructured.UnstructuredList{}
	left.SetGroupVersionKind(schema.GroupVersionKind{Group: apiGroup, Version: "v1beta2", Kind: "MachineList"})
	err := m.client.List(t.Context(), left)
	if err != nil || len(left.Items) != 2 || left.Items[1].GetName() != "stranger" || m.scaledTo != nil {
		t.Errorf("left %v, scaled to %v: %v", left.Items, m.scaledTo, err)
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	remove := func(ctx context.Context, m *management) error { return m.Remove(ctx, "ours", 2) }
	grow := func(ctx context.Context, m *management) error { return m.Resize(ctx, 2, 3) }
	annotated := func(key, value string) string {
		return `{kind: MachineDeployment, metadata: {name: md, annotations: {` + key + `: "` + value + `"}}, spec: {replicas: 2}}`
	}
	a, ours := machine("a", ""), machine("ours", "")
	for name, c := range map[string]struct {
		objects []string
		call    func(context.Context, *management) error
		reason  nodegroup.Reason
		text    string
	}{
		"unknown group":     {nil, grow, nodegroup.NotFound, `"md" not found`},
		"at the maximum":    {[]string{annotated(maxSizeAnnotation, "2"), a, ours}, grow, nodegroup.AtMaximum, "2"},
		"at the minimum":    {[]string{annotated(minSizeAnnotation, "2"), a, ours}, remove, nodegroup.AtMinimum, "2"},
		"unreadable bound":  {[]string{annotated(maxSizeAnnotation, "-1")}, grow, nodegroup.Unsupported, "not a size"},
		"another is marked": {[]string{twoReplicas, machine("a", mark), ours}, remove, nodegroup.Busy, "might go instead"},
		"another is being deleted": {[]string{twoReplicas, machine("a", deleting), ours}, remove,
			nodegroup.Busy, "Machine a is being"},
		"a place is empty": {[]string{twoReplicas, ours}, remove, nodegroup.Busy, "1 machines for 2"},
		"no vacancy": {[]string{twoReplicas, a, ours, machine("old", deleting)}, grow,
			nodegroup.NoVacancy, "Machine old"},
		"rollout":              {[]string{twoReplicas, machine("a", inSet("old")), machine("ours", inSet("new"))}, remove, nodegroup.Busy, "rollout"},
		"scale-down under way": {[]string{twoReplicas, a, ours, machine("old", mark)}, grow, nodegroup.Busy, "would keep it"},
		"conflict": {[]string{twoReplicas, a, ours}, func(ctx context.Context, m *management) error {
			m.scaleErr = apierrors.NewConflict(schema.GroupResource{}, "md", errors.New("modified"))
			return remove(ctx, m)
		}, nodegroup.Busy, "modified"},
	} {
		t.Run(name, func(t *testing.T) {
			m := start(t, c.objects...)
			if err := c.call(t.Context(), m); nodegroup.ReasonOf(err) != c.reason || !strings.Contains(err.Error(), c.text) {
				t.Errorf("got %q (%v), want %s with %q", nodegroup.ReasonOf(err), err, c.reason, c.text)
			}
			if m.scaledTo != nil || m.isMarked(t, "ours") {
				t.Errorf("scaled to %v; marked: %v", m.scaledTo, m.isMarked(t, "ours"))
			}
		})
	}
}

func TestLaunchFailureIsReadInBothVersions(t *testing.T) {
	for _, status := range []string{`{failureMessage: sold out}`, `{deprecated: {v1beta1: {failureMessage: sold out}}}`} {
		m := start(t, twoReplicas, machine("a", ""), strings.TrimSuffix(machine("ours", ""), "}")+", status: "+status+"}")
		for id, want := range map[string]string{"ours": "sold out", "a": "", "": ""} {
			if got, err := m.LaunchFailure(t.Context(), id, time.Time{}); err != nil || got != want {
				t.Errorf("%s, machine %q: got %q, %v", status, id, got, err)
			}
		}
	}
}
