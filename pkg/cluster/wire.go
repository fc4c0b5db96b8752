package cluster

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// unread has bulky fields that trim drops anyway. Skipping them on the wire spares decoding them, which
// is most of the cost of reading a cluster.
var unread = map[reflect.Type][]string{
	reflect.TypeFor[metav1.ObjectMeta](): {"ManagedFields", "GenerateName"},
	reflect.TypeFor[corev1.PodSpec]():    {"SecurityContext", "ImagePullSecrets", "EphemeralContainers", "DNSConfig"},
	reflect.TypeFor[corev1.Container](): {
		"Command", "Args", "Env", "EnvFrom", "LivenessProbe", "ReadinessProbe", "StartupProbe", "Lifecycle",
		"SecurityContext", "TerminationMessagePath", "TerminationMessagePolicy", "ImagePullPolicy",
	},
	reflect.TypeFor[corev1.ProjectedVolumeSource](): {"Sources"},
	reflect.TypeFor[corev1.PodStatus]():             {"HostIP", "HostIPs", "PodIP", "PodIPs"},
	reflect.TypeFor[corev1.ContainerStatus](): {
		"State", "LastTerminationState", "Image", "ImageID", "ContainerID", "VolumeMounts", "User",
	},
	reflect.TypeFor[corev1.NodeStatus](): {"Addresses", "NodeInfo", "VolumesInUse", "VolumesAttached"},
}

// skips is what to leave out of a protobuf message. A field with an empty entry goes whole.
type skips map[protowire.Number]skips

func skipsOf(t reflect.Type) skips {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	s := skips{}
	for field := range t.Fields() {
		_, tag, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
		digits, _, _ := strings.Cut(tag, ",")
		if number, err := strconv.Atoi(digits); err != nil {
			continue // It is not sent.
		} else if slices.Contains(unread[t], field.Name) {
			s[protowire.Number(number)] = nil
		} else if inner := skipsOf(field.Type); len(inner) > 0 {
			s[protowire.Number(number)] = inner
		}
	}
	return s
}

// from shortens a message in place. What it cannot parse it keeps, for the decoder to refuse.
func (s skips) from(message []byte) []byte {
	kept := message[:0]
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return append(kept, message...)
		}
		switch inner, listed := s[number]; {
		case !listed || kind != protowire.BytesType:
			kept = append(kept, message[:size]...)
		case inner != nil:
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			kept = protowire.AppendBytes(protowire.AppendTag(kept, number, kind), inner.from(value))
		}
		message = message[size:]
	}
	return kept
}

// page is one answer to a list. It leaves protobuf items encoded, so that the next page can be asked for
// at once, and only one object is ever whole. The codecs hand the bytes to a type that they do not know.
type page struct {
	metav1.List
	kind  Kind
	skips skips // of an item
}

// The fields of every list.
const listMeta, listItems protowire.Number = 1, 2

func (p *page) Unmarshal(message []byte) (err error) {
	for len(message) > 0 && err == nil {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		switch value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):]); number {
		case listMeta:
			err = p.ListMeta.Unmarshal(value)
		case listItems:
			item := &runtime.Unknown{Raw: slices.Clone(p.skips.from(value))}
			p.Items = append(p.Items, runtime.RawExtension{Object: item})
		}
		message = message[size:]
	}
	return err
}

func (p *page) UnmarshalJSON(text []byte) error {
	err := json.Unmarshal(text, &p.List)
	for i := 0; i < len(p.Items) && err == nil; i++ {
		item := p.kind.New()
		p.Items[i], err = runtime.RawExtension{Object: item}, json.Unmarshal(p.Items[i].Raw, item)
	}
	return err
}
