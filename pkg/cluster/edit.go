package cluster

import (
	"k8s.io/apimachinery/pkg/runtime"
)

// Edited returns the snapshot as it would be without some of its objects, and then with others. Each of
// those takes the place of any that has its kind and name. The time that it takes grows with the cluster.
func (s *Snapshot) Edited(without, with []runtime.Object) *Snapshot {
	store := NewStore()
	store.SetNodeOrders(s.NodeOrders)
	for kind, covered := range s.covered {
		if covered {
			store.Cover(kind)
		}
	}
	for _, objects := range s.objects {
		for _, obj := range objects {
			store.put(obj.(object))
		}
	}
	for _, w := range s.workloads {
		if w.Controller != nil {
			store.put(w.Controller.(object))
		}
		for _, pod := range w.Pods {
			store.put(pod)
		}
	}
	for _, obj := range without {
		store.Delete(obj)
	}
	for _, obj := range with {
		edited := store.prepare(obj)
		store.change(edited, func(object) object { return edited })
	}
	return store.Snapshot()
}
