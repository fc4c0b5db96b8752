package cleanup

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

func TestAMoveThatBeginsDuringTheCleanupIsDeletedToo(t *testing.T) {
	kinds, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(scheme.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(kinds); err != nil {
		t.Fatal(err)
	}
	late := &v1alpha1.PodMove{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "late", Finalizers: []string{v1alpha1.MoveFinalizer}}}
	beginWithTheNodes := func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		switch list.(type) {
		case *corev1.NodeList:
			return c.Create(ctx, late)
		case *corev1.PodList:
			return nil // There is none, and this client cannot select by field.
		}
		return c.List(ctx, list, options...)
	}
	c := fake.NewClientBuilder().WithScheme(kinds).WithInterceptorFuncs(interceptor.Funcs{List: beginWithTheNodes}).Build()

	if err := Remove(t.Context(), c, func(string, string) {}); err != nil {
		t.Fatal(err)
	}
	var left v1alpha1.PodMoveList
	if err := c.List(t.Context(), &left); err != nil || late.ResourceVersion == "" || len(left.Items) > 0 {
		t.Errorf("the move was made at version %q, and %d are left (error: %v)", late.ResourceVersion, len(left.Items), err)
	}
}
