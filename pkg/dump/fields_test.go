package dump

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/randfill"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// A field that planning starts to read must join readFields, or a malformed one would be dropped unseen.
func TestEveryFieldThatIsKeptOfPodsNodesAndControllersCountsAsRead(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(s *string, _ randfill.Continue) { *s = "x" },
		func(b *bool, _ randfill.Continue) { *b = true },
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(p *corev1.PodPhase, _ randfill.Continue) { *p = corev1.PodRunning },
		func(c *corev1.PodConditionType, _ randfill.Continue) { *c = corev1.PodReady },
		func(c *corev1.NodeConditionType, _ randfill.Continue) { *c = corev1.NodeReady },
	)
	store := cluster.NewStore()
	trimmed := sets.New("Pod", "Node", "ReplicaSet", "StatefulSet", "ReplicationController", "Deployment")
	want := 0
	for _, k := range cluster.Kinds() {
		if _, listed := readFields[k.Kind]; !listed {
			t.Errorf("readFields lacks the kind %s", k.Kind)
		}
		if o := k.New(); trimmed.Has(k.Kind) {
			filler.Fill(o)
			store.Put(o)
			want++
		}
	}
	for o := range store.Snapshot().Objects() {
		want--
		for _, path := range pathsOf(t, o) {
			if kind := reflect.TypeOf(o).Elem().Name(); !readFields[kind].reads(path) {
				t.Errorf("readFields lacks %s of a %s", path, kind)
			}
		}
	}
	if want != 0 {
		t.Errorf("%d objects were not kept, and so not checked", want)
	}
}

// pathsOf lists the values that are not zero.
func pathsOf(t *testing.T, o runtime.Object) (paths []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
		case []any:
			for _, element := range value {
				walk(path, element)
			}
		default:
			if value != nil && !reflect.ValueOf(value).IsZero() {
				paths = append(paths, strings.TrimPrefix(path, "."))
			}
		}
	}
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		t.Fatal(err)
	}
	walk("", tree)
	return paths
}
