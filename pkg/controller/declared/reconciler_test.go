package declared

import (
	"context"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
)

// installation has at most one request, which is named r.
type installation struct {
	t     *testing.T
	api   client.Client
	r     *Reconciler
	woken bool
}

var key = types.NamespacedName{Name: "r"}

func install(t *testing.T, spec string) *installation {
	kinds := runtime.NewScheme()
	i := &installation{t: t}
	i.must(v1alpha1.AddToScheme(kinds))
	i.api = fake.NewClientBuilder().WithScheme(kinds).WithGlobalResourceVersionCounter().Build()
	i.upgrade(spec)
	return i
}

func (i *installation) must(err error) {
	i.t.Helper()
	if err != nil {
		i.t.Fatal(err)
	}
}

// standBy starts a new evictor, whose file has this spec.
func (i *installation) standBy(spec string) {
	requests, err := load(i.t, "r: "+spec)
	i.must(err)
	store := cluster.NewStore()
	stored := i.stored()
	if stored != nil {
		store.Put(stored)
	}
	i.r = NewReconciler(controller.Env{Client: i.api, Store: store, Events: &events.FakeRecorder{}}, requests)
}

func (i *installation) lead() {
	i.r.Watch(func(types.NamespacedName) { i.woken = true })
	i.settle()
}

func (i *installation) upgrade(spec string) {
	i.standBy(spec)
	i.lead()
}

func (i *installation) stored() *v1alpha1.RebalanceRequest {
	request := &v1alpha1.RebalanceRequest{}
	if i.api.Get(context.Background(), key, request) != nil {
		return nil
	}
	return request
}

// settle passes changes on to the Store, and reconciles for as long as they wake the request.
func (i *installation) settle() {
	for range 10 {
		stored, cached := i.stored(), i.r.Store.Snapshot().Request(key.Name)
		if stored != nil {
			i.r.Store.Put(stored)
		} else if cached != nil {
			i.r.Store.Delete(cached)
		}
		if !i.woken {
			return
		}
		i.woken = false
		_, err := i.r.Reconcile(i.t.Context(), key)
		i.must(err)
	}
	i.t.Fatal("the request is reconciled without end")
}

func (i *installation) edit(change func(*v1alpha1.RebalanceRequest)) {
	request := i.stored()
	change(request)
	request.Generation++
	i.must(i.api.Update(i.t.Context(), request))
	i.settle()
}

func (i *installation) delete() {
	i.must(i.api.Delete(i.t.Context(), i.stored()))
	i.settle()
}

func (i *installation) want(want string) {
	i.t.Helper()
	got, request := "absent", i.stored()
	if request != nil {
		got = fmt.Sprintf("%s by %d", request.Spec.Goal(), *request.Spec.BatchSize)
		if request.Spec.Suspend {
			got += ", suspended"
		}
	}
	if got != want {
		i.t.Fatalf("the request is %q, want %q", got, want)
	}
}

func suspend(r *v1alpha1.RebalanceRequest) { r.Spec.Suspend = true }
func resume(r *v1alpha1.RebalanceRequest)  { r.Spec.Suspend = false }
func finish(r *v1alpha1.RebalanceRequest)  { r.Status.Phase = v1alpha1.RequestCompleted }

func withdraw(r *v1alpha1.RebalanceRequest) {
	metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1alpha1.WithdrawnAnnotation, "true")
}

func TestAnEditOrADeletionIsUndone(t *testing.T) {
	i := install(t, "{repair: {}}")
	i.edit(func(r *v1alpha1.RebalanceRequest) { r.Spec.SetGoal(v1alpha1.GoalLoad) })
	i.want("Repair by 5")
	i.edit(func(r *v1alpha1.RebalanceRequest) { r.Annotations, r.Spec.BatchSize = nil, new(int32(9)) })
	i.want("Repair by 5")
	i.delete()
	i.want("Repair by 5")
	i.upgrade("null")
	i.want("absent")
}

