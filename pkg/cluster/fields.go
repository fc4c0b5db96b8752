package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// readFields lists, for each kind, the fields that planning reads: in our own code, or in the scheduler's
// plugins. A Store keeps no others, so no others can reach a snapshot. To read another field, add it here.
//
// A path is made of JSON names, has no list indexes, and stands for everything under it. So name the parts
// of any field that could hold free text, a URL or a driver's options.
var readFields = map[string][]string{
	"Node": withMetadata(`metadata.labels spec.unschedulable spec.taints`,
		under("status", `allocatable capacity declaredFeatures images`),
		under("status.conditions", `type status lastTransitionTime`)),
	"Pod": withMetadata(`metadata.labels`,
		under("spec", `overhead resourceClaims tolerations priority priorityClassName preemptionPolicy hostNetwork hostUsers os
			schedulingGroup schedulingGates terminationGracePeriodSeconds activeDeadlineSeconds`, templateFields),
		under("spec.volumes", `name`, volumeFields),
		under("status", `phase startTime nominatedNodeName resources allocatedResources extendedResourceClaimStatus
			nodeAllocatableResourceClaimStatuses`),
		under("status.conditions", `type status reason lastTransitionTime`),
		under("status.containerStatuses", containerStatusFields),
		under("status.initContainerStatuses", containerStatusFields)),
	"Namespace":     withMetadata(`metadata.labels status.phase`),
	"Service":       withMetadata(`spec.selector`),
	"ResourceQuota": withMetadata(`spec.hard spec.scopes spec.scopeSelector status.hard status.used`),

	"Deployment":            withMetadata(`metadata.labels spec.strategy`),
	"ReplicaSet":            withMetadata(`metadata.labels`, controllerFields),
	"ReplicationController": withMetadata(`metadata.labels`, controllerFields),
	"StatefulSet": withMetadata(`metadata.labels spec.updateStrategy spec.ordinals spec.podManagementPolicy
		status.currentRevision status.updateRevision`, controllerFields),
	"PodDisruptionBudget": withMetadata(``,
		under("spec", `selector minAvailable maxUnavailable unhealthyPodEvictionPolicy`),
		under("status", `observedGeneration disruptedPods disruptionsAllowed currentHealthy desiredHealthy expectedPods`)),

	"PersistentVolume": withMetadata(`metadata.labels status.phase`,
		under("spec", `capacity accessModes storageClassName volumeMode volumeAttributesClassName nodeAffinity
			claimRef.namespace claimRef.name claimRef.uid csi.driver csi.volumeHandle hostPath.type azureFile.secretNamespace`,
			diskFields)),
	"PersistentVolumeClaim": withMetadata(`status.phase status.accessModes`, under("spec", claimFields)),
	"StorageClass":          withMetadata(`provisioner volumeBindingMode allowedTopologies`),
	"CSINode":               withMetadata(`spec.drivers.name spec.drivers.allocatable`),
	"CSIDriver":             withMetadata(`spec.storageCapacity spec.preventPodSchedulingIfMissing`),
	"VolumeAttachment":      withMetadata(`spec.attacher spec.nodeName spec.source.persistentVolumeName`),

	"NodePool": withMetadata(`spec.replicas`,
		under("spec.disruption", `consolidationPolicy consolidateAfter budgets.nodes budgets.reasons budgets.schedule`)),

	"RebalanceRequest": withMetadata(ownKindFields),
	"PodMove":          withMetadata(ownKindFields),
}

const (
	ownKindFields   = `apiVersion kind metadata.labels metadata.finalizers spec status`
	claimFields     = `accessModes selector resources volumeName storageClassName volumeMode volumeAttributesClassName`
	containerFields = `name image resources restartPolicy restartPolicyRules
		ports.hostPort ports.hostIP ports.protocol ports.containerPort
		volumeMounts.name volumeMounts.mountPath volumeMounts.bindMountOptions`
	// The resources are what a resize makes the scheduler count.
	containerStatusFields = `name restartCount resources allocatedResources`
)

var (
	// templateFields can make a replacement harder to place than the pod that it replaces.
	templateFields = slices.Concat(
		strings.Fields(`nodeName schedulerName resources nodeSelector affinity topologySpreadConstraints`),
		under("containers", containerFields), under("initContainers", containerFields))
	controllerFields = under("spec", `replicas selector minReadySeconds`, under("template.spec", ``, templateFields))

	// diskFields tell one disk from another, when the scheduler counts a node's attachments.
	diskFields = strings.Fields(`awsElasticBlockStore.volumeID gcePersistentDisk.pdName gcePersistentDisk.readOnly
		azureDisk.diskName azureDisk.diskURI azureDisk.kind azureFile.secretName azureFile.shareName
		cinder.volumeID vsphereVolume.volumePath portworxVolume.volumeID`)
	// volumeFields name the sources that bear on where a pod can run. Of some, only the presence matters.
	volumeFields = slices.Concat(diskFields, under("ephemeral.volumeClaimTemplate.spec", claimFields),
		strings.Fields(`persistentVolumeClaim.claimName emptyDir.medium hostPath.type csi.driver fc.readOnly
			iscsi.iqn iscsi.readOnly rbd.monitors rbd.pool rbd.image rbd.readOnly`))
)

// DesiredReplicasAnnotation is on a ReplicaSet, and has the replicas of its Deployment.
const DesiredReplicasAnnotation = "deployment.kubernetes.io/desired-replicas"

// readAnnotations are the prefixes of the annotations that planning reads, on an object of any kind.
var readAnnotations = []string{
	"kore.boring.io/",
	"node-balancer/evictable",
	DesiredReplicasAnnotation,
	"cluster-autoscaler.kubernetes.io/safe-to-evict",
	"cluster-autoscaler.kubernetes.io/scale-down-disabled",
	"descheduler.alpha.kubernetes.io/prefer-no-eviction",
	"descheduler.alpha.kubernetes.io/evict",
	"karpenter.sh/do-not-disrupt",
	"kueue.x-k8s.io/pod-group-name",
	corev1.MirrorPodAnnotationKey,
	corev1.PodDeletionCost,
	corev1.MigratedPluginsAnnotationKey,
	corev1.BetaStorageClassAnnotation,
	"pv.kubernetes.io/bind-completed",
	"volume.kubernetes.io/selected-node",
}

// Reads reports whether planning reads the value at a path of an object, or any part of that value.
func Reads(kind, path string) bool {
	return slices.ContainsFunc(readFields[kind], func(listed string) bool {
		return strings.HasPrefix(listed+".", path+".") || strings.HasPrefix(path, listed+".")
	})
}

// withMetadata returns the paths of a kind, with the metadata that is read of every kind.
func withMetadata(paths string, more ...[]string) []string {
	metadata := under("metadata", `name namespace uid resourceVersion generation creationTimestamp deletionTimestamp
		annotations ownerReferences`)
	return slices.Concat(metadata, strings.Fields(paths), slices.Concat(more...))
}

// under puts a parent before each path. Those in the string are separated by spaces.
func under(parent, paths string, more ...[]string) []string {
	all := slices.Concat(strings.Fields(paths), slices.Concat(more...))
	for i, path := range all {
		all[i] = parent + "." + path
	}
	return all
}
