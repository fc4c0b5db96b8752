package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1/crds"
	"github.com/kube-rebalancer/rebalancer/pkg/cleanup"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/rights"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// This file checks what an installation brings.

// crds compares the cluster's with those that the plugin was built with. An API server drops a field
// that its CRD lacks.
func (d *Doctor) crds(ctx context.Context) (Result, string, error) {
	files, err := fs.Glob(crds.Files, "*.yaml")
	if err != nil {
		return Unknown, "", err
	}
	for _, file := range files {
		shipped, installed := &unstructured.Unstructured{}, &unstructured.Unstructured{}
		text, err := crds.Files.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(text, shipped)
		}
		if err != nil {
			return Unknown, "", err
		}
		installed.SetGroupVersionKind(shipped.GroupVersionKind())
		if err := d.Client.Get(ctx, client.ObjectKeyFromObject(shipped), installed); apierrors.IsNotFound(err) {
			return Problem, shipped.GetName() + " is not installed", nil
		} else if err != nil {
			return Unknown, "", err
		}
		if field := lacking(schemaOf(shipped), schemaOf(installed)); field != "" {
			return Problem, fmt.Sprintf("%s lacks the field %s, so it is older than this plugin; upgrade", shipped.GetName(),
				field), nil
		}
	}
	return OK, fmt.Sprintf("all %d are installed, with every field that this plugin knows", len(files)), nil
}

func schemaOf(crd *unstructured.Unstructured) (schema map[string]any) {
	if versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions"); len(versions) > 0 {
		version, _ := versions[0].(map[string]any)
		schema, _, _ = unstructured.NestedMap(version, "schema", "openAPIV3Schema")
	}
	return schema
}

// lacking returns the path of the first field that only the first schema has, or "".
func lacking(want, has map[string]any) string {
	under := func(schema map[string]any, key string) map[string]any {
		inner, _ := schema[key].(map[string]any)
		return inner
	}
	if items := under(want, "items"); items != nil {
		return lacking(items, under(has, "items"))
	}
	wanted, had := under(want, "properties"), under(has, "properties")
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if had[name] == nil {
			return name
		}
		if inner := lacking(under(wanted, name), under(had, name)); inner != "" {
			return name + "." + inner
		}
	}
	return ""
}

// flag returns the last value that a Deployment gives one of its flags, or "".
func flag(deployment *appsv1.Deployment, name string) (value string) {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, arg := range container.Args {
			if given, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
				value = given
			}
		}
	}
	return value
}

func steers(evictor *appsv1.Deployment) bool {
	address := flag(evictor, "webhook-bind-address")
	return address != "" && address != "0"
}

func (d *Doctor) evictorLeads(ctx context.Context) (Result, string, error) {
	return d.leads(ctx, evictorName, Problem, "no evictor is installed, so nothing moves")
}

func (d *Doctor) schedulerLeads(ctx context.Context) (Result, string, error) {
	return d.leads(ctx, schedulerName, OK, "ours is not installed as a second scheduler")
}

// leads checks that a replica of a component acts. Without the component, the finding is the one given.
func (d *Doctor) leads(ctx context.Context, name string, ifAbsent Result, absent string) (Result, string, error) {
	lease, err := cleanup.LiveLease(ctx, d.Client, name, d.Now())
	if lease != nil {
		return OK, fmt.Sprintf("%s holds the lease in %s", *lease.Spec.HolderIdentity, lease.Namespace), nil
	} else if err != nil {
		return Unknown, "", err
	}
	switch deployment, err := d.deployment(ctx, name); {
	case deployment == nil:
		return ifAbsent, absent, err
	case flag(deployment, "leader-elect") == "false" && deployment.Status.ReadyReplicas > 0:
		return OK, "it is Ready, and runs without leader election", nil
	default:
		return Problem, fmt.Sprintf("no replica leads; see kubectl -n %s logs deployment/%s", deployment.Namespace, name), nil
	}
}

func (d *Doctor) permissions(ctx context.Context, evictor *appsv1.Deployment) (Result, string, error) {
	needs, account := rights.Evictor(), evictor.Spec.Template.Spec.ServiceAccountName
	if steers(evictor) {
		needs = append(needs, rights.Steering(evictor.Namespace)...)
	}
	var denied []string
	for _, need := range needs {
		for _, verb := range need.Verbs {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               serviceaccount.MakeUsername(evictor.Namespace, account),
				Groups:             append(serviceaccount.MakeGroupNames(evictor.Namespace), user.AllAuthenticated),
				ResourceAttributes: need.Attributes(verb),
			}}
			if err := d.Client.Create(ctx, review); err != nil {
				return Unknown, "", err
			}
			if !review.Status.Allowed {
				denied = append(denied, verb+" "+need.Resource)
			}
		}
	}
	if len(denied) > 0 {
		return Problem, "the evictor may not " + terminal.Some(denied, 4), nil
	}
	return OK, "the ServiceAccount " + evictor.Namespace + "/" + account + " has all that the evictor needs", nil
}

// webhook asks as the evictor does: a pod that is created in a dry run must come back with the gate.
func (d *Doctor) webhook(ctx context.Context, evictor *appsv1.Deployment) (Result, string, error) {
	if !steers(evictor) {
		return Warning, "it is off, so pods of the default scheduler move only on a forecast", nil
	}
	pod := &evictor.Spec.Template
	probe := steering.Template{Namespace: evictor.Namespace, Image: pod.Spec.Containers[0].Image, Labels: pod.Labels}.Probe()
	if err := d.Client.Create(ctx, probe, client.DryRunAll); err != nil {
		return Unknown, "", fmt.Errorf("creating a test pod in a dry run: %w", err)
	}
	if steering.Gated(probe) {
		return OK, "the API server reaches it", nil
	}
	return Problem, "the API server does not reach it; if the evictor runs, look for a firewall or NetworkPolicy before " +
		flag(evictor, "webhook-bind-address"), nil
}

func (d *Doctor) policies(ctx context.Context, evictor *appsv1.Deployment) (Result, string, error) {
	names := []string{"rebalance-evictor-nodes", "rebalance-evictor-pods"}
	if steers(evictor) {
		names = append(names, webhookPolicy)
	}
	for _, name := range names {
		for _, obj := range []client.Object{&admissionv1.ValidatingAdmissionPolicy{},
			&admissionv1.ValidatingAdmissionPolicyBinding{}} {
			if err := d.Client.Get(ctx, client.ObjectKey{Name: name}, obj); apierrors.IsNotFound(err) {
				return Problem, "the policy " + name + " or its binding is missing, so nothing confines the evictor's edits", nil
			} else if err != nil {
				return Unknown, "", err
			}
		}
	}
	return OK, "all are installed and bound", nil
}

func (d *Doctor) pause(ctx context.Context) (Result, string, error) {
	paused, err := pause.Read(ctx, d.Client)
	if paused != "" {
		return Warning, paused, nil
	}
	return OK, "evictions are not paused", err
}
