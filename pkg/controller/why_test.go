package controller_test

import (
	"testing"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

func TestAMoveRecordsItsGoalAndTheFigureThatJustifiedIt(t *testing.T) {
	const named = `plan: {noGoal: true, moves: [{namespace: default, pod: web-0, from: a, to: b}]}`
	for spec, want := range map[string]string{
		`{}`:                        "PodCounts: 4 pods on the node, and 0 on the target",
		`{load: {high: {cpu: 8}}}`:  "Load: node at cpu 10%, over the line of 8%",
		`{load: {high: {pods: 3}}}`: "Load: node at pods 3.6%, over the line of 3%",
		`{drain: {from: {matchLabels: {name: a}}}}`:               "Drain: node being emptied, at cpu 10% and memory 1.6%",
		`{repair: {rules: [Duplicates]}}`:                         "Repair: broke Duplicates",
		`{share: {nodes: {matchLabels: {name: a}}, percent: 75}}`: "Share: 4 of 4 pods on name=a, which is not its share",
		`{recycle: {olderThanSeconds: 60}}`:                       "Recycle: 518d old",
		`{` + named + `}`:                                         "None: asked for by name",
	} {
		w := newWorld(t, lopsided(4))
		w.apply(spec)
		w.pass(10 * time.Second)
		status := w.store.Snapshot().Moves[0].Status
		w.want(spec, string(status.Goal)+": "+status.Why, want)
	}
}

func TestAMoveRecordsHowLongItsReplacementTookToBeReady(t *testing.T) {
	w := newWorld(t, lopsided(4))
	slow := w.stick(0)
	name := w.moveByHand("web-0")
	w.pass(42 * time.Second)
	w.makeReady((*slow)[0])
	took, ready := w.move(name).TimeToReady()
	w.want("time to Ready", []any{took, ready}, []any{42 * time.Second, true})
}

func TestARequestWithAPlanDrainsItsNodeAndNoOther(t *testing.T) {
	w := newWorld(t, costly("a", "b"))
	w.apply(`{drain: {from: {matchLabels: {kind: on-demand}}}, plan: {moves: [
		{namespace: default, pod: on-b-0, from: b, to: spot}, {namespace: default, pod: on-b-1, from: b, to: spot},
		{namespace: default, pod: gone, from: x, to: spot}]}}`)
	w.pass(2 * time.Minute)
	w.wantEvictionsAt(10, 40)
	w.wantNode("a", "")
	w.wantNode("b", emptied)
	status := w.status()
	w.want("the phase, and why a move was skipped", []any{status.Phase, len(status.Skipped), status.Skipped[0].Reason},
		[]any{v1alpha1.RequestCompleted, 1, v1alpha1.ReasonPodGone})
}
