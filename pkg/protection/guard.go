// Package protection answers "may this pod move?". Each rule gives one reason, and the first rule
// that applies wins.
package protection

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// Refusal is why a pod stays. It is an answer, not a fault.
type Refusal struct {
	Reason  v1alpha1.Reason `json:"reason"`
	Message string          `json:"message"`
}

// Refuse returns a Refusal with a formatted message.
func Refuse(reason v1alpha1.Reason, format string, args ...any) *Refusal {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

// Guard applies one request's protections to one snapshot.
type Guard struct {
	Leeway
	snapshot *cluster.Snapshot
	profiles profile.Profiles
	spec     *v1alpha1.RebalanceRequestSpec
	run      v1alpha1.RunReference
	now      time.Time
	selector labels.Selector
	// namespaces are those that namespaceSelector matches. It is nil if there is no selector.
	namespaces sets.Set[string]
	// made has the replacements that this run brought about.
	made map[types.UID]*v1alpha1.PodMove
	// unlent has, by namespace, a move that backs off because the cluster refused to let it start first.
	unlent map[string]*v1alpha1.PodMove
	// quotas are by namespace.
	quotas       map[string][]*corev1.ResourceQuota
	availability *sync.Map
	marks        *markCache
	// cannotStartFirst is the cause that CheckEvictedFirst was given.
	cannotStartFirst string
}

// Leeway is what a goal may do that others may not. It is set before the first check, and its zero value allows least.
type Leeway struct {
	// Urgent is true if the pods are lost unless they move, so that they wait for no rollout or cooldown.
	Urgent bool
	// Decided is true if somebody else has decided that the pod goes, so that most protections do not apply.
	Decided bool
	// TakesUnready is true if a pod need not be Ready to move.
	TakesUnready bool
	// Broken, if set, picks the pods that move for their own faults. Those need not be Ready either.
	Broken func(*cluster.Pod) bool
}

// NewGuard returns the Guard for a run of a request. The spec must have its defaults.
func NewGuard(snapshot *cluster.Snapshot, profiles profile.Profiles, spec *v1alpha1.RebalanceRequestSpec, run v1alpha1.RunReference, now time.Time) (*Guard, error) {
	selector, err := spec.Selector.Compile()
	if err != nil {
		return nil, fmt.Errorf("spec.selector: %w", err)
	}
	namespaces, err := selectNamespaces(snapshot, spec.NamespaceSelector)
	if err != nil {
		return nil, fmt.Errorf("spec.namespaceSelector: %w", err)
	}
	g := &Guard{
		snapshot: snapshot, profiles: profiles, spec: spec, run: run, now: now, selector: selector, namespaces: namespaces,
		made: map[types.UID]*v1alpha1.PodMove{}, unlent: map[string]*v1alpha1.PodMove{}, quotas: quotasOf(snapshot), availability: &sync.Map{},
		marks: &markCache{says: map[cluster.MarkOwner][]Say{}, meanings: map[cluster.Mark]Say{}},
	}
	for _, move := range snapshot.Moves {
		until := move.Status.BackoffUntil
		if move.Status.Reason == v1alpha1.ReasonStartFirstRefused && until != nil && now.Before(until.Time) {
			g.unlent[move.Namespace] = move
		}
		if !move.MadeBy(run) {
			continue
		}
		if uid := move.Status.Replacement.UID; uid != "" {
			g.made[uid] = move
		} else if move.Open() {
			if pod := snapshot.ReplacementOf(move); pod != nil {
				g.made[pod.UID] = move
			}
		}
	}
	return g, nil
}

// selectNamespaces leaves out a namespace that the snapshot lacks, since its labels are not known.
func selectNamespaces(snapshot *cluster.Snapshot, selector *v1alpha1.Selector) (sets.Set[string], error) {
	compiled, err := selector.Compile()
	if err != nil || compiled.Empty() {
		return nil, err
	}
	selected := sets.New[string]()
	for _, obj := range snapshot.OfKind("Namespace") {
		if namespace := obj.(*corev1.Namespace); compiled.Matches(labels.Set(namespace.Labels)) {
			selected.Insert(namespace.Name)
		}
	}
	return selected, nil
}

// rule returns why a pod must stay, or "".
type rule struct {
	reason  v1alpha1.Reason
	applies func(*Guard, *cluster.Pod) string
	// waivable rules give way to consent, and optional ones apply only if the request lists them.
	waivable, optional bool
	// beforeLoan rules are about making the replacement. They are not checked again before a lent pod goes.
	beforeLoan bool
}

var rules = []rule{
	{reason: v1alpha1.ReasonDaemonSet, applies: (*Guard).daemonSet},
	{reason: v1alpha1.ReasonNoController, applies: (*Guard).noController},
	{reason: v1alpha1.ReasonOptedOut, applies: (*Guard).optedOut},
	{reason: v1alpha1.ReasonOutOfScope, applies: (*Guard).outOfScope},
	{reason: v1alpha1.ReasonGang, applies: (*Guard).gang},
	{reason: v1alpha1.ReasonResourceClaim, applies: (*Guard).resourceClaim},
	{reason: v1alpha1.ReasonSystemPod, applies: (*Guard).systemPod, waivable: true},
	{reason: v1alpha1.ReasonJob, applies: (*Guard).job, waivable: true},
	{reason: v1alpha1.ReasonUnknownController, applies: (*Guard).unknownController, waivable: true},
	{reason: v1alpha1.ReasonUnknownController, applies: (*Guard).queued, waivable: true, beforeLoan: true},
	{reason: v1alpha1.ReasonLocalStorage, applies: (*Guard).localStorage, waivable: true},
	{reason: v1alpha1.ReasonLocalStorage, applies: (*Guard).keptStorage, optional: true},
	{reason: v1alpha1.ReasonSingleReplica, applies: (*Guard).singleReplica, waivable: true},
	{reason: v1alpha1.ReasonNodeAffinity, applies: (*Guard).nodeAffinity, optional: true},
	{reason: v1alpha1.ReasonPersistentVolumeClaim, applies: (*Guard).volumeClaim, optional: true},
	{reason: v1alpha1.ReasonPriority, applies: (*Guard).priority},
	{reason: v1alpha1.ReasonStaleRevision, applies: (*Guard).staleRevision},
	{reason: v1alpha1.ReasonUnsteerable, applies: (*Guard).unsteeredProfile},
	{reason: v1alpha1.ReasonOutsideWindow, applies: (*Guard).outsideWindow},
	{reason: v1alpha1.ReasonStartFirstRefused, applies: (*Guard).lendingRefused, beforeLoan: true},
	{reason: v1alpha1.ReasonResourceQuota, applies: (*Guard).quota, beforeLoan: true},
	{reason: v1alpha1.ReasonReplacementRefused, applies: (*Guard).replacementRefused, beforeLoan: true},
	{reason: v1alpha1.ReasonAlreadyMoved, applies: (*Guard).alreadyMoved, beforeLoan: true},
	{reason: v1alpha1.ReasonDisruptionBudget, applies: (*Guard).budget, beforeLoan: true},
	{reason: v1alpha1.ReasonWorkloadUnsettled, applies: (*Guard).unsettled, beforeLoan: true},
	{reason: v1alpha1.ReasonBackoff, applies: (*Guard).backoff, beforeLoan: true},
	{reason: v1alpha1.ReasonCooldown, applies: (*Guard).cooldown, beforeLoan: true},
}

func (g *Guard) table() []rule {
	if g.Decided {
		return surgeRules
	}
	return rules
}

// Check returns why a pod must stay, or nil if it may move.
func (g *Guard) Check(pod *cluster.Pod) *Refusal { return g.FirstRefusal(pod, false) }

// FirstRefusal applies the rules in order. For a pod that is lent, it leaves out those about making the replacement.
func (g *Guard) FirstRefusal(pod *cluster.Pod, lent bool) *Refusal {
	for _, r := range g.table() {
		if r.beforeLoan && lent {
			continue
		}
		if r.optional && !slices.Contains(g.spec.Protection.Keep, r.reason) {
			continue
		}
		if r.waivable && (consents(pod) || slices.Contains(g.spec.Protection.Allow, r.reason)) {
			continue
		}
		if message := r.applies(g, pod); message != "" {
			return &Refusal{r.reason, message}
		}
	}
	return nil
}

// InScope reports whether the request is about this pod, even if something keeps it in place.
func (g *Guard) InScope(pod *cluster.Pod) bool { return !pod.PartOfNode() && g.outOfScope(pod) == "" }

func (g *Guard) outOfScope(pod *cluster.Pod) string {
	switch p := g.profiles.For(pod.Spec.SchedulerName); {
	case p == nil:
		return "its scheduler, " + pod.Spec.SchedulerName + ", is not in the scheduler configuration"
	case len(g.made) > 0 && g.made[pod.UID] != nil:
		return ""
	case len(g.spec.Namespaces) > 0 && !slices.Contains(g.spec.Namespaces, pod.Namespace):
		return "the request does not list its namespace"
	case slices.Contains(g.spec.ExcludeNamespaces, pod.Namespace):
		return "the request excludes its namespace"
	case g.namespaces != nil && !g.namespaces.Has(pod.Namespace):
		return "the request's namespaceSelector does not match its namespace"
	case !g.selector.Matches(labels.Set(pod.Labels)):
		return "the request's selector does not match it"
	case g.spec.PodScope == v1alpha1.ScopeAll, p.SchedulerName != corev1.DefaultSchedulerName, optedIn(pod), consents(pod):
		return ""
	}
	return "it has not opted in: set its schedulerName, or label it " + v1alpha1.OptInLabel + "=true"
}

// unsteeredProfile keeps the pods of our scheduler's other profiles in place. Nothing would tell
// the evictor that the scheduler which must place them is down.
func (g *Guard) unsteeredProfile(pod *cluster.Pod) string {
	if name := g.profiles.For(pod.Spec.SchedulerName).SchedulerName; name != corev1.DefaultSchedulerName && !g.profiles.Steers(name) {
		return "its profile, " + name + ", does not enable the PlannedMove plugin"
	}
	return ""
}

func optedIn(pod *cluster.Pod) bool { return pod.Labels[v1alpha1.OptInLabel] == "true" }

func consents(pod *cluster.Pod) bool {
	value, ok := pod.Annotations[v1alpha1.EvictableAnnotation]
	return ok && isTrue(value)
}

func isTrue(value string) bool {
	parsed, err := strconv.ParseBool(value)
	return err == nil && parsed
}
