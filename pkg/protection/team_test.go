package protection

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// The tests' time is noon in UTC, on Wednesday 3 June 2026.
const (
	optOut, windows, frozen = v1alpha1.OptInLabel, v1alpha1.WindowsAnnotation, v1alpha1.FrozenUntilAnnotation
	optedOut, outside       = v1alpha1.ReasonOptedOut, v1alpha1.ReasonOutsideWindow
)

// places add each kind of object that can carry marks to a scene.
var places = map[string]func(*scene) *metav1.ObjectMeta{
	"Namespace default": func(s *scene) *metav1.ObjectMeta { return &s.OwnNamespace().ObjectMeta },
	"Deployment web":    func(s *scene) *metav1.ObjectMeta { return &s.DeploymentOf(s.set).ObjectMeta },
	"ReplicaSet web":    func(s *scene) *metav1.ObjectMeta { return &s.set.ObjectMeta },
	"StatefulSet db": func(s *scene) *metav1.ObjectMeta {
		set, pods := s.StatefulSet("db", []string{"a", "a"})
		s.pod = pods[0]
		return &set.ObjectMeta
	},
}

func marked(place, key, value string) change {
	return func(s *scene) { metav1.SetMetaDataAnnotation(places[place](s), key, value) }
}

func TestATeamsMarkKeepsItsPodsWhereverItIsSet(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       v1alpha1.Reason
		says       string
	}{
		{optOut, "false", optedOut, "opts its pods out"},
		{optOut, "no", optedOut, `any value but "true"`},
		{optOut, "", optedOut, `any value but "true"`},
		{optOut, "true", "", ""},
		{windows, "Wed 11:00-12:01", "", ""},
		{windows, "Wed 11:00-12:00", outside, "is closed now"},
		{windows, "always", outside, "cannot be read"},
		{windows, "", outside, "cannot be read"},
		{frozen, "2026-06-03T12:00:01Z", outside, "has not passed"},
		{frozen, "2026-06-03T12:00:00Z", "", ""},
		{frozen, "2026-06-03T13:00:00+02:00", "", ""},
		{frozen, " 2026-06-03t11:00:00.5z\n", "", ""},
		{frozen, "2020-01-01", outside, "cannot be read"},
	} {
		for place, add := range places {
			for verb, set := range map[string]func(*metav1.ObjectMeta, string, string){
				"labelled": metav1.SetMetaDataLabel, "annotated": metav1.SetMetaDataAnnotation,
			} {
				check := func(g *Guard, pod *cluster.Pod) *Refusal {
					got := g.Check(pod)
					if got != nil && (!strings.Contains(got.Message, place+" is "+verb+" "+c.key) || !strings.Contains(got.Message, c.says)) {
						t.Errorf("%s=%q on %s: the message is %s", c.key, c.value, place, got.Message)
					}
					return got
				}
				wantAnswer(t, check, c.want, consent, label, func(s *scene) { set(add(s), c.key, c.value) })
			}
		}
	}
}

func TestNoMarkLiftsAnotherOrOptsAPodIn(t *testing.T) {
	wantReason(t, outside, marked("Deployment web", windows, "00:00-24:00"), marked("Namespace default", windows, "01:00-02:00"))
	wantReason(t, outside, marked("Deployment web", windows, "01:00-02:00"), marked("Namespace default", windows, "00:00-24:00"))
	wantReason(t, optedOut, marked("Deployment web", optOut, "true"), marked("Namespace default", optOut, "false"))
	wantReason(t, v1alpha1.ReasonOutOfScope, scheduledBy("default-scheduler"), marked("Deployment web", optOut, "true"))
	wantReason(t, v1alpha1.ReasonSingleReplica, alone, marked("Namespace default", optOut, "true"))
}

func TestOnlyAnOptOutStopsAnEvacuationOrASurge(t *testing.T) {
	surge := func(s *scene) { s.leeway = Leeway{Urgent: true, Decided: true} }
	evacuation := func(s *scene) {
		s.leeway = Leeway{Urgent: true}
		s.spec.Drain = &v1alpha1.DrainGoal{Evacuate: &v1alpha1.Evacuation{Taints: []v1alpha1.Key{corev1.TaintNodeUnschedulable}}}
		s.node.Spec.Unschedulable = true
	}
	for _, urgent := range []change{evacuation, surge} {
		wantReason(t, "", urgent, marked("Deployment web", windows, "unreadable"), marked("Namespace default", frozen, "2030-01-01T00:00:00Z"))
		wantReason(t, optedOut, urgent, marked("Deployment web", optOut, "false"))
		wantReason(t, optedOut, urgent, marked("Namespace default", optOut, "false"))
	}
}

func TestTheCopyOnAReplicaSetCountsOnlyWithoutItsDeployment(t *testing.T) {
	deployed := func(s *scene) { s.DeploymentOf(s.set) }
	unseen := func(s *scene) { s.Objects = s.Objects[:len(s.Objects)-1] }
	wantReason(t, "", marked("ReplicaSet web", optOut, "false"), deployed)
	wantReason(t, optedOut, marked("ReplicaSet web", optOut, "false"), deployed, unseen)
}

func TestADeploymentIsFoundWithoutItsReplicaSet(t *testing.T) {
	wantReason(t, optedOut, marked("Deployment web", optOut, "false"), func(s *scene) {
		s.Objects = slices.DeleteFunc(s.Objects, func(o runtime.Object) bool { return o == s.set })
		s.pod.OwnerReferences[0].Name, s.pod.Labels["pod-template-hash"] = "web-abc", "abc"
	})
}
