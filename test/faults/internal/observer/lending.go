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
// only if that had been whole without any lent pod, so that something other than our evictions took the rest.
func (j *judge) keptAvailable(pod *corev1.Pod) {
	load, startsFirst, spared := j.workloadOf(pod), lent(pod), false
	for _, a := range j.open {
		if a.Status.Subject.UID == pod.UID {
			startsFirst, spared = startsFirst || a.Status.Order == "StartFirst", a.spared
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

// wholeWithoutLent reports whether a workload would have all its replicas Ready if every lent pod left.
func (j *judge) wholeWithoutLent(load *workload) bool {
	ready := load.ready
	for _, a := range j.open {
		if pod := j.pods[a.Status.Subject.UID]; serving(pod) && lent(pod) && j.workloadOf(pod) == load {
			ready--
		}
	}
	return ready >= load.replicas
}
