package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

func TestCLIRunMakesAReviewedPlansMovesAndHistoryTellsOfThem(t *testing.T) {
	e := newEnv(t)
	full, empty := e.lopsided(fixture.DefaultScheduler,
		fixture.Volume("data", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))
	file := filepath.Join(t.TempDir(), "plan.json")
	reviewed := e.startPlugin("plan -o json --high 50 --all-pods --allow LocalStorage %s", e.policyFlags()).exits(0)
	e.must(os.WriteFile(file, []byte(reviewed), 0o600))

	// A fresh plan would take another pod in place of this one, and might use the new node.
	reluctant := e.pod("web-1")
	e.update(reluctant, func() {
		metav1.SetMetaDataAnnotation(&reluctant.ObjectMeta, v1alpha1.EvictableAnnotation,
			"false")
	})
	e.node("emptier", fixture.Size("64", "256Gi"))
	e.load()
	e.startPlugin("run --plan %s --batch-interval 0", file).exits(2, `^Completed after 2 of 3 planned moves\.`,
		`/web-1 +OptedOut `)
	e.wantEqual("evictions, and pods on the planned node",
		[]any{slices.Sorted(slices.Values(e.evicted())), e.podsPerNode()[empty]},
		[]any{[]string{"web-0", "web-2"}, 2})

	e.startPlugin("history -n %s", e.Namespace).exits(0,
		`/web-0 +`+full+` +`+empty+` +`+empty+` +\d+s +LandedAsPlanned +node at cpu 80%, over the line of 50%$`)
	type record struct{ Msg, Namespace, Pod, Goal, Why, From, Planned, Actual string }
	want := record{"A move ended", e.Namespace, "web-0", "Load", "node at cpu 80%, over the line of 50%", full, empty,
		empty}
	e.eventually(func() error {
		logged := slices.ContainsFunc(strings.Split(sharedProcesses[sandbox.Evictor].Log(), "\n"), func(line string) bool {
			var got record
			return json.Unmarshal([]byte(line), &got) == nil && got == want
		})
		return expect(logged, "the evictor has not logged %+v", want)
	})
}

func TestCLIMoveTakesConsentOnlyFromThoseWhoMayCreateRequests(t *testing.T) {
	e := newEnv(t)
	source, target := e.node("source"), e.node("target")
	e.ReplicaSet("lone", []string{source})
	e.load()
	tenant := e.tokenFor(false,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
		rbacv1.PolicyRule{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"podmoves"},
			Verbs: []string{"*"}})
	line := "move lone-0 -n " + e.Namespace + " --to " + target + " --allow "

	e.startPlugin("%s SingleReplica --token %s", line, tenant).exits(1,
		`--allow is for those who may create RebalanceRequests`)
	e.startPlugin("%s LocalStorage", line).exits(2, `stays \(SingleReplica\)`)
	e.wantEqual("requests and moves", len(e.ownRequests())+len(e.moves()), 0)
	e.startPlugin("%s SingleReplica", line).exits(0, `Succeeded`)
	e.wantLandedAsPlanned(1)
	e.startPlugin("history -n %s --token %s", e.Namespace, tenant).exits(0, `/lone-0 .* asked for by name$`)
}

func TestCLIPauseStopsEveryEvictionUntilResume(t *testing.T) {
	e, lender := newSerialEnv(t), newSerialEnv(t)
	lender.holdLoan()
	_, empty := e.lopsided()
	e.startPlugin("pause --reason incident").exits(0, `^Paused\.`)
	e.startPlugin("pause").exits(0, `^Nothing changed: all evictions are paused since \S+ \(incident\)\.$`)
	lender.wantGivenBack("lone", 1)

	e.startPlugin("plan --high 70 %s", e.policyFlags()).exits(0, `^Warning: all evictions are paused`)
	e.startPlugin("move web-0 -n %s --to %s", e.Namespace, empty).exits(2, `stays \(Paused\)`)
	run := e.startPlugin("run %s --high 70 --batch-interval 0 %s", e.Namespace, e.policyFlags())
	e.eventually(func() error {
		waits := func(r v1alpha1.RebalanceRequest) bool {
			return r.Name == e.Namespace && strings.Contains(r.Status.Message, "paused")
		}
		return expect(slices.ContainsFunc(e.ownRequests(), waits), "the request does not say that it is paused")
	})
	e.wantEqual("evictions and moves", len(e.evicted())+len(e.moves()), 0)

	e.startPlugin("resume").exits(0, `^Resumed\.$`)
	run.exits(0, `^Warning: all evictions are paused`, `^Completed after 1 eviction\.`)
	e.startPlugin("resume").exits(0, `^Nothing changed`)
}

