package cli_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

type explanation struct {
	To, Assumed string
	Leaving     bool
	Refusal     protection.Refusal
	Policy      struct{ Name string }
	Answers     []struct{ Request, Verdict string }
	Marks       []protection.Say
	RecentMoves []struct{ Pod string }
	Unseen      []string
}

// governed is a cluster whose pods have not opted in, with one overloaded node and requests of these names and specs.
func governed(t *testing.T, specs map[string]string) (*fixture.Cluster, *appsv1.Deployment, []*corev1.Pod) {
	t.Helper()
	workspace(t)
	c := &fixture.Cluster{Namespace: "shop"}
	c.Node("a")
	c.Node("b")
	set, pods := c.ReplicaSet("web", fixture.Times(8, "a"), fixture.DefaultScheduler)
	for name, spec := range specs {
		request := fixture.Request(name, v1alpha1.RebalanceRequestSpec{})
		if err := yaml.UnmarshalStrict([]byte(spec), &request.Spec); err != nil {
			t.Fatal(err)
		}
		c.Add(request)
	}
	return c, c.DeploymentOf(set), pods
}

const relieve = `{intervalSeconds: 60, podScope: All, load: {high: {cpu: 50}}}`

func TestExplainAnswersForEachRequestInForce(t *testing.T) {
	c, _, _ := governed(t, map[string]string{
		"a-opted-in": `{intervalSeconds: 60, repair: {}}`, "b-nowhere": `{intervalSeconds: 60, nodeSelector: {matchLabels: {pool: none}}}`,
		"c-relieve": relieve, "d-surge": `{surge: {}, podScope: All}`, "dry": `{dryRun: true}`, "off": `{suspend: true}`,
	})
	save(t, "dump.json", c.Objects...)
	succeed(t, "snapshot -f dump.json saved.json")
	for _, file := range []string{"dump.json", "saved.json"} {
		got := decode[explanation](t, "explain pod/web-0 -f "+file)
		if got.To != "b" || got.Policy.Name != "c-relieve" || got.Assumed != "" || len(got.Answers) != 4 {
			t.Fatalf("%s: got %+v", file, got)
		}
		for i, want := range []string{"OutOfScope", "cannot be planned: no node matches", "moves to b", "a surge acts only when"} {
			wantText(t, got.Answers[i].Verdict, want)
		}
	}
	wantText(t, succeed(t, "explain deployment/web -f dump.json"), "shop: the plan moves 3 of 8 pods", "a-opted-in", "Request: c-relieve")
	wantText(t, succeed(t, "explain node/a -f dump.json"), "a-opted-in", "Request: c-relieve")
	wantText(t, succeed(t, "explain pod/web-0 -f dump.json --max-moves 1"), "as the flags change them")
	if got := decode[explanation](t, "explain pod/web-0 -f dump.json --high 50"); len(got.Answers) > 0 || got.Refusal.Reason != v1alpha1.ReasonOutOfScope {
		t.Errorf("with a goal flag: got %+v", got)
	}
}

