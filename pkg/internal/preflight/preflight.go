// Package preflight checks that a cluster has the APIs, and grants the permissions, that a binary
// needs. Without it, a missing one shows only as an informer that never syncs.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// The range of API servers that the binaries support.
var oldest, newest = version.MajorMinor(1, 34), version.MajorMinor(1, 37)

const (
	retryInterval  = 2 * time.Second
	requestTimeout = 15 * time.Second
)

// Need is access to one resource, which may be written resource/subresource.
type Need struct {
	API      schema.GroupVersion
	Resource string
	Verbs    []string
	// Namespace and Name narrow the need.
	Namespace, Name string
	// Optional means that the binary can do without the resource, if the cluster does not serve it.
	Optional bool
}

// Attributes returns one of a need's verbs as an access review takes it.
func (n Need) Attributes(verb string) *authorizationv1.ResourceAttributes {
	resource, subresource, _ := strings.Cut(n.Resource, "/")
	return &authorizationv1.ResourceAttributes{
		Group: n.API.Group, Resource: resource, Subresource: subresource, Verb: verb, Namespace: n.Namespace, Name: n.Name,
	}
}

// For is shorthand for a need that is cluster-wide.
func For(api schema.GroupVersion, resource string, verbs ...string) Need {
	return Need{API: api, Resource: resource, Verbs: verbs}
}

// Lease is the need of leader election.
func Lease(namespace, name string) Need {
	need := For(schema.GroupVersion{Group: "coordination.k8s.io", Version: "v1"}, "leases", "get", "update")
	need.Namespace, need.Name = namespace, name
	return need
}

// Wait returns once every need is met, with the optional ones that are not served. Until then it
// logs what is missing, and passes that to report, if that is not nil.
func Wait(ctx context.Context, config *rest.Config, needs []Need, report func(error)) (unserved []Need, err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, requestTimeout
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	log := klog.FromContext(ctx)
	var server *version.Version
	err = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		var fault error
		if server == nil {
			server, fault = serverVersion(log, client)
		}
		if fault == nil {
			unserved, fault = check(ctx, client, needs)
		}
		if fault != nil {
			log.Info("Not ready", "cause", fault.Error())
		}
		if report != nil {
			report(fault)
		}
		return fault == nil, nil
	})
	return unserved, err
}

func serverVersion(log klog.Logger, client kubernetes.Interface) (*version.Version, error) {
	info, err := client.Discovery().ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("the API server does not answer: %w", err)
	}
	full, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return nil, fmt.Errorf("the API server's version: %w", err)
	}
	server := version.MajorMinor(full.Major(), full.Minor())
	// A build without a version stamp reports v0.0.0, and its true version in these two fields.
	if declared, err := version.ParseGeneric(info.Major + "." + strings.TrimSuffix(info.Minor, "+")); err == nil {
		server = declared
	}
	if server.LessThan(oldest) || server.GreaterThan(newest) {
		log.Error(nil, "The API server's version is outside the supported range", "version", server.String(), "supported", fmt.Sprintf("%s to %s", oldest, newest))
	}
	return server, nil
}

func check(ctx context.Context, client kubernetes.Interface, needs []Need) (unserved []Need, _ error) {
	var missing []string
	served := map[schema.GroupVersion][]metav1.APIResource{}
	for _, need := range needs {
		if _, known := served[need.API]; !known {
			list, err := client.Discovery().ServerResourcesForGroupVersion(need.API.String())
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, fmt.Errorf("discovering %s: %w", need.API, err)
			}
			served[need.API] = nil
			if err == nil {
				served[need.API] = list.APIResources
			}
		}
		if !slices.ContainsFunc(served[need.API], func(r metav1.APIResource) bool { return r.Name == need.Resource }) {
			if need.Optional {
				unserved = append(unserved, need)
			} else {
				missing = append(missing, fmt.Sprintf("the API or CRD for %s in %s", need.Resource, need.API))
			}
			continue
		}
		denied, err := deniedVerbs(ctx, client, need)
		if err != nil {
			return nil, err
		}
		if len(denied) > 0 {
			missing = append(missing, fmt.Sprintf("permission to %s %s", strings.Join(denied, ", "), need.Resource))
		}
	}
	if len(missing) > 0 {
		return nil, errors.New("missing " + strings.Join(missing, "; "))
	}
	return unserved, nil
}

// Denied returns those of a need's verbs that the caller may not use.
func Denied(ctx context.Context, config *rest.Config, need Need) ([]string, error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return deniedVerbs(ctx, client, need)
}

func deniedVerbs(ctx context.Context, client kubernetes.Interface, need Need) (denied []string, err error) {
	for _, verb := range need.Verbs {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = need.Attributes(verb)
		if review, err = client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("asking for permissions: %w", err)
		}
		if !review.Status.Allowed {
			denied = append(denied, verb)
		}
	}
	return denied, nil
}
