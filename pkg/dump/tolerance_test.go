package dump_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/dump"
)

const (
	nodeHead = "apiVersion: v1\nkind: Node\nmetadata: {name: a}\n"
	podHead  = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n"
	podSpec  = "spec: {nodeName: a, containers: [{name: c}]}\n"
)

func appsHead(kind string) string {
	return "apiVersion: apps/v1\nkind: " + kind + "\nmetadata: {name: w}\n"
}

// In each of these, the text between « and » is malformed.
func TestWhatPlanningDoesNotReadIsLeftOutAndNothingElse(t *testing.T) {
	for _, text := range []string{
		nodeHead + "status: {allocatable: {cpu: 4}, nodeInfo: {«machineID: 12345,» bootID: b}}",
		nodeHead + "status: {conditions: [{type: Ready, «lastHeartbeatTime: now,» status: 'True'}]«, addresses: none»}",
		nodeHead + "spec: {«podCIDRs: 10,» unschedulable: true}",
		"kind: Node\nmetadata: {name: a«, creationTimestamp: 'null', managedFields: 3»}",
		podHead + "spec: {containers: [{name: c, env: [{name: PORT«, value: 80»}], args: [a«, 1», b], " +
			"resources: {requests: {cpu: 1}}}]}",
		podHead + "spec: {containers: [{name: c}], volumes: [{name: v, configMap: {name: m«, defaultMode: rw»}}]}",
		podHead + podSpec + "status: {phase: Running, containerStatuses: [{name: c, restartCount: 3«, state: up»}]}",
		"kind: Service\nmetadata: {name: s«, labels: 1»}\nspec: {selector: {app: a}, ports: [{name: web«, port: http»}]}",
		appsHead("DaemonSet") + "spec: {template: {metadata: {«creationTimestamp: 'null'»}}}",
		appsHead("ReplicaSet") + "spec: {replicas: 2}\nstatus: {«readyReplicas: two»}",
		appsHead("Deployment") + "spec: {strategy: {type: Recreate}«, revisionHistoryLimit: all»}",
		"kind: StorageClass\nmetadata: {name: s}\nprovisioner: p\nparameters: {type: gp3«, encrypted: true»}",
		`{"kind": "Node", "metadata": {"name": "a"}«, "extra": 1e99999»}`,
		nodeHead + "«---\napiVersion: batch/v1\nkind: Job\nspec: 3\n»",
		nodeHead + "«---\napiVersion: example.com/v1\nkind: AllowList\nitems: [10.0.0.1]\n»",
		nodeHead + "«---\napiVersion: v1\nkind: ConfigMap\ndata: {a: b: c}\n»",
	} {
		want := readText(t, regexp.MustCompile("«[^»]*»").ReplaceAllString(text, ""))
		got, err := read(strings.NewReader(strings.NewReplacer("«", "", "»", "").Replace(text)), "-")
		if diff := cmp.Diff(want, got); err != nil || diff != "" || len(want) != 1 {
			t.Errorf("%s\n%v\n%s", text, err, diff)
		}
	}
}

func TestAMalformedValueThatPlanningReadsIsRefusedByItsPath(t *testing.T) {
	digits := strings.Repeat("7", 2_000_000)
	capacity := func(cpu string) string {
		return `{"kind": "Node", "metadata": {"name": "a"}, "status": {"capacity": {"cpu": ` + cpu + `}}}`
	}
	const tooLong = "more than 100 digits in a row (at status.capacity.cpu)"
	for _, c := range []struct{ text, want string }{
		{nodeHead + "status: {nodeInfo: {machineID: 1}, allocatable: {cpu: lots}}", "(at status.allocatable.cpu)"},
		{nodeHead + "status: up", "(at status)"},
		{"kind: Node\nmetadata: {name: a, labels: {version: 1.10}}", "(at metadata.labels.version)"},
		{"kind: Node\nmetadata: {name: a, creationTimestamp: today}", "(at metadata.creationTimestamp)"},
		{podHead + "spec: {containers: [{name: c}, 3]}", "(at spec.containers)"},
		{podHead + "spec: {containers: [{name: c}], volumes: [{name: v, secret: s}]}", "(at spec.volumes.secret)"},
		{podHead + "spec:\n  containers:\n  - resources:\n      requests:\n        cpu: ***HIDDEN***\n", "requests.cpu)"},
		{appsHead("ReplicaSet") + "spec: {replicas: two}", "(at spec.replicas)"},
		{"kind: PodDisruptionBudget\nmetadata: {name: b}\nstatus: {disruptionsAllowed: none}", "disruptionsAllowed)"},
		{"kind: ConfigMap\ndata: {}\n  kind: Pod\n", "invalid YAML"},
		{capacity(`"` + digits + `"`), tooLong},
		{capacity(`"0.` + digits + `Gi"`), tooLong},
		{capacity(digits), tooLong},
		{nodeHead + "status: {capacity: {cpu: " + digits + "}}", tooLong},
	} {
		if _, err := read(strings.NewReader(c.text), "-"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s: got %.500v, want %s", c.text, err, c.want)
		}
	}
}

