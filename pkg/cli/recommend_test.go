package cli_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

type overview struct {
	Summary     report.Verdict
	Recommended []v1alpha1.RebalanceRequest
	Outlook     outlook
	Findings    []struct {
		Title, Skipped, LeftOut, Request string
		Names                            []string
	}
}

type outlook struct {
	Moves        []report.RequestMove
	RemovedNodes []string
	AtRest       bool
}

func reportOn(t *testing.T, c *fixture.Cluster, flags string) overview {
	t.Helper()
	save(t, "subject.json", c.Objects...)
	return decode[overview](t, "report -f subject.json "+flags)
}

func (o overview) names() string {
	var names []string
	for _, request := range o.Recommended {
		names = append(names, request.Name)
	}
	return strings.Join(names, " ")
}

// drifted has one hot node and three that run little. All its pods would fit on two.
func drifted(options ...fixture.NodeOption) *fixture.Cluster {
	c := &fixture.Cluster{}
	for _, name := range []string{"hot", "a", "b", "c"} {
		c.Node(name, append(options, fixture.Size("10", "40Gi"))...)
	}
	c.ReplicaSet("web", slices.Concat(fixture.Times(9, "hot"), []string{"a", "b", "c"}), fixture.CPU("1"))
	return c
}

func TestTheRecommendationSuitsTheAutoscaler(t *testing.T) {
	workspace(t)
	karpenter := func(policy string) *fixture.Cluster {
		c := drifted(fixture.LaunchedBy("general"))
		if policy != "" {
			c.Add(fixture.NodePool("general", policy))
		}
		return c
	}
	withPod := func(name string) *fixture.Cluster {
		c := drifted()
		c.Owned("batch/v1", "Job", name, []string{"hot"}, fixture.CPU("1m"))
		return c
	}
	tainted := drifted()
	tainted.Node("idle", fixture.Taint("DeletionCandidateOfClusterAutoscaler", corev1.TaintEffectPreferNoSchedule))
	for name, test := range map[string]struct {
		cluster     *fixture.Cluster
		flags, want string
	}{
		"none":                        {drifted(), "", "load"},
		"its pod":                     {withPod("aws-cluster-autoscaler"), "", "packing headroom"},
		"its taint":                   {tainted, "", "packing headroom"},
		"only OpenShift's operator":   {withPod("cluster-autoscaler-operator"), "", "load"},
		"out of sight":                {drifted(), "--cluster-autoscaler", "packing headroom"},
		"turned off":                  {withPod("cluster-autoscaler"), "--cluster-autoscaler=false", "load"},
		"Karpenter waits":             {karpenter("WhenEmpty"), "", "packing headroom"},
		"Karpenter consolidates":      {karpenter("WhenEmptyOrUnderutilized"), "", ""},
		"its NodePool was not read":   {karpenter(""), "", ""},
		"it has every node to itself": {karpenter("WhenEmptyOrUnderutilized"), "--cluster-autoscaler", ""},
	} {
		if got := reportOn(t, test.cluster, test.flags).names(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
	if got := reportOn(t, drifted(), "").Summary.Wasted; !strings.HasPrefix(got, "2 of 4 nodes could be emptied, but nothing") {
		t.Errorf("without an autoscaler, got %q", got)
	}
}

func TestPackingLeavesTheNodesThatKarpenterConsolidates(t *testing.T) {
	workspace(t)
	c := drifted(fixture.LaunchedBy("waits"))
	c.Node("own", fixture.LaunchedBy("packs"))
	c.ReplicaSet("api", []string{"own", "hot"}, fixture.CPU("100m"))
	c.Add(fixture.NodePool("waits", "WhenEmpty"), fixture.NodePool("packs", "WhenEmptyOrUnderutilized"))
	c.ReplicaSet("big", fixture.Times(2, "own"), fixture.CPU("1800m"))
	o := reportOn(t, c, "").Outlook
	touchesOwn := func(m report.RequestMove) bool { return m.From == "own" || m.To == "own" }
	if len(o.RemovedNodes) == 0 || slices.ContainsFunc(o.Moves, touchesOwn) {
		t.Errorf("%v would go, by the moves %v", o.RemovedNodes, o.Moves)
	}
}

func TestANodeThatDaemonSetsKeepOverHalfFullCanGo(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	c.Node("large", fixture.Size("16", "64Gi"))
	c.Node("small", fixture.Size("2", "8Gi"))
	c.Node("medium", fixture.Size("8", "32Gi"))
	c.Owned("apps/v1", "DaemonSet", "agent", []string{"large", "medium", "small"}, fixture.CPU("1200m"))
	c.Bare("anchor", "medium")
	c.ReplicaSet("web", slices.Concat(fixture.Times(8, "large"), []string{"small"}), fixture.CPU("700m"))
	c.Bare("other-anchor", "large")
	if diff := cmp.Diff([]string{"small"}, reportOn(t, c, "--cluster-autoscaler").Outlook.RemovedNodes); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyNodesWhosePodsCanUseSpotAreOfferedToIt(t *testing.T) {
	workspace(t)
	const key = "karpenter.sh/capacity-type"
	c, onDemand := &fixture.Cluster{}, fixture.NodeLabel(key, "on-demand")
	c.Node("spot-1", fixture.NodeLabel(key, "spot"), fixture.Size("32", "128Gi"))
	c.Node("spot-2", fixture.NodeLabel(key, "spot"), fixture.Size("32", "128Gi"))
	c.Node("plain", onDemand)
	c.Node("gpu", onDemand, fixture.HasGPUs(1))
	c.Node("pinned", onDemand)
	c.Node("database", onDemand)
	c.Node("control", fixture.NodeLabel("node-role.kubernetes.io/control-plane", ""))
	c.Bare("anchor-1", "spot-1")
	c.Bare("anchor-2", "spot-2")
	c.ReplicaSet("web", []string{"plain", "control", "spot-1"})
	c.ReplicaSet("train", []string{"gpu", "gpu"}, fixture.GPUs(1))
	c.ReplicaSet("ledger", []string{"pinned", "pinned"}, fixture.NodeSelector(key, "on-demand"))
	_, pods := c.StatefulSet("db", []string{"database", "database"})
	for _, pod := range pods {
		c.Disk(pod)
	}
	o := reportOn(t, c, "--cluster-autoscaler")
	for _, f := range o.Findings {
		if strings.Contains(f.Title, "spot") && (len(f.Names) != 1 || !strings.HasPrefix(f.Names[0], "plain ")) {
			t.Errorf("%s: %v", f.Title, f.Names)
		}
	}
	if !strings.Contains(o.names(), "back-to-spot") || slices.ContainsFunc(o.Outlook.Moves, func(m report.RequestMove) bool { return m.From == "database" }) {
		t.Errorf("%s make the moves %v", o.names(), o.Outlook.Moves)
	}
}

func TestACureThatCostsMoreThanItGainsIsLeftOut(t *testing.T) {
	workspace(t)
	for _, test := range []struct {
		pods      int
		cpu, want string
	}{{10, "950m", "load"}, {100, "95m", ""}} {
		c := &fixture.Cluster{}
		c.Node("hot", fixture.Size("10", "40Gi"))
		c.Node("idle", fixture.Size("10", "40Gi"))
		c.ReplicaSet("web", append(fixture.Times(test.pods, "hot"), "idle"), fixture.CPU(test.cpu))
		if got := reportOn(t, c, "").names(); got != test.want {
			t.Errorf("%d pods: got %q, want %q", test.pods, got, test.want)
		}
	}
	text := succeed(t, "report -f subject.json")
	wantText(t, text, "Left out: hot nodes, by requests (1), as it would take 27 moves to mend 1 of them.")
	if strings.Contains(text, "Hot nodes") || strings.Contains(text, "more pods than") {
		t.Errorf("got\n%s", text)
	}
}

func TestARequestOfTheClusterIsNeitherDoubledNorOverwritten(t *testing.T) {
	workspace(t)
	for name, test := range map[string]struct{ spec, flags, want string }{
		"the same goal, with a line of its own": {`{intervalSeconds: 60, podScope: All, load: {high: {cpu: 95}}}`, "", ""},
		"suspended":                             {`{intervalSeconds: 60, podScope: All, load: {}, suspend: true}`, "", ""},
		"packing, by an unseen autoscaler":      {`{intervalSeconds: 60, podScope: All, drain: {below: {cpu: 5}}}`, "", ""},
		"for another namespace":                 {`{intervalSeconds: 60, podScope: All, load: {}, namespaces: [other]}`, "", "load-2"},
		"for the namespace in question":         {`{intervalSeconds: 60, podScope: All, load: {high: {cpu: 95}}, namespaces: [default]}`, "-n default", ""},
		"a dry run":                             {`{intervalSeconds: 60, podScope: All, load: {}, dryRun: true}`, "", "load-2"},
		"another goal, which mends it too":      {`{intervalSeconds: 60, podScope: All}`, "", ""},
	} {
		writeFile(t, "load.yaml", authored("load", test.spec))
		if got := reportOn(t, drifted(), "-f load.yaml "+test.flags).names(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestPackingFillsNoNodeToTheBrim(t *testing.T) {
	workspace(t)
	save(t, "drifted.json", drifted().Objects...)
	type scene struct{ Fullest report.Load }
	o := decode[struct{ Outlook struct{ After scene } }](t, "report -f drifted.json --cluster-autoscaler")
	if got := o.Outlook.After.Fullest.Percent; got != 90 {
		t.Errorf("the fullest node ends at %g%%", got)
	}
	writeFile(t, "own.yaml", authored("own", `{intervalSeconds: 60, podScope: All, load: {high: {cpu: 100}}}`))
	if got := reportOn(t, drifted(), "--cluster-autoscaler -f own.yaml").names(); got != "packing" {
		t.Errorf("beside a line of the user's own, got %q", got)
	}
	writeFile(t, "own.yaml", authored("own", `{intervalSeconds: 60, podScope: All, load: {high: {cpu: 100}}, suspend: true}`))
	if got := reportOn(t, drifted(), "--cluster-autoscaler -f own.yaml").names(); got != "packing headroom" {
		t.Errorf("beside a line that is suspended, got %q", got)
	}
}

func TestPackingLeavesPodSlotsFreeAndCountsEmptyNodesApart(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	c.Node("snug", func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("10") })
	for i := range 8 {
		c.Bare(fmt.Sprint("anchor", i), "snug", fixture.CPU("300m"))
	}
	c.Node("roomy")
	c.Bare("anchor", "roomy", fixture.CPU("10m"))
	c.Node("idle")
	deploy(c, "api", []string{"idle"}, fixture.CPU("10m"))
	deploy(c, "web", []string{"idle"}, fixture.CPU("10m"))
	c.Node("empty")
	wantText(t, reportOn(t, c, "--cluster-autoscaler").Summary.Wasted, "could go", "besides 1 empty node")
	type scene struct{ Fullest report.Load }
	o := decode[struct{ Outlook struct{ After scene } }](t, "report -f subject.json --cluster-autoscaler")
	if got := o.Outlook.After.Fullest; got.Resource != corev1.ResourcePods || got.Percent > 90 {
		t.Errorf("the fullest node ends at %+v", got)
	}
}

func TestNoRecommendedRequestSendsADatabaseToSpot(t *testing.T) {
	workspace(t)
	const key = "karpenter.sh/capacity-type"
	c := drifted(fixture.NodeLabel(key, "spot"))
	c.Node("database", fixture.NodeLabel(key, "on-demand"))
	_, pods := c.StatefulSet("db", fixture.Times(2, "database"), fixture.CPU("1900m"))
	for _, pod := range pods {
		c.Disk(pod)
	}
	for _, flags := range []string{"", "--cluster-autoscaler"} {
		o := reportOn(t, c, flags)
		if len(o.Outlook.Moves) == 0 || slices.ContainsFunc(o.Outlook.Moves, func(m report.RequestMove) bool { return m.From == "database" }) {
			t.Errorf("%s make the moves %v", o.names(), o.Outlook.Moves)
		}
	}
}

func TestTheFirstLinesSayWhatTheRequestsWouldMakeWorse(t *testing.T) {
	workspace(t)
	const key = "karpenter.sh/capacity-type"
	c := &fixture.Cluster{}
	c.Node("spot", fixture.NodeLabel(key, "spot"))
	c.Node("spare", fixture.NodeLabel(key, "on-demand"), fixture.Size("8", "32Gi"))
	c.Node("costly", fixture.NodeLabel(key, "on-demand"))
	c.Bare("anchor", "spare")
	c.ReplicaSet("api", []string{"spot"}, fixture.CPU("2"))
	deploy(c, "web", []string{"costly"}, fixture.CPU("2"))
	wantText(t, reportOn(t, c, "--cluster-autoscaler").Summary.Next, "Weigh this first: the fullest node ends at cpu 100%")
	if got := reportOn(t, drifted(), "--cluster-autoscaler").Summary.Next; strings.Contains(got, "fullest") {
		t.Errorf("for a packing up to 90%%, got %q", got)
	}
}

func TestWasteThatARequestInForceKeepsIsNotCalledNothing(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	nodes := []string{c.Node("a").Name, c.Node("b").Name, c.Node("c").Name}
	for _, node := range nodes {
		deploy(c, "on-"+node, []string{node}, fixture.CPU("1600m"))
	}
	c.Node("d")
	deploy(c, "on-d", []string{"d"}, fixture.CPU("1600m"))
	writeFile(t, "own.yaml", authored("mine", `{intervalSeconds: 60, podScope: All, load: {high: {cpu: 50}}}`))
	wantText(t, reportOn(t, c, "--cluster-autoscaler -f own.yaml").Summary.Wasted, "some nodes might go")
	wantText(t, succeed(t, "report -f subject.json --cluster-autoscaler -f own.yaml"), "Left out: nodes whose pods fit elsewhere, as the moves would be undone", "mine")
}

func TestReportReadsItsOwnEmptyFileAndQuestionsDoubtfulInput(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	c.Node("only")
	deploy(c, "web", []string{"only"})
	if got := reportOn(t, c, "").names(); got != "" {
		t.Errorf("with no second node, got %q", got)
	}
	writeFile(t, "none.yaml", succeed(t, "report -f subject.json -o requests"))
	succeed(t, "report -f subject.json -f none.yaml")

	writeFile(t, "twice.yaml", authored("load", `{intervalSeconds: 60, load: {}}`)+"---\n"+authored("load", `{intervalSeconds: 60}`))
	for line, want := range map[string]string{
		"report -f twice.yaml": `two requests in the files are named "load"`,
		"report -n nosuch":     `namespace "nosuch" has no pod`,
	} {
		_, stderr, _ := execute("", line+" -f subject.json")
		wantText(t, stderr, want)
	}
}

func TestTheLineOfARequestInForceSaysWhatIsHotButNotWhatIsWasted(t *testing.T) {
	workspace(t)
	writeFile(t, "own.yaml", authored("load", `{intervalSeconds: 60, podScope: All, load: {high: {cpu: 95}}}`)+"---\n"+
		authored("timid", `{intervalSeconds: 60, podScope: All, drain: {below: {cpu: 5}}}`))
	got := reportOn(t, drifted(), "--cluster-autoscaler -f own.yaml").Summary
	want := report.Verdict{AtRisk: []string{}, Wasted: "2 of 4 nodes could be emptied, but request timid is set to leave them", Next: "nothing more to recommend"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// carryOut makes the moves of an outlook on the objects themselves, and removes its nodes.
func carryOut(c *fixture.Cluster, o outlook) {
	pods := testcluster.All[*corev1.Pod](c.Objects)
	for _, move := range o.Moves {
		i := slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.Namespace == move.Namespace && p.Name == move.Pod })
		pods[i].Spec.NodeName = move.To
	}
	c.Objects = slices.DeleteFunc(c.Objects, func(object runtime.Object) bool {
		node, isNode := object.(*corev1.Node)
		pod, isPod := object.(*corev1.Pod)
		return isNode && slices.Contains(o.RemovedNodes, node.Name) || isPod && slices.Contains(o.RemovedNodes, pod.Spec.NodeName)
	})
}

// unedited returns a lopsided cluster in three zones, on spot and on demand, with lone replicas and broken spreads.
func unedited(seed uint64) *fixture.Cluster {
	random, c := rand.New(rand.NewPCG(seed, 1)), &fixture.Cluster{}
	nodes, free := make([]string, 6+random.IntN(4)), map[string]int{}
	for i := range nodes {
		capacity := fixture.NodeLabel("karpenter.sh/capacity-type", []string{"spot", "on-demand"}[random.IntN(2)])
		nodes[i] = c.Node(fmt.Sprint("n", i), fixture.Zone(fmt.Sprint("z", i%3)), capacity).Name
		free[nodes[i]] = 4000
	}
	for i := range len(nodes) {
		app, millis := fmt.Sprint("app", i), 250*(1+random.IntN(4))
		var homes []string
		for range 1 + random.IntN(4) {
			node := nodes[random.IntN(1+random.IntN(len(nodes)))]
			if free[node] >= millis {
				homes, free[node] = append(homes, node), free[node]-millis
			}
		}
		options := []fixture.PodOption{fixture.CPU(fmt.Sprint(millis, "m"))}
		if i%4 == 0 {
			options = append(options, fixture.Spread(app, corev1.LabelTopologyZone))
		}
		deploy(c, app, homes, options...)
	}
	return c
}

func TestTheRecommendedRequestsComeToRestWhereTheReportSaysAndLeaveNothingToRecommend(t *testing.T) {
	workspace(t)
	sets, moves := 0, 0
	for seed := range uint64(12) {
		c, flags := unedited(seed), fmt.Sprint("--cluster-autoscaler=", seed%2 == 0)
		first := reportOn(t, c, flags)
		if len(first.Recommended) == 0 {
			continue
		}
		writeFile(t, "requests.yaml", succeed(t, "report -f subject.json -o requests "+flags))
		if len(first.Recommended) > 1 {
			sets++
			if diff := cmp.Diff(first.Outlook, decode[outlook](t, "plan -f subject.json --request requests.yaml "+flags)); diff != "" {
				t.Errorf("seed %d: plan differs from report:\n%s", seed, diff)
			}
		}
		carryOut(c, first.Outlook)
		moves += len(first.Outlook.Moves)
		second := reportOn(t, c, "-f requests.yaml "+flags)
		if !first.Outlook.AtRest || second.names() != "" || len(second.Outlook.Moves) > 0 {
			t.Errorf("seed %d: after %q, it recommends %q and would move %v", seed, first.names(), second.names(), second.Outlook.Moves)
		}
	}
	if sets < 5 || moves < 30 {
		t.Errorf("only %d sets of several requests, and %d moves", sets, moves)
	}
}

func TestSeveralRequestsArePlannedTogether(t *testing.T) {
	workspace(t)
	save(t, "drifted.json", drifted().Objects...)
	writeFile(t, "set.yaml", authored("load", "{intervalSeconds: 60, load: {high: {cpu: 70}}}")+"---\n"+
		authored("packing", "{intervalSeconds: 60, drain: {below: {cpu: 50}}}")+"---\n"+authored("paused", "{suspend: true}"))
	for _, flags := range []string{"-f set.yaml", "--request set.yaml", "-f set.yaml -o html"} {
		wantText(t, succeed(t, "plan -f drifted.json --cluster-autoscaler "+flags),
			"by 3 requests. 2 of 4 nodes could go", "relieves 1 node", "empties 2 nodes", "is suspended", "cpu 70%")
	}
	wantText(t, succeed(t, "plan -f drifted.json -f set.yaml"), "Nothing was seen that would remove")
	if moves := decode[outlook](t, "plan -f drifted.json -f set.yaml -n other").Moves; len(moves) > 0 {
		t.Errorf("pods of another namespace move: %v", moves)
	}
	writeFile(t, "plan.json", succeed(t, "plan -f drifted.json -f set.yaml -o json"))
	if _, stderr, err := execute("", "run --plan plan.json --dry-run"); err == nil || !strings.Contains(stderr, "several requests") {
		t.Errorf("got %v, %s", err, stderr)
	}
}
