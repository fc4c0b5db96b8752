package cluster

import (
	"math/rand"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
			object, err := kind.typed(&runtime.Unknown{Raw: message})
			if err != nil {
				t.Fatal(err)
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

func TestAPageIsTheSameInEitherEncoding(t *testing.T) {
	sent := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "next"}, Items: make([]corev1.Pod, 2)}
	sent.Items[0].Name, sent.Items[1].Name = "a", "b"
	kind := podKind()
	for _, encoding := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
		codec, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), encoding)
		body, err := runtime.Encode(codec.Serializer, sent)
		if err != nil {
			t.Fatal(err)
		}
		read := &page{kind: kind, skips: skipsOf(reflect.TypeFor[corev1.Pod]())}
		if err := runtime.DecodeInto(codec.Serializer, body, read); err != nil {
			t.Fatal(err)
		}
		got := &corev1.PodList{ListMeta: read.ListMeta}
		for _, item := range read.Items {
			pod, err := kind.typed(item.Object)
			if err != nil {
				t.Fatal(err)
			}
			got.Items = append(got.Items, *pod.(*corev1.Pod))
		}
		if diff := cmp.Diff(sent, got); diff != "" {
			t.Errorf("%s (-sent +read):\n%s", encoding, diff)
		}
	}
}

func podKind() Kind {
	return Kinds()[slices.IndexFunc(Kinds(), func(k Kind) bool { return k.Kind == "Pod" })]
}

func TestAListThatIsCutShortIsRefused(t *testing.T) {
	message, err := (&corev1.PodList{Items: []corev1.Pod{{Spec: fixture.Template("web").Spec}}}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	if read := (&page{}); read.Unmarshal(message[:len(message)-3]) == nil {
		t.Errorf("it was read as %v", read.List)
	}
}

func TestARelistDecodesItsPodsOrFails(t *testing.T) {
	message, err := (&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	pods := &sink{store: NewStore(), kind: podKind()}
	if err := pods.Replace([]any{&runtime.Unknown{Raw: message}}, "1"); err != nil {
		t.Fatal(err)
	}
	err = pods.Replace([]any{&runtime.Unknown{Raw: message[:len(message)-3]}}, "2")
	if got := pods.store.Snapshot().Pending; err == nil || len(got) != 1 || got[0].Name != "web" {
		t.Errorf("error %v, and pods %v", err, got)
	}
}