func TestExplainTakesARequestInTheFilesAsApplied(t *testing.T) {
	c, _, _ := governed(t, map[string]string{"edited": `{repair: {}}`, "other": `{repair: {}}`})
	save(t, "dump.json", c.Objects...)
	writeFile(t, "edit.yaml", authored("edited", relieve))
	if got := decode[explanation](t, "explain pod/web-0 -f dump.json -f edit.yaml"); got.To != "b" || len(got.Answers) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestExplainAnswersForEachRequestOfAFile(t *testing.T) {
	c, _, _ := governed(t, nil)
	save(t, "dump.json", c.Objects...)
	writeFile(t, "requests.yaml", authored("mend", `{repair: {}}`)+"\n---\n"+authored("relieve", relieve))
	if got := decode[explanation](t, "explain pod/web-0 -f dump.json --request requests.yaml"); got.To != "b" || len(got.Answers) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestExplainTellsOfAMoveThatIsUnderWay(t *testing.T) {
	c, _, pods := governed(t, map[string]string{"a-opted-in": `{intervalSeconds: 60, repair: {}}`, "relieve": relieve})
	request := fixture.Request("relieve", v1alpha1.RebalanceRequestSpec{})
	gone := pods[0].DeepCopy()
	gone.Name, gone.UID = "web-gone", "gone"
	open, ended := testcluster.Move(pods[7], "b", v1alpha1.MoveHolding), testcluster.Move(gone, "a", v1alpha1.MoveSucceeded)
	ended.Status.Replacement = v1alpha1.Replacement{Name: "web-6", Node: "a"}
	for _, move := range []*v1alpha1.PodMove{open, ended} {
		move.APIVersion, move.Kind = v1alpha1.GroupVersion.String(), "PodMove"
		move.Status.Request = v1alpha1.RunReference{Name: request.Name, UID: request.UID, Run: 1}
		c.Add(move)
	}
	save(t, "dump.json", c.Objects...)

	wantText(t, succeed(t, "explain pod/web-7 -f dump.json"), "shop/web-7 is being moved to b, by request relieve (Holding)", "Request: relieve")
	wantText(t, succeed(t, "explain deployment/web -f dump.json"), "moves 2 of 8 pods, besides 1 move under way")
	sibling := decode[explanation](t, "explain pod/web-5 -f dump.json")
	if sibling.Policy.Name != "relieve" || sibling.Refusal.Reason == v1alpha1.ReasonOutOfScope || len(sibling.RecentMoves) != 2 {
		t.Errorf("the sibling has %+v", sibling)
	}
	_, stderr, _ := execute("", "explain pod/web-gone -f dump.json")
	wantText(t, stderr, "web-6 on a replaced it")
}

func TestExplainSaysWhatItAssumesAndWhatHoldsARequestUp(t *testing.T) {
	c, _, _ := governed(t, nil)
	save(t, "none.json", c.Objects...)
	wantText(t, succeed(t, "explain pod/web-0 -f none.json"), "No request is in force in the files. This assumes", "Scope: pods that opted in")
	writeFile(t, "dry.yaml", authored("dry", `{dryRun: true, podScope: All}`))
	wantText(t, succeed(t, "explain pod/web-0 -f none.json -f dry.yaml"), "No request is in force", "Request: dry")

	paused := pause.New("an incident")
	paused.APIVersion, paused.Kind, paused.UID = v1alpha1.GroupVersion.String(), "RebalanceRequest", "pause"
	save(t, "paused.json", append(c.Objects, paused)...)
	writeFile(t, "relieve.yaml", authored("relieve", relieve))
	_, stderr, _ := execute("", "explain pod/web-0 -f paused.json -f relieve.yaml")
	wantText(t, stderr, "all evictions are paused")
}

func TestExplainShowsTheRequestThatCoversAWorkloadAndWhyItsPodsStay(t *testing.T) {
	c, deployment, _ := governed(t, map[string]string{
		"a-elsewhere": `{intervalSeconds: 60, namespaces: [other], repair: {}}`, "b-mine": `{intervalSeconds: 60, podScope: All, load: {high: {cpu: 90}}}`,
	})
	deployment.Annotations = map[string]string{v1alpha1.FrozenUntilAnnotation: "2020-01-07"}
	save(t, "dump.json", c.Objects...)
	text := succeed(t, "explain deployment/web -f dump.json")
	wantText(t, text, "Request: b-mine", "pods stay for OutOfScope", "web-0 a stays (OutsideWindow)", "until the team corrects it")
	if strings.Contains(text, "BREAKS") {
		t.Errorf("a goal that looks at no rule speaks of broken ones:\n%s", text)
	}
	wantText(t, succeed(t, "explain pod/web-0 -f dump.json --request a-elsewhere"), "Widen --namespace")
	if text := succeed(t, "explain node/a -n shop -f dump.json"); strings.Contains(text, "cannot be planned") {
		t.Errorf("a request for another namespace is called invalid:\n%s", text)
	}
}

func TestExplainSaysThatASurgeStandsAsideForAPodThatOptedOut(t *testing.T) {
	c, deployment, _ := governed(t, map[string]string{"drains": `{surge: {}, podScope: All}`})
	deployment.Annotations = map[string]string{v1alpha1.OptInLabel: "false"}
	save(t, "dump.json", c.Objects...)
	for _, subject := range []string{"pod/web-0", "deployment/web"} {
		text := succeed(t, "explain -f dump.json "+subject)
		wantText(t, text, "stays (OptedOut): a drain's eviction would not wait for its replacement")
		if strings.Contains(text, "starts first") {
			t.Errorf("%s is promised a replacement first:\n%s", subject, text)
		}
	}
}

func TestExplainFindsAStatefulSetThatAnOperatorOwns(t *testing.T) {
	c, _, _ := governed(t, nil)
	set, _ := c.StatefulSet("db", []string{"a", "b"})
	set.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Database", Name: "main", UID: "main", Controller: new(true)}}
	save(t, "dump.json", c.Objects...)
	wantText(t, succeed(t, "explain statefulset/db -f dump.json"), "statefulset/db in shop: the plan moves 0 of 2 pods")
}

func TestExplainWarnsOfARequestThatWouldMoveNothing(t *testing.T) {
	for field, want := range map[string]string{"suspend": "the request is suspended", "dryRun": "the request is a dry run"} {
		c, _, _ := governed(t, map[string]string{"idle": "{" + field + ": true, podScope: All, load: {high: {cpu: 50}}}"})
		save(t, "dump.json", c.Objects...)
		_, stderr, _ := execute("", "explain pod/web-0 -f dump.json --request idle")
		wantText(t, stderr, want)
	}
}

func TestASnapshotKeepsATeamsMarksAndNoOtherLabelOfAWorkload(t *testing.T) {
	c, deployment, _ := governed(t, map[string]string{"relieve": relieve})
	deployment.Labels = map[string]string{v1alpha1.OptInLabel: "false", "owner": "top-secret"}
	until := time.Now().Add(time.Hour).Format(time.RFC3339)
	metav1.SetMetaDataAnnotation(&c.OwnNamespace().ObjectMeta, v1alpha1.FrozenUntilAnnotation, until)
	save(t, "dump.json", c.Objects...)
	succeed(t, "snapshot -f dump.json saved.json")
	if strings.Contains(readFile(t, "saved.json"), "top-secret") {
		t.Error("the snapshot has a label that planning does not read")
	}
	got := decode[explanation](t, "explain pod/web-0 -f saved.json")
	if got.Refusal.Reason != v1alpha1.ReasonOptedOut || len(got.Marks) != 2 || got.Marks[1].On != "Namespace shop" || got.Marks[1].Value != until {
		t.Errorf("got %+v", got)
	}

	save(t, "partial.json", c.Objects[:len(c.Objects)-2]...)
	wantText(t, succeed(t, "explain pod/web-0 -f partial.json"), "Not seen: - Deployment web, which may have an opt-out")
}
