package main

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

func usage(line int) scenario {
	nodes := []string{"node-1", "node-2", "node-3", "node-4"}
	c := &fixture.Cluster{Namespace: "shop"}
	for _, name := range nodes {
		c.Node(name, fixture.Size("8", "32Gi"))
	}
	requests := fixture.Requests("500m", "1Gi")
	uses := func(cpu string) fixture.PodOption { return fixture.Annotation(sandbox.Use, "cpu="+cpu) }
	c.ReplicaSet("web", slices.Repeat(nodes, 4), requests, uses("300m"), unedited)
	c.ReplicaSet("worker", slices.Repeat(nodes[1:], 4), requests, uses("300m"), unedited)
	c.ReplicaSet("render", slices.Repeat(nodes[:1], 4), requests, uses("1600m"), unedited)

	high := fmt.Sprintf("--high=cpu=%d", line)
	return scenario{
		story: "a cluster whose nodes all have half of their CPU requested, while one of them uses 95%.",
		load: func(ctx context.Context, into *sandbox.Sandbox) error {
			if err := into.Load(ctx, c.Objects...); err != nil {
				return err
			}
			_, err := into.ServeMetrics(ctx)
			return err
		},
		view: []string{"nodes", "--usage", high}, goal: []string{"--usage", high, "--sustained=0s", "--all-pods"},
		problem: fmt.Sprintf("Nodes using over %d%%", line), unmet: usingOver(line),
	}
}

func usingOver(line int) count {
	return func(ctx context.Context, in *sandbox.Sandbox, nodes []*framework.NodeInfo) (count int, _ error) {
		for _, node := range nodes {
			var reading metrics.NodeMetrics
			if err := in.Client.Get(ctx, client.ObjectKeyFromObject(node.Node()), &reading); err != nil {
				return 0, err
			}
			if reading.Usage.Cpu().MilliValue()*100 > load.Allocatable(node, corev1.ResourceCPU)*int64(line) {
				count++
			}
		}
		return count, nil
	}
}
