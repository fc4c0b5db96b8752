package board

import (
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
)

// A Pending pod is at Nowhere until Move gives it a place. Room that is held for it is taken all the
// same, as that of a nominated pod is.

func (b *Board) queue(s Setup) {
	for _, held := range room.Held(s.Snapshot) {
		b.Hold(held.Pod, b.IndexOf(held.Node))
	}
	for _, pod := range s.Snapshot.Pending {
		if _, unschedulable := room.UnschedulableSince(pod); s.Pending && unschedulable {
			b.arrive(pod)
		}
	}
}

// Hold keeps room on a node for a Pending pod, unless it has some. It cannot be rewound.
func (b *Board) Hold(pod *cluster.Pod, node int) {
	if b.HeldFor(pod) == Nowhere {
		b.held[pod], b.promised[pod.Namespace] = node, true
		b.occupy(pod, node, 1)
	}
}

// HeldFor returns the node on which room is held for a pod, or Nowhere.
func (b *Board) HeldFor(pod *cluster.Pod) int {
	if node, ok := b.held[pod]; ok {
		return node
	}
	return Nowhere
}

// Release frees the room that is held for a pod, if any, so that the pod itself can be tried there.
func (b *Board) Release(pod *cluster.Pod) {
	if node := b.HeldFor(pod); node != Nowhere {
		b.occupy(pod, node, -1)
		b.OnRewind(func() { b.occupy(pod, node, 1) })
	}
}

func (b *Board) occupy(pod *cluster.Pod, node int, sign int64) {
	b.take(node, b.Asks(pod), sign)
	if sign < 0 {
		node = Nowhere
	}
	b.Sim.Move(pod, node)
}

// Vacate frees the room of the pods that are terminating or being moved, as time will.
func (b *Board) Vacate() {
	for _, pod := range b.leaving {
		home, row := b.Home(pod), b.row(pod)
		b.take(home, row, -1)
		restore := b.Sim.Remove(pod)
		b.OnRewind(func() {
			restore()
			b.take(home, row, 1)
		})
	}
}
