package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// pageSize bounds the untrimmed bytes in memory at once. For each page an API server walks all that follows it.
const pageSize = 1000

// Read lists a live cluster once. It needs nodes and pods. Any other kind that the user may not
// list is left out with a warning, and one that is not installed has no objects.
func Read(ctx context.Context, config *rest.Config) (store *Store, warnings []string, err error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // Each page waits for the last, which is limit enough.
	store, kinds := NewStore(), Kinds()
	forbidden := make([]string, len(kinds))
	group, listing := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		if kind.Optional() {
			continue
		}
		group.Go(func() error {
			switch err := store.list(listing, config, kind, metav1.NamespaceAll); {
			case err == nil, apierrors.IsNotFound(err) && kind.Group == v1alpha1.GroupVersion.Group:
				store.Cover(kind.Kind)
			case apierrors.IsForbidden(err) && kind.Kind != "Node" && kind.Kind != "Pod":
				forbidden[i] = kind.Resource
			default:
				return fmt.Errorf("listing %s: %w", kind.Resource, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	if forbidden = slices.DeleteFunc(forbidden, func(resource string) bool { return resource == "" }); len(forbidden) > 0 {
		warnings = []string{"you may not list " + strings.Join(forbidden, ", ") + ", so they are not taken into account"}
	}
	return store, append(warnings, store.readAutoscalers(ctx, config)...), nil
}

// readAutoscalers adds what autoscalers mean to do, if there is a sign of any. A plan can be made without it,
// so it only warns of what it cannot read.
func (s *Store) readAutoscalers(ctx context.Context, config *rest.Config) (warnings []string) {
	for _, kind := range Kinds() {
		if !kind.Optional() || !s.hasKarpenterNodes() {
			continue
		}
		err := s.list(ctx, config, kind, metav1.NamespaceAll)
		if err != nil && !apierrors.IsNotFound(err) {
			warnings = append(warnings, fmt.Sprintf("Karpenter may undo moves, since its %s cannot be read: %v", kind.Resource, err))
		}
	}
	err := s.ReadNodeOrders(ctx, func(ctx context.Context, namespace, fieldSelector string) (*corev1.EventList, error) {
		core, err := coreclient.NewForConfig(config)
		if err != nil {
			return nil, err
		}
		return core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: fieldSelector})
	})
	if err != nil {
		warnings = append(warnings, "it is not known which nodes an autoscaler has ordered: "+err.Error())
	}
	return warnings
}

func (s *Store) list(ctx context.Context, config *rest.Config, kind Kind, namespace string) error {
	source, err := listWatch(config, kind, namespace)
	if err != nil {
		return err
	}
	pages := pager.New(source.ListWithContext)
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
		typed, err := kind.typed(obj)
		if err == nil {
			s.Put(typed)
		}
		return err
	})
}

// listWatch reads built-in kinds as protobuf. It reads custom ones untyped, so that one object which does
// not decode cannot fail the whole list.
func listWatch(config *rest.Config, kind Kind, namespace string) (*cache.ListWatch, error) {
	version := kind.GroupVersion()
	if kind.custom() {
		client, err := dynamic.NewForConfig(config)
		if err != nil {
			return nil, err
		}
		resource := client.Resource(version.WithResource(kind.Resource)).Namespace(namespace)
		return &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return resource.List(ctx, options)
			},
			WatchFuncWithContext: resource.Watch,
		}, nil
	}
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath = &version, "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	narrow := func(options *metav1.ListOptions) {
		if kind.Kind == "Pod" {
			options.FieldSelector = "status.phase!=Succeeded,status.phase!=Failed"
		}
	}
	return cache.NewFilteredListWatchFromClient(client, kind.Resource, namespace, narrow), nil
}

// typed converts an object of a custom kind, which arrives untyped.
func (k Kind) typed(obj runtime.Object) (runtime.Object, error) {
	item, untyped := obj.(*unstructured.Unstructured)
	if !untyped {
		return obj, nil
	}
	typed := k.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, typed); err != nil {
		return nil, fmt.Errorf("decoding %s %s: %w", k.Kind, item.GetName(), err)
	}
	return typed, nil
}
