package controller_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const hourlyEvacuation = `{intervalSeconds: 3600, drain: {evacuate: {}}}`

// interrupt announces a node's end. No controller runs until time passes.
func (w *world) interrupt(name string) {
	node := w.store.Snapshot().Node(name).DeepCopy()
	fixture.Taint("aws-node-termination-handler/spot-itn", corev1.TaintEffectNoSchedule)(node)
	w.must(w.api.Update(w.t.Context(), node))
}

func TestAnInterruptionIsNotForgotten(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"when the status cannot be saved at first": func(w *world) {
			w.refuse = func(obj client.Object) error {
				if _, ok := obj.(*v1alpha1.RebalanceRequest); !ok {
					return nil
				}
				w.refuse = nil
				return apierrors.NewConflict(schema.GroupResource{}, obj.GetName(), nil)
			}
			w.interrupt("a")
		},
		"in a restart": func(w *world) {
			w.interrupt("a")
			w.restart()
		},
		"when it comes while a check plans on the state before it": func(w *world) {
			w.requests.Hurry("r")
			w.onClock = func() {
				w.onClock = nil
				w.interrupt("a")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, costly("a"))
			w.apply(hourlyEvacuation)
			lose(w)
			w.pass(0)
			w.wantEvictionsAt(0, 0)
		})
	}
}
