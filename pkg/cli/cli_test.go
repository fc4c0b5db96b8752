package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func stored(name string, cpu v1alpha1.Percent) *v1alpha1.RebalanceRequest {
	return fixture.Request(name, v1alpha1.RebalanceRequestSpec{Load: &v1alpha1.LoadGoal{High: v1alpha1.Thresholds{"cpu": cpu}}})
}

func authored(name, spec string) string {
	return fmt.Sprintf("apiVersion: kore.boring.io/v1alpha1\nkind: RebalanceRequest\nmetadata: {name: %s}\nspec: %s\n", name, spec)
}

func savePolicies(t *testing.T) {
	save(t, "one.json", stored("first", 71))
	save(t, "two.json", stored("first", 71), stored("second", 72))
	writeFile(t, "mine.yaml", authored("mine", "{load: {high: {cpu: 73}}, namespaces: [shop, blog]}"))
	writeFile(t, "edit.yaml", authored("first", "{load: {high: {cpu: 74}}}"))
}

func TestWhichPolicyIsPlanned(t *testing.T) {
	workspace(t)
	savePolicies(t)
	const byDefault = ": no node above cpu 59%, memory 50%, pods 50% (the mean plus 10 points, and at least 50%); pods that opted in"
	for flags, want := range map[string]string{
		"":                                byDefault,
		"-f one.json":                     "first: no node above cpu 71%; pods that opted in",
		"-f one.json --all-pods":          "first: no node above cpu 71%; all pods",
		"-f two.json --request second":    "second: no node above cpu 72%; pods that opted in",
		"-f two.json --high cpu=80":       ": no node above cpu 80%; pods that opted in",
		"-f two.json -f edit.yaml":        "first: no node above cpu 74%; pods that opted in",
		"-f edit.yaml -f edit.yaml":       "first: no node above cpu 74%; pods that opted in",
		"-f two.json --request edit.yaml": "first: no node above cpu 74%; pods that opted in",
		"-f mine.yaml --high memory=60":   "mine: no node above cpu 73%, memory 60%; pods that opted in, in shop, blog",
		"-f mine.yaml --even -n shop":     "mine: an even number of pods on each node; pods that opted in, in shop",
	} {
		p := decode[plan](t, "plan -f cluster.json "+flags).Policy
		if got := fmt.Sprintf("%s: %s; %s", p.Name, p.Goal, p.Scope); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", flags, got, want)
		}
	}
}

func TestTheKubeconfigsNamespaceDoesNotNarrowAPlan(t *testing.T) {
	workspace(t)
	writeFile(t, "kubeconfig", "current-context: c\ncontexts: [{name: c, context: {namespace: other}}]\n")
	if moves := decode[plan](t, "plan -f cluster.json").Moves; len(moves) == 0 {
		t.Error("nothing moves without -n")
	}
	if moves := decode[plan](t, "plan -f cluster.json -n other").Moves; len(moves) > 0 {
		t.Errorf("pods of another namespace move: %v", moves)
	}
}

func TestFlagsBecomeARequest(t *testing.T) {
	workspace(t)
	writeFile(t, "nightly.yaml", authored("nightly", "{intervalSeconds: 60, selector: {matchLabels: {app: web}}}"))
	for flags, spec := range map[string]string{
		"":                                      `{load: {}}`,
		"--high 70% --high pods=80 --low cpu=5": `{load: {high: {cpu: 70, memory: 70, pods: 80}, low: {cpu: 5}}}`,
		"--tolerance 0 --floor 0":               `{load: {tolerance: 0, floor: 0}}`,
		"--even --all-pods -n shop":             `{podScope: All, namespaces: [shop]}`,
		"--pods-per-node a=b:7 --pods-per-node 0":                         `{nodeTargets: [{nodeSelector: {a: b}, targetPodsPerNode: 7}, {targetPodsPerNode: 0}]}`,
		"--drain a=b --to a!=b --min-buffer 0 --min-node-age 90s":         `{drain: {from: {matchLabels: {a: b}}, to: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}, minimumBufferPercentage: 0, minNodeAgeSeconds: 90}}`,
		"--below cpu=30 --node-selector a=b":                              `{drain: {below: {cpu: 30}}, nodeSelector: {matchLabels: {a: b}}}`,
		"--evacuate":                                                      `{drain: {evacuate: {}}}`,
		"--even --allow job,LocalStorage --allow Job":                     `{protection: {allow: [Job, LocalStorage]}}`,
		"--even --min-pod-age 0 --cooldown 1h --max-moves 3":              `{minPodAgeSeconds: 0, cooldownSeconds: 3600, limits: {movesPerRun: 3}}`,
		"--even --batch-size 2 --batch-interval 0 --progress-deadline 1m": `{batchSize: 2, batchIntervalSeconds: 0, progressDeadlineSeconds: 60}`,
		"--request nightly.yaml -l app=api":                               `{selector: {matchLabels: {app: web}, matchExpressions: [{key: app, operator: In, values: [api]}]}}`,
	} {
		var want v1alpha1.RebalanceRequestSpec
		if err := yaml.UnmarshalStrict([]byte(spec), &want); err != nil {
			t.Fatal(err)
		}
		got := decode[v1alpha1.RebalanceRequest](t, "run --dry-run "+flags)
		if diff := cmp.Diff(want.WithDefaults(), &got.Spec); diff != "" {
			t.Errorf("%s:\n%s", flags, diff)
		}
	}
}

