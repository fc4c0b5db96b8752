package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

func gpu(int) scenario {
	c := &fixture.Cluster{Namespace: "ml"}
	for _, name := range []string{"gpu-1", "gpu-2", "gpu-3", "gpu-4"} {
		c.Node(name, fixture.Size("32", "128Gi"), fixture.HasGPUs(4))
	}
	c.ReplicaSet("chat", []string{"gpu-1", "gpu-2", "gpu-3", "gpu-4", "gpu-4"}, fixture.GPUs(1), unedited)
	c.ReplicaSet("embed", []string{"gpu-1", "gpu-2", "gpu-3", "gpu-4"}, fixture.GPUs(1), unedited)
	c.Budget("chat", 1)
	template := fixture.Template("train", fixture.GPUs(4), unedited)
	train := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "train"}, Spec: template.Spec}

	return scenario{
		story: "a cluster with seven GPUs free, but no more than two on any node, and a pod that needs four.",
		load: func(ctx context.Context, into *sandbox.Sandbox) error {
			if err := into.Load(ctx, c.Objects...); err != nil {
				return err
			}
			if err := into.Client.Create(ctx, train); err != nil {
				return err
			}
			return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
				err := into.Client.Get(ctx, client.ObjectKeyFromObject(train), train)
				return len(train.Status.Conditions) > 0, err // The scheduler has tried it.
			})
		},
		view:    []string{"explain", "pod/ml/train", "--make-room", "--pending-for=0s", "--all-pods"},
		goal:    []string{"--make-room", "--pending-for=0s", "--all-pods"},
		problem: "Pods without a node",
		unmet: func(_ context.Context, _ *sandbox.Sandbox, nodes []*framework.NodeInfo) (int, error) {
			for _, node := range nodes {
				for _, pod := range node.GetPods() {
					if pod.GetPod().UID == train.UID {
						return 0, nil
					}
				}
			}
			return 1, nil
		},
	}
}
