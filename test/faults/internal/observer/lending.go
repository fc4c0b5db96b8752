package observer

import corev1 "k8s.io/api/core/v1"

func lent(pod *corev1.Pod) bool { return pod.Annotations[lentAnnotation] != "" }

// lend judges the lending of a pod, on the world as it was just before.
func (j *judge) lend(pod *corev1.Pod) {
	j.workloadOf(pod).touched = true
	for _, a := range j.open {
		if a.Status.Subject.UID == pod.UID && a.Status.Phase == "Starting" {
			j.sent(pod, a)
			a.objections = nil
			return
		}
	}
	j.broke(Destination, pod, "no open move had announced that it would be lent")
}

// keptAvailable judges the eviction of a pod that was to start first. It may leave its workload short
// only if there had been a pod to spare, and something other than our evictions took that away.
func (j *judge) keptAvailable(pod *corev1.Pod) {
	load, startsFirst, spared := j.workloadOf(pod), lent(pod), false
	for _, a := range j.open {
		if a.Status.Subject.UID == pod.UID {
			startsFirst, spared = startsFirst || a.Status.Order == "StartFirst", a.spared
		} else if other := j.pods[a.Status.Subject.UID]; other != nil && j.workloadOf(other) == load && lent(pod) {
			a.spared = a.spared && load.ready <= load.replicas // If the spare pod is still there, this move takes it.
		}
	}
	if !startsFirst {
		return
	}
	j.startedFirst[pod.Namespace]++
	if serving(pod) && load.ready <= load.replicas && !spared {
		j.broke(Available, pod, "its eviction left %d of %d replicas Ready", load.ready-1, load.replicas)
	}
}
