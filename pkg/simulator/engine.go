package simulator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/resourceslice/tracker"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	"k8s.io/kubernetes/pkg/scheduler/util/assumecache"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/podindex"
	"github.com/kube-rebalancer/rebalancer/pkg/plugins/lowrequested"
	"github.com/kube-rebalancer/rebalancer/pkg/plugins/plannedmove"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// engine is the part of a Simulator that no move changes: the frameworks, and indexes of the snapshot.
// What is dear is built on first use, so a plan that finds nothing to do does not pay for it.
type engine struct {
	ctx      context.Context
	snapshot *cluster.Snapshot
	profiles profile.Profiles
	indexOf  map[string]int

	// NoShortcuts shows the plugins every pod and every volume limit.
	NoShortcuts bool

	schedulers map[string]*scheduler
	lister     lister
	fault      error

	pods   *podindex.Index
	pools  map[unique.Handle[string]][]int
	groups groups
	images []map[string]*fwk.ImageStateSummary

	// everyInfo is the list that Score plugins get. Only ImageLocality reads it, and only its length.
	everyInfo  []fwk.NodeInfo
	byHostname map[string][]int
	// taintChanges counts those of the Simulator and all its forks.
	taintChanges int
}

func newEngine(ctx context.Context, snapshot *cluster.Snapshot, profiles profile.Profiles) *engine {
	e := &engine{
		// What the plugins would log is about pods that do not exist.
		ctx: klog.NewContext(ctx, klog.Logger{}), snapshot: snapshot, profiles: profiles, indexOf: make(map[string]int, len(snapshot.Nodes)),
		schedulers: map[string]*scheduler{}, pods: podindex.New(snapshot.Nodes),
		pools: map[unique.Handle[string]][]int{},
	}
	for i, node := range snapshot.Nodes {
		e.indexOf[node.Name] = i
		e.everyInfo = append(e.everyInfo, node.Info)
	}
	return e
}

// Err returns the fault, if any, that kept a framework from being built or a probe from running.
// Every probe after it rejects every node.
func (e *engine) Err() error { return errors.Join(e.fault, e.ctx.Err()) }

// Pool returns the nodes of the snapshot that a pod's selector, required node affinity and
// tolerations let it use, however full they are. The caller must not change the list.
func (e *engine) Pool(pod *cluster.Pod) []int {
	pool, known := e.pools[pod.Placement]
	if known {
		return pool
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod.Pod)
	for i, node := range e.snapshot.Nodes {
		matches, _ := affinity.Match(node.Node)
		if matches && cluster.Tolerates(pod.Pod, node.Node) {
			pool = append(pool, i)
		}
	}
	e.pools[pod.Placement] = pool
	return pool
}

// scheduler is one profile's framework. Its informers never run: their stores are filled by hand.
type scheduler struct {
	framework.Framework
	informers informers.SharedInformerFactory
	// spreadsByDefault is true if the profile gives pods hard spread constraints of its own.
	spreadsByDefault bool
	preempts         bool
}

func (e *engine) scheduler(name string) *scheduler {
	if e.schedulers[name] == nil && e.fault == nil {
		var err error
		e.schedulers[name], err = e.build(name)
		if err != nil {
			e.fault = fmt.Errorf("building scheduler profile %s: %w", name, err)
		}
	}
	return e.schedulers[name]
}

