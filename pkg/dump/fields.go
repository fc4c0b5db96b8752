package dump

import (
	"maps"
	"strings"
)

// fields says which paths of an object planning reads. A path has no list indexes, and stands for all
// that is under it. The longest one that matches decides, and what none matches is not read.
type fields map[string]bool

// under returns the paths, parted by spaces, with a prefix. One that starts with "-" is not read.
func under(prefix, paths string) fields {
	f := fields{}
	for path := range strings.FieldsSeq(paths) {
		path, unread := strings.CutPrefix(path, "-")
		f[prefix+path] = !unread
	}
	return f
}

func join(parts ...fields) fields {
	all := fields{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

// reads reports whether planning reads the value at a path, or any part of it.
func (f fields) reads(path string) bool {
	decided, result := "", false
	for listed, read := range f {
		if read && strings.HasPrefix(listed, path+".") {
			return true
		}
		if len(listed) > len(decided) && strings.HasPrefix(path+".", listed+".") {
			decided, result = listed, read
		}
	}
	return result
}

func objectFields(paths string, more ...fields) fields {
	metadata := under("metadata.", `name namespace uid resourceVersion generation creationTimestamp deletionTimestamp
		annotations ownerReferences finalizers`)
	return join(metadata, under("", paths), join(more...))
}

func podSpecFields(prefix string) fields {
	const container = `name image resources restartPolicy restartPolicyRules ports volumeMounts`
	return join(
		under(prefix, `nodeName schedulerName overhead resources resourceClaims nodeSelector affinity tolerations
			topologySpreadConstraints priority priorityClassName preemptionPolicy hostNetwork hostUsers os
			schedulingGroup schedulingGates terminationGracePeriodSeconds activeDeadlineSeconds runtimeClassName volumes`),
		// A volume that lost its whole source would pass for an emptyDir.
		under(prefix+"volumes.", `-configMap.name -configMap.items -configMap.defaultMode -configMap.optional
			-secret.secretName -secret.items -secret.defaultMode -secret.optional -projected.sources -projected.defaultMode
			-downwardAPI.items -downwardAPI.defaultMode -csi.volumeAttributes -flexVolume.options`),
		under(prefix+"containers.", container), under(prefix+"initContainers.", container))
}

func controllerFields(paths string) fields {
	return objectFields(`spec.replicas spec.selector spec.minReadySeconds spec.template.metadata.labels
		spec.template.metadata.annotations `+paths, podSpecFields("spec.template.spec."))
}

const (
	conditionFields       = "type status reason lastTransitionTime"
	containerStatusFields = "name resources allocatedResources restartCount"
)

// readFields has the kinds that planning reads. A test holds it against what package cluster keeps.
var readFields = map[string]fields{
	"Pod": objectFields("metadata.labels", podSpecFields("spec."),
		under("status.", `phase startTime nominatedNodeName resources allocatedResources extendedResourceClaimStatus
			nodeAllocatableResourceClaimStatuses`),
		under("status.conditions.", conditionFields),
		under("status.containerStatuses.", containerStatusFields),
		under("status.initContainerStatuses.", containerStatusFields)),
	"Node": objectFields(`metadata.labels spec.unschedulable spec.taints status.allocatable status.capacity
		status.declaredFeatures status.images status.nodeInfo.architecture status.nodeInfo.operatingSystem`,
		under("status.conditions.", conditionFields)),
	"Namespace":             objectFields("metadata.labels status.phase"),
	"Service":               objectFields("spec.selector"),
	"ResourceQuota":         objectFields("spec status"),
	"ReplicationController": controllerFields(""),
	"ReplicaSet":            controllerFields(""),
	"StatefulSet": controllerFields(`spec.updateStrategy spec.ordinals spec.podManagementPolicy
		status.currentRevision status.updateRevision status.updatedReplicas`),
	"Deployment": objectFields("spec.replicas spec.selector spec.strategy spec.paused spec.minReadySeconds"),
	"PersistentVolume": objectFields(`metadata.labels spec -spec.mountOptions -spec.csi.volumeAttributes
		status.phase`),
	"PersistentVolumeClaim": objectFields("spec status.phase status.accessModes"),
	"PodDisruptionBudget":   objectFields("spec status -status.conditions"),
	"StorageClass":          objectFields("provisioner volumeBindingMode allowedTopologies"),
	"CSIDriver":             objectFields("spec"),
	"CSINode":               objectFields("spec"),
	"VolumeAttachment":      objectFields("spec"),
	"PodMove":               objectFields("metadata.labels spec status"),
	"NodeMetrics":           objectFields("timestamp usage"),
	"PodMetrics":            objectFields("timestamp containers.usage"),
	"Origin":                objectFields("kinds warnings"),
	requestKind:             nil, // It is judged whole, by its schema.
}
