package cli_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// shop is the cluster of the manual's examples. Of 8 CPUs on each node, pods
// request 7.6 on worker-1, 6.6 on worker-2, 2.1 on worker-3, and 2.1 and 1.1 on
// the two spot nodes.
func shop(options ...fixture.PodOption) *fixture.Cluster {
	c := &fixture.Cluster{Namespace: "shop"}
	nodes := []string{"worker-1", "worker-2", "worker-3", "spot-1", "spot-2"}
	for _, name := range nodes {
		capacity := map[bool]string{true: "spot", false: "on-demand"}[strings.HasPrefix(name, "spot")]
		c.Node(name, fixture.Size("8", "32Gi"), fixture.NodeLabel("capacity", capacity))
	}
	with := func(own ...fixture.PodOption) []fixture.PodOption { return slices.Concat(own, options) }
	scratch := fixture.Volume("scratch", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})

	c.Owned("apps/v1", "DaemonSet", "logs", nodes, with(fixture.Requests("100m", "256Mi"))...)
	c.ReplicaSet("web", []string{"worker-1", "worker-1", "worker-1", "worker-2", "worker-3"}, with(fixture.Requests("1", "2Gi"))...)
	c.ReplicaSet("api", []string{"worker-1", "worker-1", "spot-1"}, with(fixture.Requests("2", "6Gi"))...)
	c.ReplicaSet("cache", []string{"worker-1", "worker-2"}, with(fixture.Requests("500m", "4Gi"), fixture.Apart("cache", corev1.LabelHostname))...)
	c.ReplicaSet("queue", []string{"worker-3", "spot-2"}, with(fixture.Requests("1", "1Gi"))...)
	c.StatefulSet("db", []string{"worker-2", "worker-2"}, with(fixture.Requests("2", "8Gi"), fixture.NodeSelector("capacity", "on-demand"))...)
	c.ReplicaSet("search", []string{"worker-2"}, with(fixture.Requests("1", "4Gi"), scratch)...)
	c.Budget("db", 0)
	return c
}

// workspace moves into an empty folder, with no kubeconfig in reach, and saves shop there as cluster.json.
func workspace(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	writeFile(t, "kubeconfig", "")
	t.Setenv("KUBECONFIG", "kubeconfig")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	save(t, "cluster.json", shop().Objects...)
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// save writes a dump. Like a real one, it has the Namespace of each of its pods.
func save(t *testing.T, name string, objects ...runtime.Object) {
	t.Helper()
	for _, pod := range testcluster.All[*corev1.Pod](objects) {
		own := func(namespace *corev1.Namespace) bool { return namespace.Name == pod.Namespace }
		if !slices.ContainsFunc(testcluster.All[*corev1.Namespace](objects), own) {
			objects = append(slices.Clip(objects), (&fixture.Cluster{Namespace: pod.Namespace}).OwnNamespace())
		}
	}
	text, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, name, string(text))
}

func execute(stdin, line string) (stdout, stderr string, err error) {
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(stdin)
	command := cli.NewCommand(streams)
	command.SetArgs(shellWords(line))
	err = command.Execute()
	return out.String(), errOut.String(), err
}

// shellWords splits a command line at its spaces, but for those in single quotes.
func shellWords(line string) (words []string) {
	for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(line, -1) {
		words = append(words, strings.Trim(word, "'"))
	}
	return words
}

// succeed runs a command line and returns its standard output.
func succeed(t *testing.T, line string) string {
	t.Helper()
	stdout, stderr, err := execute("", line)
	if err != nil {
		t.Fatalf("%s: %s", line, stderr)
	}
	return stdout
}

func decode[T any](t *testing.T, line string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, line+" -o json")), &value); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return value
}

type plan struct {
	Moves    []v1alpha1.PlannedMove
	Blocked  []v1alpha1.BlockedPod
	Warnings []string
	Policy   struct{ Name, Goal, Scope string }
}