func TestNodesAreChosenByNameThroughTheirHostnameLabel(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	c.Node("a.internal", fixture.NodeLabel(corev1.LabelHostname, "a"))
	c.Node("b", fixture.NodeLabel(corev1.LabelHostname, "twin"))
	c.Node("c", fixture.NodeLabel(corev1.LabelHostname, "twin"))
	c.ReplicaSet("web", []string{"a.internal", "b"})
	save(t, "hosts.json", c.Objects...)

	if moves := decode[plan](t, "plan -f hosts.json --drain a.internal").Moves; len(moves) != 1 || moves[0].From != "a.internal" {
		t.Errorf("moves are %v", moves)
	}
	if _, stderr, _ := execute("", "plan -f hosts.json --drain b"); !strings.Contains(stderr, "node b has no kubernetes.io/hostname label of its own") {
		t.Errorf("draining b would drain c too, and gave %q", stderr)
	}
}

func TestAFaultIsOneLineThatNamesItsCause(t *testing.T) {
	workspace(t)
	savePolicies(t)
	writeFile(t, "typo.yaml", authored("typo", "{load: {hihg: {cpu: 70}}}"))
	writeFile(t, "twin.yaml", authored("mine", "{repair: {}}"))
	writeFile(t, "dry.yaml", authored("dry", "{dryRun: true}"))
	writeFile(t, "table.txt", "NAME       STATUS\nworker-1   Ready\n")
	closed := httptest.NewServer(nil)
	closed.Close()
	const plan = "plan -f cluster.json "
	for line, want := range map[string]string{
		"plan":                                    "no cluster is configured",
		"plan --server " + closed.URL:             "cannot reach the cluster at " + closed.Listener.Addr().String(),
		"run --server " + closed.URL:              "cannot reach the cluster",
		"cleanup --server " + closed.URL:          "cannot reach the cluster",
		"plan --kubeconfig absent":                "reading the kubeconfig",
		"plan -f absent.json":                     "absent.json: ",
		"plan -f table.txt":                       "table.txt:1: this is a table",
		"plan -f mine.yaml":                       "mine.yaml: no nodes found",
		plan + "-f typo.yaml":                     "typo.yaml:1: RebalanceRequest typo: unknown field spec.load.hihg",
		"nodes -f cluster.json -f two.json":       `2 RebalanceRequests ("first", "second"); choose one with --request`,
		plan + "-f mine.yaml -f edit.yaml --even": `2 RebalanceRequests ("first", "mine")`,
		plan + "--request third":                  `neither a RebalanceRequest nor a file named "third"`,
		plan + "-f mine.yaml -f twin.yaml":        `two requests in the files are named "mine"`,
		"run --request two.json":                  "two.json: holds 2 RebalanceRequests",
		plan + "-f mine.yaml -n bank":             "--namespace can only narrow",
		plan + "--high cpu=0.7":                   `"0.7" is not a whole percentage`,
		plan + "--high mem=70":                    "spec.load.high",
		plan + "--high 50 --low 60":               "low must not be above high",
		plan + "--high 70 --even":                 "--high and --even belong to different goals",
		plan + "--to capacity=spot":               "--to needs --drain",
		plan + "--drain=":                         "the value is empty",
		plan + "--drain worker-9":                 `--drain: no node is named "worker-9"`,
		plan + "--node-selector pool=none":        "no node matches the node selector pool=none",
		plan + "--allow DisruptionBudget":         `consent does not lift "DisruptionBudget"`,
		plan + "--cooldown 5":                     `"5" is not a duration`,
		plan + "-o xml":                           "use one of wide, json, yaml, html",
		plan + "--scheduler-config mine.yaml":     "scheduler configuration mine.yaml",
		"nodes -f cluster.json -l pool=none":      "no node matches pool=none",
		"explain -f cluster.json web-0":           "pod/NAME or node/NAME",
		"explain -f cluster.json pod/absent":      `no node runs a pod "absent"`,
		"explain -f cluster.json po/db-0 -n x":    `pod "db-0" runs in namespace shop`,
		"explain -f cluster.json node/absent":     `there is no node "absent"`,
		"run --request dry.yaml":                  "sets dryRun or suspend",
		"move web-0 --to=":                        "--to is empty",
		"snapshot -f cluster.json absent/x":       "writing absent/x: ",
	} {
		stdout, stderr, err := execute("", line)
		if err == nil || stdout != "" || !strings.HasPrefix(stderr, "error: ") || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s\nprinted %q and %q, want an error with %q", line, stdout, stderr, want)
		}
	}
}

