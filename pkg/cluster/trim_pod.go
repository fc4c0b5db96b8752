package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
)

func trimPod(p *corev1.Pod) *corev1.Pod {
	spec, status := &p.Spec, &p.Status
	out := &corev1.Pod{
		ObjectMeta: trimMeta(p, &p.ObjectMeta),
		Spec: corev1.PodSpec{
			NodeName:       intern(spec.NodeName),
			SchedulerName:  intern(cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)),
			Containers:     trimContainers(spec.Containers, spec.Volumes),
			InitContainers: trimContainers(spec.InitContainers, spec.Volumes),
			Overhead:       saturated(spec.Overhead, maxRequest), Resources: saturatedIfSet(spec.Resources),
			ResourceClaims: spec.ResourceClaims,
			NodeSelector:   spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
			TopologySpreadConstraints: spec.TopologySpreadConstraints,
			Priority:                  spec.Priority, PriorityClassName: spec.PriorityClassName,
			HostNetwork: spec.HostNetwork, HostUsers: spec.HostUsers,
			SchedulingGroup: spec.SchedulingGroup, Volumes: trimVolumes(spec.Volumes),
			TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
			ActiveDeadlineSeconds:         spec.ActiveDeadlineSeconds, SchedulingGates: spec.SchedulingGates, OS: spec.OS,
		},
		Status: corev1.PodStatus{
			Phase: status.Phase, StartTime: status.StartTime, NominatedNodeName: status.NominatedNodeName,
			ExtendedResourceClaimStatus:          status.ExtendedResourceClaimStatus,
			NodeAllocatableResourceClaimStatuses: status.NodeAllocatableResourceClaimStatuses,
		},
	}
	out.Status.ContainerStatuses = trimStatuses(status.ContainerStatuses, out.Spec.Containers)
	out.Status.InitContainerStatuses = trimStatuses(status.InitContainerStatuses, out.Spec.InitContainers)
	if spec.Resources != nil {
		out.Status.Resources, out.Status.AllocatedResources = saturatedIfSet(status.Resources), saturated(status.AllocatedResources, maxRequest)
	}
	for _, c := range status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodResizePending || c.Type == corev1.PodScheduled && spec.NodeName == "" {
			kept := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
			out.Status.Conditions = append(out.Status.Conditions, kept)
		}
	}
	return out
}

func trimContainers(containers []corev1.Container, volumes []corev1.Volume) []corev1.Container {
	if len(containers) == 0 {
		return nil
	}
	out := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		needs := withImpliedRequests(saturatedNeeds(c.Resources))
		needs.Requests, needs.Limits = internAmounts(needs.Requests), internAmounts(needs.Limits)
		out[i] = corev1.Container{Name: c.Name, Image: c.Image, Resources: needs,
			RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules}
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				out[i].Ports = append(out[i].Ports, port)
			}
		}
		for _, mount := range c.VolumeMounts {
			emptyDir := func(v corev1.Volume) bool { return v.EmptyDir != nil && v.Name == mount.Name }
			// Options need a node that declares the feature. The path tells scratch space from data.
			if len(mount.BindMountOptions) > 0 || slices.ContainsFunc(volumes, emptyDir) {
				out[i].VolumeMounts = append(out[i].VolumeMounts, mount)
			}
		}
	}
	return out
}

// recentAmounts has lists by their CPU and memory.
var recentAmounts = lru.New(8192)

// internAmounts returns an equal list that is in use already, if there is one. The shortest takes 700
// bytes, most containers have one of a few sizes, and lists that are one map compare at once.
func internAmounts(list corev1.ResourceList) corev1.ResourceList {
	if len(list) == 0 {
		return list
	}
	key := [...]int64{list.Cpu().MilliValue(), list.Memory().Value(), int64(len(list))}
	if known, ok := recentAmounts.Get(key); ok && maps.Equal(known.(corev1.ResourceList), list) {
		return known.(corev1.ResourceList)
	}
	list = maps.Clone(list) // It outlives the Store, and with it the caller's promise not to change it.
	recentAmounts.Add(key, list)
	return list
}

// withImpliedRequests does for a file written by hand what the API server does for every pod: a
// limit without a request is also the request.
func withImpliedRequests(r corev1.ResourceRequirements) corev1.ResourceRequirements {
	for name := range r.Limits {
		if _, ok := r.Requests[name]; !ok {
			requests := maps.Clone(r.Limits)
			maps.Copy(requests, r.Requests)
			r.Requests = requests
			break
		}
	}
	return r
}

// trimVolumes drops the volumes that follow a pod to any node and hold nothing of its own.
func trimVolumes(volumes []corev1.Volume) []corev1.Volume {
	var out []corev1.Volume
	for _, v := range volumes {
		if v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil {
			continue
		}
		if v.CSI != nil {
			v.CSI = &corev1.CSIVolumeSource{Driver: v.CSI.Driver}
		}
		if v.FlexVolume != nil {
			v.FlexVolume = &corev1.FlexVolumeSource{Driver: v.FlexVolume.Driver}
		}
		out = append(out, v)
	}
	return out
}

// trimStatuses keeps the restarts, and what a resize makes the scheduler count. Mostly that repeats the
// spec, and is shared with it.
func trimStatuses(statuses []corev1.ContainerStatus, containers []corev1.Container) []corev1.ContainerStatus {
	var out []corev1.ContainerStatus
	for i := range statuses {
		s := corev1.ContainerStatus{
			Name: statuses[i].Name, RestartCount: statuses[i].RestartCount, Resources: saturatedIfSet(statuses[i].Resources),
			AllocatedResources: saturated(statuses[i].AllocatedResources, maxRequest),
		}
		if s.Resources == nil && s.AllocatedResources == nil && s.RestartCount == 0 {
			continue
		}
		if c := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == s.Name }); c >= 0 {
			asked := &containers[c].Resources
			if has := s.Resources; has != nil && maps.Equal(has.Requests, asked.Requests) && maps.Equal(has.Limits, asked.Limits) {
				s.Resources = asked
			}
			if len(asked.Requests) > 0 && maps.Equal(s.AllocatedResources, asked.Requests) {
				s.AllocatedResources = asked.Requests
			}
		}
		out = append(out, s)
	}
	return out
}
