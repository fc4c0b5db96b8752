package move

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// announceReplacement tells the new pod why it came. The old pod's events are gone from view with that pod.
func (s *step) announceReplacement() {
	move, status := s.move, &s.move.Status
	cause := "PodMove " + move.Name + ", which was written by hand"
	if status.Request.Name != "" {
		cause = fmt.Sprintf("RebalanceRequest %s, with the goal %s", status.Request.Name, status.Goal)
	}
	if status.Why != "" {
		cause += ": " + status.Why
	}
	note := fmt.Sprintf("Replaces pod %s from node %s, for %s", move.Spec.PodName, status.Subject.Node, cause)
	pod := &corev1.ObjectReference{
		APIVersion: "v1", Kind: "Pod", Namespace: move.Namespace, Name: status.Replacement.Name, UID: status.Replacement.UID,
	}
	s.Events.Eventf(pod, move, corev1.EventTypeNormal, "MovedHere", "Replace", "%.1000s", note)
}
