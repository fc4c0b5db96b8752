// Package source reads the cluster that a command works on, from an API server
// or from files, and saves it so that the two give the same plan.
package source

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/usage"
	"github.com/kube-rebalancer/rebalancer/pkg/dump"
)

// contextAnnotation marks a request that Save wrote. As in a live cluster, it
// bears on a plan but is not its policy.
const contextAnnotation = "kore.boring.io/snapshot-context"

// Cluster is a cluster as it was read.
type Cluster struct {
	*cluster.Snapshot
	// Time is the moment to plan for: when a snapshot was taken, or else now.
	Time     time.Time
	Warnings []string
	// Authored are the requests in the files that no API server has stored.
	// They are no part of the cluster.
	Authored []*v1alpha1.RebalanceRequest
	// Stored are those that were saved from a cluster by other means than Save.
	Stored []*v1alpha1.RebalanceRequest
	// Usage has the samples of the files. Those of a live cluster are read only when they are asked for.
	Usage usage.History
	// PriorityClasses are those of the files. A live cluster's too are read only when they are asked for.
	PriorityClasses []*schedulingv1.PriorityClass

	config *rest.Config // nil for files
	// saved is set if the files are Save's, which brings its own warnings.
	saved bool
}

// Live reads a cluster from its API server.
func Live(ctx context.Context, config *rest.Config) (*Cluster, error) {
	store, warnings, err := cluster.Read(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Snapshot: store.Snapshot(), Time: now(), Warnings: warnings, config: config}
	if len(c.Nodes) == 0 {
		return nil, fmt.Errorf("the cluster at %s has no nodes", config.Host)
	}
	return c, nil
}

// now has no more precision than a snapshot can record.
func now() time.Time { return time.Now().Truncate(time.Second) }

// Files reads a cluster from dumps, and calls progress for each object.
func Files(paths []string, stdin io.Reader, progress func()) (*Cluster, error) {
	c, store, workloads := &Cluster{Time: now()}, cluster.NewStore(), newManifests()
	err := dump.Read(paths, stdin, func(o runtime.Object) error {
		progress()
		switch o := o.(type) {
		case *dump.Origin:
			c.addOrigin(store, o)
			return nil
		case *schedulingv1.PriorityClass:
			c.addPriorityClass(o)
			return nil
		case *v1alpha1.RebalanceRequest:
			if o.UID == "" {
				c.addAuthored(o)
				return nil
			}
		}
		if !c.Usage.Add(o) && !workloads.hold(o) {
			store.Put(o)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.Warnings = append(c.Warnings, workloads.release(store)...)
	c.Snapshot = store.Snapshot()
	if len(c.Nodes) == 0 && len(c.Warnings) > 0 {
		return nil, fmt.Errorf("no nodes found: %s", c.Warnings[0])
	} else if len(c.Nodes) == 0 {
		names := strings.Join(paths, ", ")
		if names == "-" {
			names = "standard input"
		}
		return nil, fmt.Errorf("%s: no nodes found; add them with kubectl get nodes -o json, or save everything with kubectl rebalance snapshot"+
			" (to try a request on the live cluster, pass it with --request, not -f)", names)
	}
	if !c.saved {
		c.warnOfMissingNodes()
	}
	for _, request := range c.Requests {
		if !metav1.HasAnnotation(request.ObjectMeta, contextAnnotation) && !pause.Is(request) {
			c.Stored = append(c.Stored, request)
		}
	}
	return c, nil
}

func (c *Cluster) addOrigin(store *cluster.Store, origin *dump.Origin) {
	for _, kind := range cluster.Kinds() {
		if slices.Contains(origin.Kinds, kind.Kind) {
			store.Cover(kind.Kind)
		}
	}
	if len(origin.NodeOrders) > 0 {
		store.SetNodeOrders(origin.NodeOrders)
	}
	if !origin.CreationTimestamp.IsZero() {
		c.Time, c.saved = origin.CreationTimestamp.Time, true
	}
	for _, warning := range origin.Warnings {
		if !slices.Contains(c.Warnings, warning) {
			c.Warnings = append(c.Warnings, warning)
		}
	}
}

// warnOfMissingNodes catches a dump of only some nodes, such as one pool's.
func (c *Cluster) warnOfMissingNodes() {
	missing := sets.New[string]()
	for o := range c.Objects() {
		if pod, ok := o.(*corev1.Pod); ok && pod.Spec.NodeName != "" && c.Node(pod.Spec.NodeName) == nil {
			missing.Insert(pod.Spec.NodeName)
		}
	}
	if len(missing) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the input lacks %s that pods run on, such as %s: affinity and spread were checked without those pods",
			terminal.Count(len(missing), "node"), sets.List(missing)[0]))
	}
}

func (c *Cluster) addAuthored(request *v1alpha1.RebalanceRequest) {
	if !slices.ContainsFunc(c.Authored, func(r *v1alpha1.RebalanceRequest) bool {
		return r.Name == request.Name && equality.Semantic.DeepEqual(r.Spec, request.Spec)
	}) {
		c.Authored = append(c.Authored, request)
	}
}

// Unapplied returns the authored requests that count as applied: those of whose name the cluster has none.
func (c *Cluster) Unapplied() []*v1alpha1.RebalanceRequest {
	return slices.DeleteFunc(slices.Clone(c.Authored), func(r *v1alpha1.RebalanceRequest) bool { return c.Request(r.Name) != nil })
}

// APINodes returns the nodes as API objects.
func (c *Cluster) APINodes() []*corev1.Node {
	nodes := make([]*corev1.Node, len(c.Nodes))
	for i, node := range c.Nodes {
		nodes[i] = node.Node
	}
	return nodes
}

// Save writes all that planning reads, which leaves out what could be secret.
func (c *Cluster) Save(w io.Writer) error {
	origin := &dump.Origin{ObjectMeta: metav1.ObjectMeta{Name: "snapshot", CreationTimestamp: metav1.NewTime(c.Time)}, Warnings: c.Warnings}
	origin.NodeOrders = c.NodeOrders
	for _, kind := range cluster.Kinds() {
		if c.Covers(kind.Kind) {
			origin.Kinds = append(origin.Kinds, kind.Kind)
		}
	}
	return dump.Write(w, origin, func(yield func(runtime.Object) bool) {
		for o := range c.Objects() {
			if request, ok := o.(*v1alpha1.RebalanceRequest); ok {
				request = request.DeepCopy()
				metav1.SetMetaDataAnnotation(&request.ObjectMeta, contextAnnotation, "true")
				o = request
			}
			if !yield(o) {
				return
			}
		}
		for _, class := range c.PriorityClasses {
			if !yield(class) {
				return
			}
		}
		c.Usage.Objects()(yield)
	})
}

// RequestFile returns the requests in a file, of which there must be one at least.
func RequestFile(path string, stdin io.Reader) ([]*v1alpha1.RebalanceRequest, error) {
	var found []*v1alpha1.RebalanceRequest
	var warnings []string
	err := dump.Read([]string{path}, stdin, func(o runtime.Object) error {
		switch o := o.(type) {
		case *v1alpha1.RebalanceRequest:
			found = append(found, o)
		case *dump.Origin:
			warnings = append(warnings, o.Warnings...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 && len(warnings) > 0 {
		return nil, fmt.Errorf("--request: no RebalanceRequest found: %s", warnings[0])
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: holds no RebalanceRequest, and --request needs one", path)
	}
	return found, nil
}