func TestAPersonsSuspendSurvives(t *testing.T) {
	i := install(t, "{repair: {}}")
	i.edit(func(r *v1alpha1.RebalanceRequest) { r.Spec.Suspend, r.Spec.BatchSize = true, new(int32(9)) })
	i.want("Repair by 5, suspended")
	i.delete()
	i.want("Repair by 5, suspended")
	i.upgrade("{repair: {}, batchSize: 2, suspend: false}")
	i.want("Repair by 2, suspended")
	i.edit(resume)
	i.want("Repair by 2")
}

func TestTheValuesSuspendAndResumeWhenTheyChange(t *testing.T) {
	i := install(t, "{repair: {}}")
	i.upgrade("{repair: {}, suspend: true}")
	i.want("Repair by 5, suspended")
	i.edit(resume)
	i.upgrade("{repair: {}, suspend: true}")
	i.want("Repair by 5")
	i.edit(suspend)
	i.upgrade("{repair: {}}")
	i.want("Repair by 5")
}

func TestAFinishedRequestRunsAgainOnlyWhenAsked(t *testing.T) {
	i := install(t, "{repair: {}}")
	i.edit(finish)
	i.delete()
	i.delete()
	i.upgrade("{repair: {}}")
	i.want("Repair by 5, suspended")
	i.upgrade("{repair: {}, batchSize: 2}")
	i.want("Repair by 2")

	i.edit(finish)
	i.delete()
	i.edit(resume)
	i.want("Repair by 2")
	i.edit(suspend)
	i.upgrade("{repair: {}, batchSize: 3}")
	i.want("Repair by 3, suspended")
}

func TestAnUninstallIsNotFoughtEvenByAStandby(t *testing.T) {
	i := install(t, "{repair: {}}")
	i.edit(withdraw)
	i.delete()
	i.want("absent")

	i.upgrade("{repair: {}}")
	i.want("Repair by 5")
	i.standBy("{repair: {}}")
	i.edit(withdraw)
	i.delete()
	i.lead()
	i.want("absent")
}

func TestAnothersRequestIsLeftAloneAndNotReplacedInAnUninstall(t *testing.T) {
	i := install(t, "null")
	theirs := &v1alpha1.RebalanceRequest{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}
	theirs.Spec.BatchSize = new(int32(9))
	i.must(i.api.Create(t.Context(), theirs))
	i.upgrade("{repair: {}}")
	i.want("PodCounts by 9")
	i.edit(withdraw)
	i.delete()
	i.want("absent")
}

func TestPuttingBackStartsNoSecondRunOfAOneShotRequest(t *testing.T) {
	begin := func(r *v1alpha1.RebalanceRequest) { r.Status.Phase, r.Status.RunCount = v1alpha1.RequestRunning, 1 }
	enlarge := func(r *v1alpha1.RebalanceRequest) { r.Spec.BatchSize = new(int32(9)) }
	for spec, want := range map[string]string{
		"{repair: {}}": "Repair by 5, suspended", "{repair: {}, intervalSeconds: 60}": "Repair by 5",
	} {
		i := install(t, spec)
		i.edit(begin)
		i.want("Repair by 5")
		i.delete()
		i.want(want)

		i = install(t, spec)
		i.edit(begin)
		i.edit(enlarge)
		i.want(want)
		i.edit(resume)
		i.want("Repair by 5")
	}
}

func TestTheNameOfThePauseIsNeverDeclared(t *testing.T) {
	i := install(t, "null")
	requests, err := load(t, v1alpha1.PauseName+": {suspend: true}")
	i.must(err)
	pause := types.NamespacedName{Name: v1alpha1.PauseName}
	_, err = NewReconciler(i.r.Env, requests).Reconcile(t.Context(), pause)
	i.must(err)
	if i.api.Get(t.Context(), pause, &v1alpha1.RebalanceRequest{}) == nil {
		t.Error("a request has the name that the pause needs")
	}
}
