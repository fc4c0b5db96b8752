package cluster

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// teamKinds say what keeps a namespace's pods in place, and what has moved them.
var teamKinds = []string{"Pod", "Deployment", "ReplicaSet", "StatefulSet", "ReplicationController", "PodMove", "RebalanceRequest"}

// ReadNamespace is Read for somebody with rights in one namespace only. The snapshot has no nodes, so nothing
// can be planned on it. It needs the pods, and leaves out whatever else the user may not read.
func ReadNamespace(ctx context.Context, config *rest.Config, name string) (*Snapshot, error) {
	store := NewStore()
	for _, kind := range Kinds() {
		if !slices.Contains(teamKinds, kind.Kind) {
			continue
		}
		namespace := name
		if !kind.Namespaced {
			namespace = metav1.NamespaceAll
		}
		err := store.list(ctx, config, kind, namespace)
		switch {
		case err == nil, apierrors.IsNotFound(err) && kind.custom():
			store.Cover(kind.Kind)
		case !apierrors.IsForbidden(err), kind.Kind == "Pod":
			return nil, fmt.Errorf("listing %s: %w", kind.Resource, err)
		}
	}

	// A RoleBinding can grant get on its own Namespace, but never list.
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	namespace, err := core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		store.Put(namespace)
	} else if !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the namespace: %w", err)
	}
	return store.Snapshot(), nil
}

// PodsIn returns the pods of a namespace, also those whose node the snapshot lacks. It looks at every pod.
func (s *Snapshot) PodsIn(namespace string) (pods []*Pod) {
	for _, workload := range s.workloads {
		for _, pod := range workload.Pods {
			if pod.Namespace == namespace {
				pods = append(pods, pod)
			}
		}
	}
	return sorted(pods)
}
