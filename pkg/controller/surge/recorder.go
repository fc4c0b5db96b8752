package surge

import (
	"context"
	"maps"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
)

// writers is how many moves one replica queues at once. A pool that is drained whole asks for thousands.
const writers = 16

// recorder queues moves in the background, so that no answer waits for a write. Until a pod's own move says
// when its eviction was first asked for, the recorder remembers that, so that the deadline does not slide.
type recorder struct {
	mu      sync.Mutex
	calls   map[types.UID]*calls
	slots   chan struct{}
	sweptAt time.Time
}

// calls are those for one pod, each within memory of the one before.
type calls struct {
	first, last time.Time
	writing     bool
	// failedAt is when the pod's move could last not be written.
	failedAt time.Time
}

// firstAsked notes a call, and returns when the first one came.
func (r *recorder) firstAsked(pod types.UID, now time.Time) metav1.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return metav1.NewTime(r.note(pod, now).first)
}

func (r *recorder) note(pod types.UID, now time.Time) *calls {
	if r.calls == nil {
		r.calls, r.slots = map[types.UID]*calls{}, make(chan struct{}, writers)
	}
	over := func(_ types.UID, c *calls) bool { return now.Sub(c.last) >= memory }
	if now.Sub(r.sweptAt) >= memory { // A sweep for each call would take time with the square of a drained pool.
		maps.DeleteFunc(r.calls, over)
		r.sweptAt = now
	}
	if r.calls[pod] == nil || over(pod, r.calls[pod]) {
		r.calls[pod] = &calls{first: now}
	}
	r.calls[pod].last = now
	return r.calls[pod]
}

// forget leaves it to a pod's move to say when the first call came.
func (r *recorder) forget(pod types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.calls, pod)
}

// record starts to queue a pod's move, unless that is under way. It reports false if it has just failed.
func (r *recorder) record(ctx context.Context, moves *move.Reconciler, request *v1alpha1.RebalanceRequest, pod *cluster.Pod,
	asked v1alpha1.AskedEviction) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := moves.Clock.Now()
	c := r.note(pod.UID, now)
	if now.Sub(c.failedAt) < memory {
		return false
	}
	if !c.writing {
		c.writing = true
		go r.write(context.WithoutCancel(ctx), c, moves, request, pod, asked)
	}
	return true
}

func (r *recorder) write(ctx context.Context, c *calls, moves *move.Reconciler, request *v1alpha1.RebalanceRequest, pod *cluster.Pod,
	asked v1alpha1.AskedEviction) {
	r.slots <- struct{}{}
	ctx, cancel := context.WithTimeout(ctx, recordingTime)
	defer cancel()
	// If the move exists, another replica has been asked too.
	err := client.IgnoreAlreadyExists(moves.Enqueue(ctx, request, pod, asked))
	<-r.slots

	r.mu.Lock()
	defer r.mu.Unlock()
	c.writing = false
	if err != nil {
		log.FromContext(ctx).Error(err, "Letting an eviction through, since its move could not be queued")
		c.failedAt = moves.Clock.Now()
	}
}
