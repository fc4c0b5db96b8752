package cluster

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func storeOf(c *fixture.Cluster) *Store {
	store := NewStore()
	for _, obj := range c.Objects {
		store.Put(obj)
	}
	return store
}

func cpuOn(s *Snapshot, node string) int64 { return load.Used(s.Node(node).Info, corev1.ResourceCPU) }

func TestASnapshotDoesNotSeeLaterChanges(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a")
	c.Node("b")
	set, pods := c.ReplicaSet("web", []string{"a", "a", "b"})
	store := storeOf(c)
	before := store.Snapshot()
	store.Delete(pods[0])
	after := store.Snapshot()
	if cpuOn(before, "a") != 800 || cpuOn(after, "a") != 400 || before.Workload(set.UID).Ready != 3 || after.Workload(set.UID).Ready != 2 {
		t.Errorf("a has %dm before and %dm after", cpuOn(before, "a"), cpuOn(after, "a"))
	}
	if before.Node("b") != after.Node("b") {
		t.Error("a node that did not change was rebuilt")
	}
}

func TestTheNewerVersionWinsInEitherOrder(t *testing.T) {
	c := &fixture.Cluster{}
	older, newer := c.Node("a"), c.Node("a", fixture.Cordoned)
	older.ResourceVersion, newer.ResourceVersion = "9", "10"
	for _, order := range [][]*corev1.Node{{older, newer}, {newer, older}} {
		store := NewStore()
		store.Put(order[0])
		store.Put(order[1])
		if !store.Snapshot().Node("a").Spec.Unschedulable {
			t.Errorf("version 9 won when %s came first", order[0].ResourceVersion)
		}
		store.Delete(older)
		if store.Refresh(newer); store.Snapshot().Node("a") != nil {
			t.Error("a refresh brought a deleted node back")
		}
	}
}

func TestSiblingsThatDifferKeepTheirOwnSize(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a")
	_, pods := c.ReplicaSet("web", fixture.Times(5, "a"))
	two := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
	pods[1].Spec.Containers[0].Resources.Requests = two
	pods[2].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", Resources: &corev1.ResourceRequirements{Requests: two}}}
	pods[3].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", Resources: pods[3].Spec.Containers[0].Resources.DeepCopy(), AllocatedResources: two}}
	if got := cpuOn(storeOf(c).Snapshot(), "a"); got != 400+2000+2000+2000+400 {
		t.Errorf("the node has %dm", got)
	}
}

func TestWorkloadsOfEqualCPUAndMemoryKeepTheirOtherRequests(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a")
	c.ReplicaSet("chat", []string{"a", "a"}, fixture.GPUs(1))
	c.ReplicaSet("train", []string{"a", "a"}, fixture.GPUs(4))
	if got := storeOf(c).Snapshot().Node("a").Info.Requested.ScalarResources[fixture.GPU]; got != 10 {
		t.Errorf("the node has %d GPUs taken", got)
	}
}

func TestNothingSecretIsKept(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a").Annotations = map[string]string{"note": "hunter2"}
	c.ReplicaSet("web", []string{"a"}, fixture.Annotation("token", "hunter2"), func(t *corev1.PodTemplateSpec) {
		container := &t.Spec.Containers[0]
		container.Env, container.Command, container.Args = []corev1.EnvVar{{Name: "KEY", Value: "hunter2"}}, []string{"hunter2"}, []string{"hunter2"}
	}, fixture.Volume("v", corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "d", VolumeAttributes: map[string]string{"key": "hunter2"}}}))
	kept := 0
	for obj := range storeOf(c).Snapshot().Objects() {
		if text, err := json.Marshal(obj); err != nil || strings.Contains(string(text), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
		kept++
	}
	if kept != len(c.Objects) {
		t.Errorf("%d of %d objects were kept", kept, len(c.Objects))
	}
}

func TestARelistDropsWhatIsGoneAndSkipsWhatIsMalformed(t *testing.T) {
	kinds := Kinds()
	store := NewStore()
	moves := &sink{store: store, kind: kinds[len(kinds)-1]}
	move := func(name, version string, spec any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": name, "uid": name, "resourceVersion": version}, "spec": spec}}
	}
	for _, earlier := range []*unstructured.Unstructured{move("gone", "1", nil), move("written-since", "9", nil)} {
		if err := moves.Add(earlier); err != nil {
			t.Fatal(err)
		}
	}
	if err := moves.Replace([]any{move("malformed", "2", "text"), move("listed", "3", nil)}, "5"); err != nil {
		t.Fatal(err)
	}
	if got := store.Snapshot().Moves; len(got) != 2 || got[0].Name != "listed" || got[1].Name != "written-since" {
		t.Errorf("moves: %v", got)
	}
}
