package controller

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/fallback/internal/nodegroup"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// machineSets makes a world's groups behave as Cluster API's do.
type machineSets struct {
	*world
	discarded []string
	// noVacancy lists the groups in which a machine is being deleted beyond the size.
	noVacancy []string
	denied    bool
}

type machineSet struct {
	nodegroup.Group
	*machineSets
	name string
}

func withMachineSets(w *world) *machineSets {
	sets, open := &machineSets{world: w}, w.reconciler.Open
	w.reconciler.Open = func(ctx context.Context, spec v1alpha1.NodeGroup) (nodegroup.Group, error) {
		g, err := open(ctx, spec)
		return machineSet{g, sets, spec.AutoScalingGroup.Name}, err
	}
	return sets
}

func (s machineSet) Discard(_ context.Context, id string) error {
	if s.denied {
		return nodegroup.Refuse(nodegroup.Denied, "forbidden")
	}
	s.discarded = append(s.discarded, id)
	s.reclaim(s.name, id)
	return nil
}

func (s machineSet) Resize(ctx context.Context, from, to int32) error {
	if to > from && slices.Contains(s.noVacancy, s.name) {
		return nodegroup.Refuse(nodegroup.NoVacancy, "a machine is being deleted")
	}
	return s.Group.Resize(ctx, from, to)
}

// loseNode leaves a machine in its group without a node.
func (s *machineSets) loseNode(name string) {
	s.neverJoin = append(s.neverJoin, name)
	s.must(s.client.Delete(s.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

func (s *machineSets) wantDiscarded(machines ...string) {
	s.Helper()
	if !slices.Equal(s.discarded, machines) {
		s.Errorf("discarded %v, want %v", s.discarded, machines)
	}
}

func TestAReclaimedMachineThatNothingDeletesIsDiscarded(t *testing.T) {
	w := withMachineSets(newWorld(t))
	w.threaten("spot-1")
	w.until(replaced)
	w.loseNode("spot-2") // No fallback has to do with this one.
	w.run(10 * time.Minute)
	w.wantDiscarded()

	w.denied = true
	w.loseNode("spot-1")
	w.run(time.Minute)
	w.wantGroup(spot, 4)

	w.denied = false
	w.until(done)
	w.wantDiscarded("spot-1")
	w.wantGroup(spot, 3)
}

func TestAMachineWhoseNodeStaysIsDiscardedOnlyWhenLongDownAndEmpty(t *testing.T) {
	w := withMachineSets(newWorld(t))
	w.threaten("spot-1")
	w.until(replaced)
	node := &corev1.Node{}
	w.must(w.client.Get(w.Context(), client.ObjectKey{Name: "spot-1"}, node))
	node.Status.Conditions[0].Status = corev1.ConditionUnknown
	node.Status.Conditions[0].LastTransitionTime = metav1.NewTime(w.clock.Now())
	w.must(w.client.Status().Update(w.Context(), node))
	w.run(2 * time.Minute)
	w.wantDiscarded()

	pod := new(fixture.Cluster).Bare("left", "spot-1")
	w.must(w.client.Create(w.Context(), pod))
	w.run(10 * time.Minute)
	w.wantDiscarded()

	w.must(w.client.Delete(w.Context(), pod))
	w.until(done)
	w.wantDiscarded("spot-1")
	w.wantGroup(spot, 3)
}

func TestAnAddedMachineThatDiesIsReplaced(t *testing.T) {
	w := withMachineSets(onDemandWorld(t))
	w.loseNode("od-2")
	w.run(2 * time.Minute)
	w.wantDiscarded("od-2")
	if a := w.first().OnDemand; a.State != v1alpha1.AdditionInUse || a.Node != "od-3" {
		t.Errorf("the addition is %+v", a)
	}
}

func TestSpotIsNotWaitedForWhileADeletionFillsItsPlaceButOnDemandIs(t *testing.T) {
	w := withMachineSets(newWorld(t))
	w.noVacancy = []string{spot, onDemand}
	w.threaten("spot-1")
	w.run(time.Minute)
	if f := w.first(); f.Phase != v1alpha1.FallbackGrowingOnDemand || !strings.Contains(f.Message, "being deleted") {
		t.Errorf("the fallback is %s: %s", f.Phase, f.Message)
	}
	w.noVacancy = []string{spot}
	w.until(fellBack)
	w.wantSizes(spot)
	w.wantSizes(onDemand, 2)
}