func TestListsInAPlanAreNeverNull(t *testing.T) {
	workspace(t)
	got := decode[map[string]json.RawMessage](t, "plan -f cluster.json --high 100")
	for _, key := range []string{"moves", "blocked", "nodes", "warnings"} {
		if string(got[key]) != "[]" {
			t.Errorf("%s is %s", key, got[key])
		}
	}
}

func TestYAMLAndStandardInputGiveTheSamePlan(t *testing.T) {
	workspace(t)
	stdout, _, err := execute(readFile(t, "cluster.json"), "plan -f - -o yaml")
	var got plan
	if err != nil || yaml.Unmarshal([]byte(stdout), &got) != nil || len(got.Moves) == 0 {
		t.Fatalf("%v:\n%s", err, stdout)
	}
	if diff := cmp.Diff(decode[plan](t, "plan -f cluster.json"), got); diff != "" {
		t.Error(diff)
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	workspace(t)
	const markup, controls = `"><script>alert(1)</script>`, "\x1b\x07\r\u009b\u202e"
	c := &fixture.Cluster{Namespace: markup + controls}
	full, empty := c.Node("full"+markup+controls).Name, c.Node("empty"+markup+controls).Name
	c.ReplicaSet("web"+markup+controls, fixture.Times(2, full))
	c.Bare("odd"+markup+controls, full, fixture.CPU("3"))
	c.ReplicaSet("plain", fixture.Times(2, full), fixture.Scheduler(markup+controls), fixture.CPU("1m"))
	save(t, "odd.json", c.Objects...)
	writeFile(t, "broken.json", `{"kind": "Pod", "metadata": {"name": "\u001b[2J"}}`)

	for _, line := range []string{"nodes", "plan", "plan -o wide", "plan -o json", "plan -o yaml", "plan -o html", "explain pod/plain-0", "plan -f broken.json"} {
		stdout, stderr, _ := execute("", line+" -f odd.json --high 70")
		if strings.HasSuffix(line, "yaml") {
			stdout = strings.ReplaceAll(stdout, "\u202e", "") // YAML counts it as printable.
		}
		if all := stdout + stderr; strings.ContainsAny(all, controls) || !strings.Contains(all, "alert(1)") && !strings.Contains(all, `\x1b[2J`) {
			t.Errorf("%s printed %q", line, all)
		}
	}
	if page := succeed(t, "plan -f odd.json --high 70 -o html"); strings.Contains(page, "<script") {
		t.Error("the page has a script")
	}
	if moves := decode[plan](t, "plan -f odd.json --high 70").Moves; len(moves) == 0 || moves[0].To != empty {
		t.Errorf("JSON does not keep the name whole: %+v", moves)
	}
}

func TestThePageHoldsTheWholePlanAndLoadsNothing(t *testing.T) {
	workspace(t)
	const line = "plan -f cluster.json --high 60"
	p, page := decode[plan](t, line), succeed(t, line+" -o html")
	if len(p.Moves) == 0 || len(p.Blocked) == 0 {
		t.Fatalf("the plan has %d moves and %d blocked pods", len(p.Moves), len(p.Blocked))
	}
	// worker-1 starts with 7.6 of 8 CPUs.
	want := []string{`<i style="width:95%"></i><u style="left:60%">`}
	for _, m := range p.Moves {
		want = append(want, fmt.Sprintf("<td>%s</td><td>%s</td><td>%s</td>", m.Pod, m.From, m.To))
	}
	for _, b := range p.Blocked {
		want = append(want, fmt.Sprintf("<td>%s</td><td>%s</td>", b.Pod, b.Node), "<b>"+string(b.Reason)+"</b>")
	}
	for _, part := range want {
		if !strings.Contains(page, part) {
			t.Errorf("the page lacks %s", part)
		}
	}
	// ZgotmplZ is what html/template leaves of a value that it distrusts.
	if found := regexp.MustCompile(`\b(src|href)=|url\(|@import|ZgotmplZ`).FindString(page); found != "" {
		t.Errorf("the page has %s", found)
	}
}

func TestASnapshotKeepsThePlanAndDropsSecrets(t *testing.T) {
	workspace(t)
	const secret = "hunter2"
	c := shop(fixture.Annotation("example.com/token", secret), func(p *corev1.PodTemplateSpec) {
		app := &p.Spec.Containers[0]
		app.Env, app.Command, app.Args = []corev1.EnvVar{{Name: "PASSWORD", Value: secret}}, []string{secret}, []string{secret}
		app.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{secret}}}}
	})
	c.Add(stored("first", 99), stored("second", 99))
	for _, object := range c.Objects {
		object := object.(metav1.Object)
		object.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: secret})
		if object.GetName() == "api-0" {
			object.SetAnnotations(map[string]string{v1alpha1.EvictableAnnotation: "false"})
		}
	}
	save(t, "full.json", c.Objects...)

	if text := succeed(t, "snapshot -f full.json"); strings.Contains(text, secret) {
		t.Errorf("the snapshot has the secret:\n%s", text)
	}
	succeed(t, "snapshot -f full.json small.json.gz")
	if !strings.HasPrefix(readFile(t, "small.json.gz"), "\x1f\x8b") {
		t.Error("the snapshot is not compressed")
	}
	for _, flags := range []string{"--high 30", "--even", "--drain worker-3", "--request second"} {
		if diff := cmp.Diff(succeed(t, "plan -o json -f full.json "+flags), succeed(t, "plan -o json -f small.json.gz "+flags)); diff != "" {
			t.Errorf("%s:\n%s", flags, diff)
		}
	}
	if policy := decode[plan](t, "plan -f small.json.gz").Policy; policy.Name != "" {
		t.Errorf("the snapshot's request %s became the policy", policy.Name)
	}
}

