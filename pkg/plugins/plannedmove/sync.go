package plannedmove

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

const (
	nodeIndex = Name + "/node"
	workers   = 4
	// answerTimeout keeps a call that hangs from blocking the expiry of its hold.
	answerTimeout = 10 * time.Second
)

// connection is the Ledger's view of the API server.
type connection struct {
	profiles   sets.Set[string]
	client     dynamic.NamespaceableResourceInterface
	moves      cache.SharedIndexInformer
	pods       cache.Indexer
	nodes      corelisters.NodeLister
	namespaces corelisters.NamespaceLister
	activator  fwk.PodActivator
}

// attach connects the Ledger when the first profile is built.
func (l *Ledger) attach(handle fwk.Handle) error {
	if l.profiles != nil {
		l.profiles.Insert(handle.ProfileName())
		return nil
	}
	client, err := dynamic.NewForConfig(handle.KubeConfig())
	if err != nil {
		return fmt.Errorf("creating the PodMove client: %w", err)
	}
	resource, factory := v1alpha1.GroupVersion.WithResource("podmoves"), handle.SharedInformerFactory()
	pods := factory.Core().V1().Pods().Informer()
	l.connection = connection{
		profiles: sets.New(handle.ProfileName()), client: client.Resource(resource), activator: handle,
		pods: pods.GetIndexer(), nodes: factory.Core().V1().Nodes().Lister(), namespaces: factory.Core().V1().Namespaces().Lister(),
		// In the scheduler's own factory, it is started and waited for with the rest. It is untyped,
		// so that one malformed object cannot fail the list.
		moves: factory.InformerFor(&v1alpha1.PodMove{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
			return dynamicinformer.NewFilteredDynamicInformer(client, resource, metav1.NamespaceAll, 0, cache.Indexers{}, nil).Informer()
		}),
	}
	indexers := cache.Indexers{nodeIndex: byNode, affinityIndex: byAffinity}
	if pods.GetIndexer().GetIndexers()[cache.NamespaceIndex] == nil {
		indexers[cache.NamespaceIndex] = cache.MetaNamespaceIndexFunc
	}
	if err := pods.AddIndexers(indexers); err != nil {
		return fmt.Errorf("indexing pods: %w", err)
	}
	_, err = pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(old, obj any) {
			// After a relist, an update can also be a new pod under an old name.
			if was, is := old.(*corev1.Pod), obj.(*corev1.Pod); was.Spec.NodeName != is.Spec.NodeName || was.UID != is.UID {
				l.settle(was)
			}
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if pod, ok := obj.(*corev1.Pod); ok {
				l.settle(pod)
			}
		},
	})
	return err
}

func byNode(obj any) ([]string, error) { return []string{obj.(*corev1.Pod).Spec.NodeName}, nil }

func (c *connection) podsBy(index, value string) []*corev1.Pod {
	objects, _ := c.pods.ByIndex(index, value) // It fails only for an index that attach did not add.
	pods := make([]*corev1.Pod, len(objects))
	for i, obj := range objects {
		pods[i] = obj.(*corev1.Pod)
	}
	return pods
}

func (c *connection) subjectOf(move *v1alpha1.PodMove) *corev1.Pod {
	pod, err := corelisters.NewPodLister(c.pods).Pods(move.Namespace).Get(move.Spec.PodName)
	if err != nil || pod.UID != move.Status.Subject.UID {
		return nil
	}
	return pod
}

// Lead loads the holds that are in force and starts answering the evictor. Call it when this
// process has become the leader and its informers have synced, before it schedules its first pod.
// Standby replicas must not answer: they would promise room that the leader does not hold.
func (l *Ledger) Lead(ctx context.Context) error {
	if l.profiles == nil {
		return nil // No profile enables the plugin.
	}
	for _, key := range l.moves.GetStore().ListKeys() {
		if move := l.wanted(ctx, key); move != nil && granted(move) {
			l.adopt(move)
		}
	}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, 5*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(obj any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
			queue.Add(key)
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: enqueue, DeleteFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }}
	if _, err := l.moves.AddEventHandler(handler); err != nil {
		return fmt.Errorf("watching PodMoves: %w", err)
	}
	l.mu.Lock()
	for key := range l.entries {
		queue.Add(key) // One that was deleted since it was adopted has no event.
	}
	l.mu.Unlock()
	for range workers {
		go l.work(ctx, queue)
	}
	return nil
}

func (l *Ledger) work(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) {
	for {
		key, stopped := queue.Get()
		if stopped {
			return
		}
		move := l.wanted(ctx, key)
		if move != nil {
			queue.AddAfter(key, time.Until(expiry(move)))
		}
		if err := l.sync(ctx, key, move); err != nil {
			klog.FromContext(ctx).Error(err, "Could not answer a PodMove", "podMove", key)
			queue.AddRateLimited(key)
		} else {
			queue.Forget(key)
		}
		queue.Done(key)
	}
}

// wanted returns the move under a key if it wants room from this scheduler now.
func (l *Ledger) wanted(ctx context.Context, key string) *v1alpha1.PodMove {
	obj, exists, err := l.moves.GetStore().GetByKey(key)
	if err != nil || !exists {
		return nil
	}
	move := &v1alpha1.PodMove{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.(*unstructured.Unstructured).Object, move); err != nil {
		klog.FromContext(ctx).Error(err, "Ignoring a malformed PodMove", "podMove", key)
		return nil
	}
	subject := &move.Status.Subject
	if !move.AwaitsReplacement() || !subject.Steered || !l.profiles.Has(subject.SchedulerName) || !time.Now().Before(expiry(move)) {
		return nil
	}
	return move
}

func expiry(move *v1alpha1.PodMove) time.Time {
	limit := move.CreationTimestamp.Add(v1alpha1.MaxHold)
	if deadline := move.Status.Deadline; deadline != nil && deadline.Time.Before(limit) {
		return deadline.Time
	}
	return limit
}

func granted(move *v1alpha1.PodMove) bool {
	return move.Status.Hold.Answered() && move.Status.Hold.Refusal == ""
}

func (l *Ledger) sync(ctx context.Context, key string, move *v1alpha1.PodMove) error {
	switch {
	case move != nil && granted(move):
		l.adopt(move)
	case move != nil && move.Status.Hold.AskedAt != nil && !move.Status.Hold.Answered():
		return l.answer(ctx, move, l.grant(move))
	default:
		l.mu.Lock()
		defer l.mu.Unlock()
		l.drop(key)
	}
	return nil
}

func (l *Ledger) answer(ctx context.Context, move *v1alpha1.PodMove, refusal string) error {
	var patch struct {
		Metadata struct {
			UID types.UID `json:"uid"`
		} `json:"metadata"`
		Status struct {
			Hold struct {
				Answers *metav1.MicroTime `json:"answers"`
				Refusal string            `json:"refusal"`
			} `json:"hold"`
		} `json:"status"`
	}
	patch.Metadata.UID, patch.Status.Hold.Answers, patch.Status.Hold.Refusal = move.UID, move.Status.Hold.AskedAt, refusal
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err = l.client.Namespace(move.Namespace).Patch(ctx, move.Name, types.MergePatchType, body, metav1.PatchOptions{}, "status")
	return err
}