// build follows scheduler.New. Only PreFilter, Filter, PreScore and Score are ever run, and none of
// those calls the API server, so the client is empty.
func (e *engine) build(name string) (*scheduler, error) {
	p := e.profiles.For(name)
	if p == nil {
		return nil, errors.New("it is not in the configuration")
	}
	metrics.Register()
	e.lister.SharedLister = schedulercache.NewEmptySnapshot()
	client := kubernetes.New(nil)
	factory := informers.NewSharedInformerFactory(client, 0)
	claims := assumecache.NewAssumeCache(klog.FromContext(e.ctx), factory.Resource().V1().ResourceClaims().Informer(), "ResourceClaim", "", nil)
	resourceSlices, err := tracker.StartTracker(e.ctx, tracker.Options{SliceInformer: factory.Resource().V1().ResourceSlices(), KubeClient: client})
	if err != nil {
		return nil, err
	}
	registry := plugins.NewInTreeRegistry()
	registry[lowrequested.Name] = lowrequested.New
	for name, build := range registry {
		registry[name] = func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
			return build(ctx, args, inline{handle})
		}
	}
	built, err := frameworkruntime.NewFramework(e.ctx, registry, withoutHolds(p.KubeSchedulerProfile),
		frameworkruntime.WithClientSet(client),
		frameworkruntime.WithInformerFactory(factory),
		frameworkruntime.WithSnapshotSharedLister(&e.lister),
		frameworkruntime.WithSharedDRAManager(dynamicresources.NewDRAManager(e.ctx, claims, resourceSlices, factory)),
		frameworkruntime.WithSharedCSIManager(newVolumeLimits(e, factory)),
		frameworkruntime.WithParallelism(1),
	)
	if err != nil {
		return nil, err
	}
	return &scheduler{built, factory, spreadsByDefault(p), preempts(built.ListPlugins())}, e.fill(factory)
}

// inline has plugins do their work on the calling goroutine. Waking another costs more than most of it.
type inline struct{ fwk.Handle }

func (h inline) Parallelizer() fwk.Parallelizer { return h }

func (inline) Until(_ context.Context, pieces int, do workqueue.DoWorkPieceFunc, _ string) {
	for piece := range pieces {
		do(piece)
	}
}

// withoutHolds drops PlannedMove. In a simulation, a hold is an expected pod on its target.
func withoutHolds(p config.KubeSchedulerProfile) *config.KubeSchedulerProfile {
	p.Plugins = p.Plugins.DeepCopy()
	for _, point := range []*config.PluginSet{&p.Plugins.MultiPoint, &p.Plugins.PreFilter, &p.Plugins.Filter, &p.Plugins.Reserve} {
		point.Enabled = slices.DeleteFunc(point.Enabled, func(plugin config.Plugin) bool { return plugin.Name == plannedmove.Name })
	}
	return &p
}

func spreadsByDefault(p *profile.Profile) bool {
	return slices.ContainsFunc(p.PluginConfig, func(c config.PluginConfig) bool {
		args, ok := c.Args.(*config.PodTopologySpreadArgs)
		return ok && slices.ContainsFunc(args.DefaultConstraints, cluster.IsHard)
	})
}

func (e *engine) fill(factory informers.SharedInformerFactory) error {
	core, storage := factory.Core().V1(), factory.Storage().V1()
	for kind, informer := range map[string]cache.SharedIndexInformer{
		"Namespace": core.Namespaces().Informer(), "Service": core.Services().Informer(),
		"PersistentVolume": core.PersistentVolumes().Informer(), "PersistentVolumeClaim": core.PersistentVolumeClaims().Informer(),
		"StorageClass": storage.StorageClasses().Informer(), "CSINode": storage.CSINodes().Informer(),
		"CSIDriver": storage.CSIDrivers().Informer(), "VolumeAttachment": storage.VolumeAttachments().Informer(),
	} {
		for _, obj := range e.snapshot.OfKind(kind) {
			if err := informer.GetStore().Add(obj); err != nil {
				return fmt.Errorf("indexing a %s: %w", kind, err)
			}
		}
	}
	return nil
}

// introduce shows the plugins a pod's controller, and returns the selector by which
// PodTopologySpread spreads pods that have no constraints of their own.
func (s *scheduler) introduce(pod *corev1.Pod, controller runtime.Object) (labels.Selector, error) {
	core, apps := s.informers.Core().V1(), s.informers.Apps().V1()
	var err error
	switch controller.(type) {
	case *appsv1.ReplicaSet:
		err = apps.ReplicaSets().Informer().GetStore().Add(controller)
	case *appsv1.StatefulSet:
		err = apps.StatefulSets().Informer().GetStore().Add(controller)
	case *corev1.ReplicationController:
		err = core.ReplicationControllers().Informer().GetStore().Add(controller)
	}
	return helper.DefaultSelector(pod, core.Services().Lister(), core.ReplicationControllers().Lister(), apps.ReplicaSets().Lister(), apps.StatefulSets().Lister()), err
}
