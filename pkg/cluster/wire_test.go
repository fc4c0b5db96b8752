package cluster

import (
	"math/rand"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestSkippingOnTheWireLosesNothingThatIsKept(t *testing.T) {
	fill := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs).NilChance(0.1).NumElements(1, 2)
	for _, kind := range Kinds() {
		if kind.GroupVersion() == v1alpha1.GroupVersion {
			continue
		}
		skips, whole, short := skipsOf(reflect.TypeOf(kind.New())), 0, 0
		decode := func(message []byte) runtime.Object {
			object := kind.New().(wireList)
			if err := object.Unmarshal(message); err != nil {
				t.Fatalf("%s: %v", kind.Kind, err)
			}
			return trim(object)
		}
		for range 20 {
			object := kind.New()
			fill.Fill(object)
			message, err := object.(interface{ Marshal() ([]byte, error) }).Marshal()
			if err != nil {
				t.Fatal(err)
			}
			want := decode(message)
			whole, message = whole+len(message), skips.from(message)
			short += len(message)
			if got := decode(message); !equality.Semantic.DeepEqual(want, got) {
				t.Fatalf("%s (-whole +skipped):\n%s", kind.Kind, cmp.Diff(want, got))
			}
		}
		if kind.Kind == "Pod" && short > whole*4/5 {
			t.Errorf("pods went from %d bytes to %d", whole, short)
		}
	}
}

func TestEachUnreadFieldExists(t *testing.T) {
	for owner, names := range unread {
		for _, name := range names {
			if _, ok := owner.FieldByName(name); !ok {
				t.Errorf("%s has no field %s", owner, name)
			}
		}
	}
}

func TestAListThatIsCutShortIsRefused(t *testing.T) {
	list := &corev1.PodList{Items: []corev1.Pod{{Spec: fixture.Template("web").Spec}}}
	message, err := list.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	lean := &leanList{&corev1.PodList{}, skipsOf(reflect.TypeOf(list))}
	if err := lean.Unmarshal(message[:len(message)-3]); err == nil {
		t.Errorf("it was read as %v", lean.wireList)
	}
}
