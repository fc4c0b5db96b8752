package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/autoscaling"
)

// cloudGroup is the provider's side of a node group. Its machines are named after it: name-1, name-2 and so on.
type cloudGroup interface {
	spec() v1alpha1.NodeGroup
	size() int
	// settle launches and ends machines to match the size, and returns the provider IDs of those that run, by name.
	settle(soldOut bool) map[string]string
	reclaim(machine string)
	// ended lists the machines that ran and were ended by a change of size.
	ended() []string
}

// cloudProvider makes a group.
type cloudProvider func(e *env, name string, size int) cloudGroup

type awsGroup struct {
	server *autoscaling.Server
	name   string
}

func onAWS(server *autoscaling.Server) cloudProvider {
	return func(_ *env, name string, size int) cloudGroup {
		server.Add(name, size, 10)
		return awsGroup{server, name}
	}
}

func (g awsGroup) spec() v1alpha1.NodeGroup {
	return v1alpha1.NodeGroup{AutoScalingGroup: &v1alpha1.AutoScalingGroup{Region: autoscaling.Region, Name: g.name}}
}

func (g awsGroup) size() int       { return g.server.Group(g.name).DesiredCapacity }
func (g awsGroup) ended() []string { return g.server.Group(g.name).Ended }

func (g awsGroup) reclaim(machine string) {
	g.server.Edit(g.name, func(group *autoscaling.Group) { group.Reclaim(machine) })
}

func (g awsGroup) settle(soldOut bool) map[string]string {
	running := map[string]string{}
	g.server.Edit(g.name, func(group *autoscaling.Group) {
		group.SoldOut = soldOut
		// AWS takes seconds to act on a size that is too low, and these polls are faster than the fallback's correction of one.
		// A surplus that lasts still fails the test, by the count of nodes.
		group.Instances = slices.DeleteFunc(group.Instances, func(i autoscaling.Instance) bool { return i.LifecycleState == "Terminating" })
		if len(group.Instances) <= group.DesiredCapacity {
			group.Settle(time.Now())
		}
		for _, instance := range group.Instances {
			running[instance.ID] = instance.ProviderID()
		}
	})
	return running
}

// clusterAPICRDs has as much of Cluster API as the fallback touches.
const clusterAPICRDs = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machinedeployments.cluster.x-k8s.io}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: MachineDeployment, plural: machinedeployments}
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machines.cluster.x-k8s.io}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: Machine, plural: machines}
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// capiGroup plays the controllers behind a MachineDeployment.
type capiGroup struct {
	e                *env
	name             string
	launched, failed int
	deleted          []string
	// reclaimed Machines have lost their instance. With no MachineHealthCheck, nothing here deletes them.
	reclaimed []string
}

const deploymentNameLabel = "cluster.x-k8s.io/deployment-name"

func onClusterAPI(e *env, name string, size int) cloudGroup {
	g := &capiGroup{e: e, name: name}
	deployment := g.object("MachineDeployment", name)
	deployment.Object["spec"] = map[string]any{"replicas": int64(size)}
	e.create(deployment)
	return g
}

func (g *capiGroup) object(kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": kind, "metadata": map[string]any{"namespace": g.e.Namespace, "name": name},
	}}
}

func (g *capiGroup) spec() v1alpha1.NodeGroup {
	return v1alpha1.NodeGroup{MachineDeployment: &v1alpha1.MachineDeployment{Namespace: g.e.Namespace, Name: g.name}}
}

func (g *capiGroup) size() int {
	_, size := g.read()
	return size
}

func (g *capiGroup) read() (*unstructured.Unstructured, int) {
	deployment := g.object("MachineDeployment", g.name)
	g.e.get(deployment)
	replicas, _, err := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	g.e.must(err)
	return deployment, int(replicas)
}

func (g *capiGroup) ended() []string { return g.deleted }

func (g *capiGroup) reclaim(machine string) { g.reclaimed = append(g.reclaimed, machine) }

func (g *capiGroup) delete(machine string) {
	g.e.must(client.IgnoreNotFound(g.e.Client.Delete(g.e.ctx, g.object("Machine", machine))))
}

// settle deletes marked Machines first and then the oldest, as a MachineSet may.
func (g *capiGroup) settle(soldOut bool) map[string]string {
	deployment, size := g.read()
	list := &unstructured.UnstructuredList{Object: g.object("MachineList", "").Object}
	g.e.must(g.e.Client.List(g.e.ctx, list, client.InNamespace(g.e.Namespace), client.MatchingLabels{deploymentNameLabel: g.name}))
	var marked, others []string
	for _, machine := range list.Items {
		if _, ok := machine.GetAnnotations()["cluster.x-k8s.io/delete-machine"]; ok {
			marked = append(marked, machine.GetName())
		} else {
			others = append(others, machine.GetName())
		}
	}
	machines := slices.Concat(marked, others)
	ran := func(machine string) bool {
		return strings.HasPrefix(machine, g.name) && !slices.Contains(g.reclaimed, machine)
	}
	for ; len(machines) > size; machines = machines[1:] {
		if g.delete(machines[0]); ran(machines[0]) {
			g.deleted = append(g.deleted, machines[0])
		}
	}
	machines = append(machines, g.fill(deployment, size-len(machines), soldOut)...)
	running := map[string]string{}
	for _, machine := range machines {
		if ran(machine) {
			running[machine] = "test://" + machine
		}
	}
	return running
}

// fill launches Machines and notes that in the status. If the size has changed meanwhile it deletes them again, as a MachineSet
// would before any that has a node.
func (g *capiGroup) fill(deployment *unstructured.Unstructured, missing int, soldOut bool) (machines []string) {
	if missing == 0 {
		return nil
	}
	launched := g.launched
	for range missing {
		machines = append(machines, g.launch(soldOut))
	}
	deployment.Object["status"] = map[string]any{"newest": machines[missing-1]}
	if err := g.e.Client.Update(g.e.ctx, deployment); !apierrors.IsConflict(err) {
		g.e.must(err)
		return machines
	}
	for _, machine := range machines {
		g.delete(machine)
	}
	g.launched = launched
	return nil
}

func (g *capiGroup) launch(soldOut bool) string {
	var machine *unstructured.Unstructured
	if soldOut {
		g.failed++
		machine = g.object("Machine", fmt.Sprintf("unlaunched-%s-%d", g.name, g.failed))
		g.e.must(unstructured.SetNestedField(machine.Object, autoscaling.NoCapacity, "status", "deprecated", "v1beta1", "failureMessage"))
	} else {
		g.launched++
		machine = g.object("Machine", fmt.Sprintf("%s-%d", g.name, g.launched))
		machine.Object["spec"] = map[string]any{"providerID": "test://" + machine.GetName()}
	}
	machine.SetLabels(map[string]string{deploymentNameLabel: g.name})
	g.e.create(machine)
	return machine.GetName()
}