func TestCLIDoctorChecksAnInstallationAndTriesBothOrders(t *testing.T) {
	e := newSerialEnv(t)
	nodes := []string{e.node("a"), e.node("b")}
	e.node("0-tainted", fixture.Taint("dedicated", corev1.TaintEffectNoSchedule))
	e.load()
	job := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "nightly"},
		Spec: batchv1.CronJobSpec{Schedule: "@daily"}}
	job.Spec.JobTemplate.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "d",
			Image: "registry.example/descheduler:v1"}},
	}
	e.create(job)

	e.startPlugin("doctor --try --image app:1").exits(0,
		`^CRDs +OK`, `^Evictor +OK`, `^Permissions +OK`, `^Webhook +OK`, `^Admission policies +OK`,
		`^Scheduler +OK .* holds the lease`,
		`^Scheduler configuration +OK`, `^descheduler +Warning +CronJob `+e.Namespace+`/nightly`,
		`^Trial of EvictFirst +OK .* steered by Gate$`, `^Trial of StartFirst +OK`, `^Clean-up +OK`)
	for _, node := range nodes {
		e.annotateNode(node, sandbox.ReadyDelay, sandbox.Never)
	}
	e.startPlugin("doctor --try --image app:1 --timeout 2s").exits(2, `^Trial.* Problem +timed out after 2s`, `^Clean-up +OK`)
	var namespaces corev1.NamespaceList
	e.must(e.Client.List(e.ctx, &namespaces))
	if slices.ContainsFunc(namespaces.Items,
		func(n corev1.Namespace) bool { return strings.HasPrefix(n.Name, "rebalance-doctor") }) {
		t.Error("the trial's namespace is left")
	}

	reader := e.tokenFor(true, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"},
		Verbs: []string{"list"}})
	e.startPlugin("doctor --token %s", reader).exits(0, `^CRDs +Unknown .*forbidden`)
	e.kill(sandbox.Evictor)
	e.startPlugin("doctor --try --image app:1").exits(2,
		`^Evictor +Problem +no replica leads`, `^Webhook +Problem`, `^Trial +Unknown +not made`, `^error: found 2 problems`)
}

func testDoctorFindsWhatIsAmiss(e *env) {
	e.helmInstall(sandbox.Chart, "--set-json",
		`scheduler.pluginArgs={"LowRequested": {"resources": [{"name": "cpu", "weight": 2}]}}`)
	e.runKubectl("delete", "clusterrolebinding/rebalance-steering",
		"validatingadmissionpolicybinding/rebalance-evictor-pods")
	e.runKubectl("patch", "crd", "podmoves.kore.boring.io", "--type=json", "--patch",
		`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/why"}]`)
	e.startPlugin("doctor").exits(2, `^CRDs +Problem .* lacks the field status.why`,
		`^Permissions +Problem .*mutatingwebhook`,
		`^Admission policies +Problem .*rebalance-evictor-pods`, `^Scheduler +Problem`, `^Metrics API +Warning`,
		`^Scheduler configuration +Warning +the profile rebalance-scheduler differs`)
	request := e.request(v1alpha1.RebalanceRequestSpec{Load: &v1alpha1.LoadGoal{Source: v1alpha1.SourceUsage}})
	e.startPlugin("doctor").exits(2, `^Metrics API +Problem .* request `+request.Name+` moves nothing`)
	e.helmInstall(sandbox.Chart, "--force-conflicts")
}