func TestAnAnnotationThatIsNoStringIsReadAsItsText(t *testing.T) {
	const annotations = "{cluster-autoscaler.kubernetes.io/safe-to-evict: false, port: 9090, config: {a: b}}"
	pod := readText(t, "kind: Pod\nmetadata: {name: p, annotations: "+annotations+"}\n"+podSpec)["Pod/p"].(*corev1.Pod)
	want := map[string]string{
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "port": "9090", "config": `{"a":"b"}`,
	}
	if diff := cmp.Diff(want, pod.Annotations); diff != "" {
		t.Error(diff)
	}
}

func TestATimeMayHaveASpaceForItsT(t *testing.T) {
	node := readText(t, "kind: Node\nmetadata:\n  name: a\n  creationTimestamp: 1970-01-01 01:00:05+01:00\n")["Node/a"]
	if got := node.(*corev1.Node).CreationTimestamp.Unix(); got != 5 {
		t.Errorf("created at second %d", got)
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestARedactedBundleIsRead(t *testing.T) {
	const owned = `- apiVersion: storage.example/v1
  kind: Engine
  metadata:
    ownerReferences:
    - apiVersion: storage.example/v1
      kind: Node
  ip: `
	files := map[string]string{
		"cluster-resources/custom-resources/engines.yaml": owned + "***HIDDEN***\n" + owned + "[***HIDDEN***, a: b: c\n",
		"cluster-resources/custom-resources/nodes.yaml":   "apiVersion: storage.example/v1\nkind: Node\nip: *a*\n",
		"cluster-resources/events/default.json":           `[{"metadata": {"name": "e"}}]`,
		"cluster-resources/pods/default.yaml": podHead + podSpec +
			"status:\r\n  podIP: ***HIDDEN***\r\n  hostIPs:\n  - ip: ***HIDDEN***:80\n  phase: Running\n",
	}
	found, err := read(nil, folderOf(t, files))
	if err != nil || len(found) != 1 || found["Pod/p"].(*corev1.Pod).Status.Phase != corev1.PodRunning {
		t.Errorf("read %v, %v", found, err)
	}
	for _, broken := range []string{nodeHead + "ip: *a*\n", "metadata: {}\nkind: Event\nspec: {}\nkind: Pod\n"} {
		files["more.yaml"] = broken
		if _, err := read(nil, folderOf(t, files)); err == nil || !strings.Contains(err.Error(), "more.yaml") {
			t.Errorf("%s: got %v", broken, err)
		}
	}
}

func TestObjectsWithoutAKindInAFolderAreReported(t *testing.T) {
	files := map[string]string{"nodes.json": `[{"metadata": {"name": "a"}}]`, "values.yaml": "a: b"}
	found, err := read(nil, folderOf(t, files))
	origin, _ := found["/"].(*dump.Origin)
	if err != nil || origin == nil || !strings.Contains(origin.Warnings[0], `nodes.json: objects that have no "kind"`) {
		t.Errorf("read %v, %v", found, err)
	}
}

func TestARequestInJSONMayUseEveryEscape(t *testing.T) {
	const head = `{"apiVersion": "kore.boring.io\/v1alpha1", "kind": "RebalanceRequest", `
	text := head + `"metadata": {"name": "r", "annotations": {"a": "\ud83d\ude80"}}, "spec": {"batchSize": 3.0}}`
	request := readText(t, text)["RebalanceRequest/r"].(*v1alpha1.RebalanceRequest)
	if request.Annotations["a"] != "🚀" || *request.Spec.BatchSize != 3 {
		t.Errorf("read %+v", request)
	}
	_, err := read(strings.NewReader(head+`"spec": {}, "spec": {}}`), "-")
	if err == nil || !strings.Contains(err.Error(), "duplicate") {
		t.Errorf("a key that is given twice gave %v", err)
	}
}

func TestAGoalWithoutAValueIsThatGoal(t *testing.T) {
	const head = "apiVersion: kore.boring.io/v1alpha1\nkind: RebalanceRequest\nmetadata: {name: r}\nspec:\n"
	for bare, full := range map[string]string{
		"load:": "load: {}", "drain:": "drain: {}", "selector:": "{}", "nodeTargets:": "{}",
		"drain: {from: {}, evacuate: }": "drain: {from: {}, evacuate: {}}",
	} {
		got, gotErr := read(strings.NewReader(head+"  "+bare), "-")
		want, wantErr := read(strings.NewReader(head+"  "+full), "-")
		if diff := cmp.Diff(want, got); diff != "" || (gotErr == nil) != (wantErr == nil) {
			t.Errorf("%s gave %v, and %s gave %v:\n%s", bare, gotErr, full, wantErr, diff)
		}
	}
}
