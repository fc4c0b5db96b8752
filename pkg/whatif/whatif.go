// Package whatif answers what a lost zone, a smaller pool, a new workload or more nodes would do to a
// cluster. It edits a snapshot as the question says, and has package outage play out the rest.
//
// What is planned happens first: copies of a node join, nodes are removed, and manifests are applied.
// Each loss then strikes the cluster that results.
package whatif

import (
	"context"
	"fmt"
	"strings"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// The most nodes and pods that one question may add.
const (
	MaxNodes = 5000
	MaxPods  = 20_000
)

// Question is all that an answer depends on.
type Question struct {
	Snapshot *cluster.Snapshot
	Profiles profile.Profiles
	// PriorityClasses are the cluster's, as far as they are known.
	PriorityClasses []*schedulingv1.PriorityClass

	// Losses has one entry for each scenario. Without any, there is one scenario in which nothing fails.
	Losses []Loss
	// Remove names the nodes that are deleted.
	Remove []string
	// Add, if not nil, is applied.
	Add *Manifests
	// Like names a node of which Copies join. If Copies is nil, each scenario gets as many as it needs.
	Like   string
	Copies *int
	// Advise has edits tried that may cure what is short.
	Advise bool
}

// Loss is nodes that fail together.
type Loss struct {
	Name  string
	Nodes []string
}

// EachDomain returns one loss for each value of a node label.
func EachDomain(snapshot *cluster.Snapshot, key string) (losses []Loss) {
	for _, domain := range outage.Domains(snapshot, key) {
		loss := Loss{Name: domain.Name}
		for _, node := range domain.Nodes {
			loss.Nodes = append(loss.Nodes, snapshot.Nodes[node].Name)
		}
		losses = append(losses, loss)
	}
	return losses
}

// Answer has a Scenario for each loss, in the question's order.
type Answer struct {
	Scenarios []*Scenario `json:"scenarios"`
	// Warnings name what the answer could not take into account.
	Warnings []string `json:"warnings"`
}

// forecast is one question being answered.
type forecast struct {
	Question
	ctx     context.Context
	classes priorityClasses
	// worlds has those that differ only in the number of copies of Like, which scenarios can share.
	worlds map[int]*world
	// work is what has been spent so far, in pods placed or the like.
	work int
}

// Ask answers a question. The same question gets the same answer.
func Ask(ctx context.Context, q Question) (*Answer, error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	if q.Like != "" && q.Snapshot.Node(q.Like) == nil {
		return nil, fmt.Errorf("no node is named %q", q.Like)
	}
	if len(q.Losses) == 0 {
		q.Losses = []Loss{{}}
	}
	f := &forecast{Question: q, ctx: ctx, classes: newPriorityClasses(q), worlds: map[int]*world{}}
	answer := &Answer{Warnings: f.warnings()}
	for _, loss := range q.Losses {
		scenario, err := f.scenario(loss)
		if err != nil {
			return nil, err
		}
		answer.Scenarios = append(answer.Scenarios, scenario)
	}
	if q.Advise {
		return answer, f.adviseAll(answer.Scenarios)
	}
	return answer, nil
}

func (f *forecast) scenario(loss Loss) (*Scenario, error) {
	play := func(copies int) (*ending, error) {
		w, err := f.worldWith(copies)
		if err != nil {
			return nil, err
		}
		return f.play(w, loss)
	}
	search := f.Like != "" && f.Copies == nil
	var end *ending
	var err error
	if search {
		end, err = fewestCopies(play)
	} else {
		end, err = play(ptr.Deref(f.Copies, 0))
	}
	if err != nil {
		return nil, err
	}
	s := newScenario(loss, end)
	if search && len(s.Workloads) == 0 {
		s.NodesNeeded = &s.NodesAdded
	}
	return s, nil
}

// warnings names the pods that the simulator cannot place as their cluster would.
func (f *forecast) warnings() []string {
	warnings := []string{}
	schedulers, claims, devices := sets.New[string](), false, false
	for _, pod := range f.Snapshot.AllPods() {
		if f.Profiles.For(pod.Spec.SchedulerName) == nil {
			schedulers.Insert(pod.Spec.SchedulerName)
		}
		claims = claims || pod.HasClaim()
		devices = devices || len(pod.Spec.ResourceClaims) > 0
	}
	if !f.Snapshot.Covers("Pod") {
		warnings = append(warnings, "the input has no Pods, so every node looks empty")
	}
	if len(schedulers) > 0 {
		names := strings.Join(sets.List(schedulers), ", ")
		warnings = append(warnings, "the pods of "+names+" are placed as the default scheduler would place them")
	}
	hasStorage := f.Snapshot.Covers("PersistentVolumeClaim") && f.Snapshot.Covers("PersistentVolume")
	if claims && !hasStorage {
		warnings = append(warnings, "the input lacks PersistentVolumeClaims or PersistentVolumes, so no pod with a claim is placed again")
	}
	if devices {
		warnings = append(warnings, "device claims are not modelled, so no pod with one is placed again")
	}
	if f.Add != nil {
		warnings = append(warnings, f.Add.warnings...)
	}
	return warnings
}
