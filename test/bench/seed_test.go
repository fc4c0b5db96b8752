package bench

import (
	"regexp"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/test/bench/internal/scenario"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// seed fills a sandbox whose controllers are off. Pods and their controllers go straight into etcd,
// as in a restore from backup: through the API server, 150,000 pods take many minutes on two cores.
func (s subject) seed(b *testing.B, sb *sandbox.Sandbox) {
	var restored, created []runtime.Object
	objects, namespaces := s.objects(b), sets.New[string]()
	for _, object := range objects {
		if storagePrefix(object) == "" {
			created = append(created, object)
			continue
		}
		restored = append(restored, object)
		if name := object.(client.Object).GetNamespace(); !namespaces.Has(name) {
			namespaces.Insert(name)
			created = append(created, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
	}
	check(b, sb.Load(b.Context(), created...))
	pods, _ := splitPods(restored)
	if len(pods) == 0 {
		b.Skip("the cluster has no pods")
	}
	fields := managedFields(b, sb, s.served(pods[len(pods)-1]).(*corev1.Pod))

	etcd, codec := connectEtcd(b, sb), protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	const perTransaction = 50
	for part := range slices.Chunk(restored, perTransaction) {
		var puts []clientv3.Op
		for _, object := range part {
			stored := s.served(object).(client.Object)
			if _, ok := stored.(*corev1.Pod); ok {
				stored.SetManagedFields(fields)
			}
			stored.SetResourceVersion("")
			value, err := runtime.Encode(codec, stored)
			check(b, err)
			puts = append(puts, clientv3.OpPut(storagePrefix(stored)+stored.GetNamespace()+"/"+stored.GetName(), string(value)))
		}
		_, err := etcd.Txn(b.Context()).Then(puts...).Commit()
		check(b, err)
	}
	await(b, "the API server to cache the pods", func() bool {
		last := pods[len(pods)-1]
		_, err := sb.Clientset.CoreV1().Pods(last.Namespace).Get(b.Context(), last.Name, metav1.GetOptions{ResourceVersion: "0"})
		return err == nil
	})
}

func (s subject) served(object runtime.Object) runtime.Object {
	switch o := object.(type) {
	case *corev1.Pod:
		if s.padded {
			return scenario.Realistic(o)
		}
	case *appsv1.ReplicaSet:
		if s.padded {
			return scenario.RealisticSet(o)
		}
	}
	return object
}

func storagePrefix(object runtime.Object) string {
	switch object.(type) {
	case *corev1.Pod:
		return "/registry/pods/"
	case *corev1.ReplicationController:
		return "/registry/controllers/"
	case *appsv1.ReplicaSet:
		return "/registry/replicasets/"
	case *appsv1.StatefulSet:
		return "/registry/statefulsets/"
	}
	return ""
}

// managedFields returns what the API server would have added to a pod: about a third of its size.
func managedFields(b *testing.B, sb *sandbox.Sandbox, pod *corev1.Pod) []metav1.ManagedFieldsEntry {
	sample := pod.DeepCopy()
	sample.Name += "-sample"
	check(b, sb.Load(b.Context(), sample))
	check(b, sb.Client.Get(b.Context(), client.ObjectKeyFromObject(sample), sample))
	check(b, sb.Client.Delete(b.Context(), sample, client.GracePeriodSeconds(0)))
	b.Logf("a pod is %d bytes of protobuf", sample.Size())
	return sample.ManagedFields
}

func connectEtcd(b *testing.B, sb *sandbox.Sandbox) *clientv3.Client {
	flags, err := sb.Clientset.Discovery().RESTClient().Get().AbsPath("/flagz").SetHeader("Accept", "text/plain").DoRaw(b.Context())
	check(b, err)
	address := regexp.MustCompile(`(?m)^etcd-servers\W+(http://127\.0\.0\.1:\d+)`).FindSubmatch(flags)
	if address == nil {
		b.Fatal("the API server's /flagz names no etcd on loopback")
	}
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{string(address[1])}, Context: b.Context()})
	check(b, err)
	b.Cleanup(func() { _ = etcd.Close() }) // It reports the context, which has ended by then.
	return etcd
}