func TestASnapshotIsPlannedForWhenItWasTaken(t *testing.T) {
	workspace(t)
	soonAfterStart := fixture.LongAgo.Add(time.Minute).Format(time.RFC3339)
	text := regexp.MustCompile(`("name":"snapshot","creationTimestamp":")[^"]*`).ReplaceAllString(succeed(t, "snapshot -f cluster.json"), "${1}"+soonAfterStart)
	writeFile(t, "early.json", text)

	p := decode[plan](t, "plan -f early.json")
	if young := func(b v1alpha1.BlockedPod) bool { return b.Reason == v1alpha1.ReasonWorkloadUnsettled }; len(p.Moves) > 0 || !slices.ContainsFunc(p.Blocked, young) {
		t.Errorf("pods that were a minute old move: %v", p.Moves)
	}
	if len(decode[plan](t, "plan -f early.json --min-pod-age 30s").Moves) == 0 {
		t.Error("nothing moves with a lower minimum age")
	}
}

func TestASnapshotKeepsTheReadings(t *testing.T) {
	workspace(t)
	saveOtherClusters(t)
	succeed(t, "snapshot -f busy.json saved.json")
	got := decode[plan](t, "plan -f saved.json --usage --high 70")
	if len(got.Moves) != 1 || got.Moves[0].Pod != "web-4" {
		t.Errorf("got %+v", got)
	}
}

// Whether a sample taken just after a move still includes the pod cannot be told.
func TestNodesShowsTheReadingOfANodeThatAPodHasJustLeft(t *testing.T) {
	workspace(t)
	c, now := &fixture.Cluster{}, time.Now()
	c.Node("a")
	c.Node("b")
	_, pods := c.ReplicaSet("web", []string{"a", "b"})
	gone := pods[0].DeepCopy()
	gone.Name, gone.UID = "gone", "gone"
	move := testcluster.Move(gone, "b", v1alpha1.MoveSucceeded)
	move.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("PodMove"))
	move.Status.Subject.Usage = fixture.NodeSample("", now, 1600).Usage
	move.Status.EvictedAt, move.Status.FinishedAt.Time = &metav1.Time{Time: now.Add(-5 * time.Second)}, now
	c.Add(move, fixture.NodeSample("a", now, 2000), fixture.NodeSample("b", now, 400))
	save(t, "moved.json", c.Objects...)

	if out := succeed(t, "nodes -f moved.json --usage --high cpu=70"); !regexp.MustCompile(`(?m)^a +\S+ +50%`).MatchString(out) {
		t.Errorf("a uses 2 of its 4 CPUs, but:\n%s", out)
	}
}
