package protection

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// scratchFolders hold, by convention, nothing that must outlast a restart.
var scratchFolders = []string{"/tmp", "/var/tmp", "/run", "/var/run", "/var/cache"}

func (g *Guard) localStorage(pod *cluster.Pod) string {
	if strings.EqualFold(pod.Annotations[safeToEvict], "true") {
		return ""
	}
	scratch := ""
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case !g.onNode(pod, v) || g.disposable(pod, v.Name):
		case v.EmptyDir == nil || !isScratch(pod, v.Name):
			return "the data in its volume " + v.Name + " would not move with it"
		case scratch == "" && !slices.Contains(g.spec.Protection.Allow, v1alpha1.ReasonScratchSpace):
			scratch = "its volume " + v.Name + " is scratch space, whose content would not move with it"
		}
	}
	return scratch
}

// onNode reports whether a volume's content stays behind when its pod goes.
func (g *Guard) onNode(pod *cluster.Pod, v *corev1.Volume) bool {
	if v.PersistentVolumeClaim == nil {
		return v.HostPath != nil || v.Ephemeral != nil || v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault
	}
	claim, ok := g.snapshot.Object("PersistentVolumeClaim", pod.Namespace, v.PersistentVolumeClaim.ClaimName).(*corev1.PersistentVolumeClaim)
	if !ok {
		return false // The filters refuse the pod.
	}
	volume, ok := g.snapshot.Object("PersistentVolume", "", claim.Spec.VolumeName).(*corev1.PersistentVolume)
	return ok && volume.Spec.HostPath != nil
}

func (g *Guard) disposable(pod *cluster.Pod, volume string) bool {
	named := func(name string) bool { return strings.TrimSpace(name) == volume }
	return slices.Contains(g.spec.Protection.DisposableVolumes, volume) ||
		slices.ContainsFunc(strings.Split(pod.Annotations[safeToEvictLocal], ","), named)
}

// isScratch reports whether a volume is mounted, and only at or under the scratch folders.
func isScratch(pod *cluster.Pod, volume string) (mounted bool) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, mount := range container.VolumeMounts {
			if mount.Name != volume {
				continue
			}
			at := path.Join("/", mount.MountPath) + "/"
			if !slices.ContainsFunc(scratchFolders, func(folder string) bool { return strings.HasPrefix(at, folder+"/") }) {
				return false
			}
			mounted = true
		}
	}
	return mounted
}
