package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

func TestTheTutorialBringsAnUneditedClusterToRestAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	e := newEnvIn(t, ownSandbox(t, sandbox.Options{}))
	e.serial = true
	linux := fixture.NodeLabel(corev1.LabelOSStable, "linux")
	hot, idle := e.node("hot", linux, fixture.Size("44", "160Gi")), e.node("idle", linux, fixture.Size("44", "160Gi"))
	e.deployment("web", fixture.Times(10, hot), stock, fixture.CPU("4"), scratchSpace)
	e.deployment("lone", []string{idle}, stock)
	e.load()
	shell, before := e.tutorialShell(), e.inventory()

	// Each pattern is for the next command of the page.
	wanted := []string{
		`(?s)Next: +apply the 2 new requests.*load \(new\) +3 +relieves 1 node.*drains \(new\)`, `STATUS: deployed`, `Webhook +OK`,
		`^$`, `3 moves by 2 requests`, `(?s)load created.*drains created`, `condition met`,
		`(?s)At risk: nothing found.*Next: +nothing more to recommend\.\n.*load +0 +has nothing to move`, `Paused`, `Resumed`,
		idle + ` +` + idle + ` +\d+s +LandedAsPlanned +node at cpu 9\d`, `uninstalled`, `deleted`, `deleted`,
	}
	commands := e.tutorialCommands()
	if len(commands) != len(wanted) {
		t.Fatalf("%d patterns for the commands %q", len(wanted), commands)
	}
	for i, command := range commands {
		var output []byte
		ended := make(chan error, 1)
		go func() {
			var err error
			output, err = shell(command).CombinedOutput()
			ended <- err
		}()
		// Simulated kubelets run no container, so the test runs ours.
		if strings.HasPrefix(command, "helm uninstall") {
			e.markSucceeded(e.mustRunHookJob())
		}
		e.eventually(func() error { return expect(len(ended) > 0, "%s is still running", command) })
		if err := <-ended; err != nil || !regexp.MustCompile(wanted[i]).Match(output) {
			t.Fatalf("%s: error %v, and want %q in:\n%s", command, err, wanted[i], output)
		}
		t.Logf("$ %s\n%s", command, output)
		switch {
		case strings.HasPrefix(command, "helm upgrade"):
			e.startReleased(sandbox.Scheduler)
			e.startReleased(sandbox.Evictor)
			e.eventually(func() error { return shell("kubectl rebalance doctor").Run() }) // until both lead
		case strings.HasPrefix(command, "helm uninstall"):
			e.kill(sandbox.Scheduler)
			e.kill(sandbox.Evictor)
		}
	}

	e.awaitAllReady(10, "web")
	e.wantEqual("evictions and pods", []any{len(e.evicted()), e.podsPerNode()}, []any{3, map[string]int{hot: 7, idle: 4}})
	e.eventually(func() error {
		left := slices.DeleteFunc(e.inventory(), func(object string) bool { return slices.Contains(before, object) })
		return expect(len(left) == 0, "%q are left", left)
	})
}

func scratchSpace(t *corev1.PodTemplateSpec) {
	fixture.Volume("tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})(t)
	t.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}}
}

func (e *env) tutorialCommands() (commands []string) {
	e.t.Helper()
	page, err := os.ReadFile(e.inCheckout("docs/tutorial.md"))
	e.must(err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		commands = append(commands, strings.Split(strings.ReplaceAll(block[1], "\\\n", ""), "\n")...)
	}
	return commands
}

// tutorialShell runs commands in a copy of what they need of the checkout, with only our tools on the PATH.
func (e *env) tutorialShell() func(command string) *exec.Cmd {
	e.t.Helper()
	dir := e.t.TempDir()
	for _, folder := range []string{"docs", "manifests"} {
		e.must(os.CopyFS(filepath.Join(dir, folder), os.DirFS(e.inCheckout(folder))))
	}
	helm, err := sandbox.Tool(e.ctx, "helm")
	e.must(err)
	plugin, err := sandbox.Binary(e.ctx, "kubectl-rebalance")
	e.must(err)
	path := strings.Join([]string{filepath.Dir(helm), filepath.Dir(e.kubectlPath()), filepath.Dir(plugin)}, ":")
	return func(command string) *exec.Cmd {
		cmd := exec.CommandContext(e.t.Context(), "/bin/sh", "-c", command)
		cmd.Dir, cmd.Env = dir, []string{"KUBECONFIG=" + e.Kubeconfig, "HOME=" + dir, "PATH=" + path}
		return cmd
	}
}

// inventory names every object in the cluster, and every taint and annotation of a node. It leaves out
// events, and the test's own pods, which moves replace.
func (e *env) inventory() (names []string) {
	e.t.Helper()
	groups, err := e.Clientset.Discovery().ServerPreferredResources()
	if !discovery.IsGroupDiscoveryFailedError(err) { // A group that was just removed may still be announced.
		e.must(err)
	}
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind+"List"))
			e.must(client.IgnoreNotFound(e.Client.List(e.ctx, &list)))
			for _, object := range list.Items {
				if resource.Kind != "Event" && (resource.Kind != "Pod" || object.Namespace != e.Namespace) {
					names = append(names, resource.Kind+" "+object.Namespace+"/"+object.Name)
				}
			}
		}
	}
	var nodes corev1.NodeList
	e.must(e.Client.List(e.ctx, &nodes))
	for _, node := range nodes.Items {
		names = append(names, fmt.Sprint(node.Name, node.Spec.Taints, node.Annotations))
	}
	return append(names, e.leftovers()...)
}
