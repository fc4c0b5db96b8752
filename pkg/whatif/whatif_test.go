package whatif_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/klog/v2"

	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/whatif"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

const zone, host = corev1.LabelTopologyZone, corev1.LabelHostname

// zoned has nodes of 4 CPUs, each in the zone that its name starts with.
func zoned(nodes string) *fixture.Cluster {
	c := &fixture.Cluster{}
	for _, name := range on(nodes) {
		c.Node(name, fixture.Zone(name[:1]))
	}
	return c
}

func on(nodes string) []string { return strings.Fields(nodes) }

func losing(nodes string) whatif.Question {
	return whatif.Question{Losses: []whatif.Loss{{Name: nodes, Nodes: on(nodes)}}}
}

func removing(nodes string) whatif.Question { return whatif.Question{Remove: on(nodes)} }

func lastSpread(edit func(*corev1.TopologySpreadConstraint)) fixture.PodOption {
	return func(t *corev1.PodTemplateSpec) { edit(&t.Spec.TopologySpreadConstraints[0]) }
}

var (
	honoursTaints = lastSpread(func(c *corev1.TopologySpreadConstraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) })
	threeDomains  = lastSpread(func(c *corev1.TopologySpreadConstraint) { c.MinDomains = new(int32(3)) })
)

func answer(t *testing.T, c *fixture.Cluster, q whatif.Question) *whatif.Answer {
	t.Helper()
	q.Snapshot, q.Profiles, q.Advise = testcluster.Snapshot(c.Objects), testcluster.Profiles(t), true
	got, err := whatif.Ask(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func ask(t *testing.T, c *fixture.Cluster, q whatif.Question) *whatif.Scenario {
	t.Helper()
	return answer(t, c, q).Scenarios[0]
}

// wantShort compares the short workloads, each as "name running/wanted".
func wantShort(t *testing.T, s *whatif.Scenario, want ...string) {
	t.Helper()
	var got []string
	for _, w := range s.Workloads {
		got = append(got, fmt.Sprintf("%s %d/%d", w.Name.Name, w.Running, w.Wanted))
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("short (-want +got):\n%s", diff)
	}
}

// wantText looks for each part in the reason and the advice of the first short workload.
func wantText(t *testing.T, s *whatif.Scenario, parts ...string) {
	t.Helper()
	text := s.Workloads[0].Reason + " | " + strings.Join(s.Workloads[0].Advice, " | ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %q", part, text)
		}
	}
}

func spreadOverThreeZones(options ...fixture.PodOption) *fixture.Cluster {
	c := zoned("a b c")
	c.ReplicaSet("web", on("a a b b c c"), slices.Insert(options, 0, fixture.Spread("web", zone))...)
	return c
}

func TestADeadZoneStillCountsForAHardSpread(t *testing.T) {
	s := ask(t, spreadOverThreeZones(), losing("c"))
	wantShort(t, s, "web 4/6")
	wantText(t, s, "not placed: 0/3 nodes are available: 2 node(s) didn't match pod topology spread constraints, 1 node(s) were lost",
		"nodeTaintsPolicy: Honor")
	wantShort(t, ask(t, spreadOverThreeZones(honoursTaints), losing("c")))
	wantShort(t, ask(t, spreadOverThreeZones(), removing("c")))
}

func TestMinDomainsOutlastsARemovedZone(t *testing.T) {
	s := ask(t, spreadOverThreeZones(threeDomains), removing("c"))
	wantShort(t, s, "web 4/6")
	wantText(t, s, "take minDomains out")
}

func TestAdviceThatDoesNotWorkIsNotGiven(t *testing.T) {
	s := ask(t, spreadOverThreeZones(threeDomains), losing("c"))
	want := []string{"set whenUnsatisfiable: ScheduleAnyway in its topology spread"}
	if !slices.Equal(s.Workloads[0].Advice, want) {
		t.Errorf("with minDomains, honouring taints is no cure, but the advice is %q", s.Workloads[0].Advice)
	}
}

func TestRoomInPiecesIsNoRoom(t *testing.T) {
	c := zoned("a b c")
	c.ReplicaSet("web", on("a b"), fixture.CPU("2"))
	c.ReplicaSet("large", on("c"), fixture.CPU("3"))
	s := ask(t, c, losing("c"))
	wantShort(t, s, "large 0/1")
	wantText(t, s, "2 Insufficient cpu", "add 1 node like a, in zone a")
}

func TestPreemptionPassesTheLossDown(t *testing.T) {
	c := zoned("a b c")
	c.ReplicaSet("batch", on("a"), fixture.CPU("3"), fixture.NodeSelector(zone, "a"))
	c.ReplicaSet("cache", on("b"), fixture.CPU("3"), fixture.Priority(10))
	c.ReplicaSet("web", on("c"), fixture.CPU("3"), fixture.Priority(100))
	s := ask(t, c, losing("c"))
	wantShort(t, s, "batch 0/1")
	wantText(t, s, "preempted by default/web")
}

func TestAVictimPreemptsInItsTurn(t *testing.T) {
	c := zoned("a b c")
	c.ReplicaSet("batch", on("a"), fixture.CPU("3"))
	c.ReplicaSet("cache", on("b"), fixture.CPU("3"), fixture.Priority(10))
	c.ReplicaSet("web", on("c"), fixture.CPU("3"), fixture.Priority(100), fixture.NodeSelector(zone, "b"))
	s := ask(t, c, losing("c"))
	wantShort(t, s, "batch 0/1")
	wantText(t, s, "preempted by default/cache")
}

func TestPreemptionTakesFewPodsAndSparesBudgets(t *testing.T) {
	c := zoned("a b c")
	c.ReplicaSet("guarded", on("a"), fixture.CPU("4"))
	c.Budget("guarded", 0)
	c.ReplicaSet("batch", on("b b b b"), fixture.CPU("1"))
	c.ReplicaSet("web", on("c"), fixture.CPU("2"), fixture.Priority(100))
	wantShort(t, ask(t, c, losing("c")), "batch 2/4")
}

func TestAPodThatNeverPreemptsStillGoesFirst(t *testing.T) {
	never := func(t *corev1.PodTemplateSpec) { t.Spec.PreemptionPolicy = new(corev1.PreemptNever) }
	c := zoned("a c1 c2")
	c.ReplicaSet("batch", on("c1"), fixture.CPU("3"))
	c.ReplicaSet("web", on("c2"), fixture.CPU("3"), fixture.Priority(100), never)
	wantShort(t, ask(t, c, losing("c1 c2")), "batch 0/1")
	c.ReplicaSet("filler", on("a"), fixture.CPU("3"))
	wantShort(t, ask(t, c, losing("c2")), "web 0/1")
}

func TestPreemptionLiftsAnAntiAffinity(t *testing.T) {
	c := zoned("a c")
	c.ReplicaSet("batch", on("a"))
	c.ReplicaSet("web", on("c"), fixture.Priority(100), fixture.Apart("batch", host))
	wantShort(t, ask(t, c, losing("c")), "batch 0/1")
}

func TestAStatefulSetWaitsForALostPodButNotForARemovedOne(t *testing.T) {
	c := zoned("a b c")
	c.StatefulSet("db", on("a b c"))
	s := ask(t, c, losing("c"))
	wantShort(t, s, "db 2/3")
	wantText(t, s, "terminating on a lost node", corev1.TaintNodeOutOfService)
	wantShort(t, ask(t, c, removing("c")))
}

func TestAZonalVolumeStaysInItsZone(t *testing.T) {
	c := zoned("a b1 b2")
	_, pods := c.StatefulSet("db", on("b1"))
	c.Disk(pods[0], "b")
	wantShort(t, ask(t, c, removing("b1")))
	s := ask(t, c, removing("b1 b2"))
	wantShort(t, s, "db 0/1")
	wantText(t, s, "PersistentVolume's node affinity")
}

func TestAStatefulSetMakesItsPodsInOrder(t *testing.T) {
	c := zoned("a b1 b2")
	set, pods := c.StatefulSet("db", on("b1 b2"))
	c.Disk(pods[0], "b")
	wantShort(t, ask(t, c, removing("b1 b2")), "db 0/2")
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	wantShort(t, ask(t, c, removing("b1 b2")), "db 1/2")
}

func TestSomePodsNeverComeBack(t *testing.T) {
	c := zoned("a c")
	c.Owned("apps/v1", "DaemonSet", "agent", on("a c"))
	c.Owned("batch/v1", "Job", "job", on("c"))
	c.ReplicaSet("impatient", on("c"), fixture.Impatient)
	c.ReplicaSet("a-tolerant", on("c"), fixture.ToleratesAll)
	c.Bare("bare", "c")
	s := ask(t, c, losing("c"))
	wantShort(t, s, "a-tolerant 0/1", "bare-0 0/1")
	wantText(t, s, "for ever", "tolerationSeconds")
	wantShort(t, ask(t, c, removing("c")), "bare-0 0/1")
}

func TestAffinityCountsTerminatingPods(t *testing.T) {
	c := zoned("a b1 b2")
	c.ReplicaSet("apart", on("a b1"), fixture.Apart("apart", zone))
	s := ask(t, c, losing("b1"))
	wantShort(t, s, "apart 1/2")
	wantText(t, s, "anti-affinity", "preferred", corev1.TaintNodeOutOfService)
	wantShort(t, ask(t, c, removing("b1")))

	c = zoned("a b")
	c.ReplicaSet("together", on("b b"), fixture.Beside("together", zone))
	wantShort(t, ask(t, c, losing("b")), "together 0/2")
	wantShort(t, ask(t, c, removing("b")))
}

func TestAPodWaitsForTheOneThatItMustBeBeside(t *testing.T) {
	c := zoned("a b")
	c.ReplicaSet("app", on("b"), fixture.Beside("cache", host))
	c.ReplicaSet("cache", on("b"))
	wantShort(t, ask(t, c, losing("b")))
}

func TestWorkloadsAreGradedByTheirBudgets(t *testing.T) {
	c := zoned("a b c")
	for _, app := range on("loose tight half") {
		c.ReplicaSet(app, on("a b c"), fixture.CPU("100m"), fixture.Apart(app, host))
	}
	c.Budget("loose", 1)
	c.Budget("tight", 0)
	half := c.Budget("half", 0)
	half.Spec.MaxUnavailable, half.Spec.MinAvailable = nil, new(intstr.FromString("67%")) // 3 of 3, rounded up
	got := map[string]whatif.Severity{}
	for _, w := range ask(t, c, losing("c")).Workloads {
		got[w.Name.Name] = w.Severity
	}
	want := map[string]whatif.Severity{"loose": whatif.Reduced, "tight": whatif.UnderBudget, "half": whatif.UnderBudget}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestALoneReplicaRecoversAfterAGap(t *testing.T) {
	c := zoned("a b")
	c.ReplicaSet("lone", on("b"))
	c.ReplicaSet("pair", on("a b"))
	c.ReplicaSet("tied", on("a"))
	got := ask(t, c, losing("b")).Recovered
	if len(got) != 2 || !got[0].Interrupted() || got[1].Interrupted() || len(got[0].Advice) != 1 || len(got[1].Advice) != 0 {
		t.Errorf("want lone interrupted, with advice, and pair not: %+v", got)
	}
}

func TestWhatIsShortTodayIsMarkedAndWhatWouldFitIsNot(t *testing.T) {
	c := zoned("a b")
	c.Pending("huge", fixture.CPU("9"))
	c.Pending("small", fixture.NodeSelector(zone, "a"))
	c.Pending("gated", func(t *corev1.PodTemplateSpec) { t.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "queue"}} })
	c.Pending("nominee", fixture.CPU("3"), fixture.NodeSelector(zone, "a")).Status.NominatedNodeName = "a"
	s := ask(t, c, losing("b"))
	wantShort(t, s, "huge-0 0/1")
	if !s.Workloads[0].Already {
		t.Error("huge is blamed on the loss")
	}
}

func TestANodeThatIsNotReadyIsLostAlready(t *testing.T) {
	c := zoned("a b")
	c.Node("c").Status.Conditions[0].Status = corev1.ConditionUnknown
	c.ReplicaSet("web", on("b c"), fixture.CPU("3"))
	wantShort(t, ask(t, c, whatif.Question{}))
	wantShort(t, ask(t, c, losing("a")), "web 1/2")
}

func TestATerminatingPodFreesItsRoom(t *testing.T) {
	c := zoned("a b")
	c.Bare("old", "a", fixture.CPU("3")).DeletionTimestamp = &fixture.LongAgo
	c.ReplicaSet("web", on("b"), fixture.CPU("3"))
	wantShort(t, ask(t, c, losing("b")))
}

// deploy puts a ReplicaSet under a Deployment.
func deploy(set *appsv1.ReplicaSet, name string) {
	set.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: name, UID: "deployment", Controller: new(true)}}
}

func TestTheRevisionsOfADeploymentCountTogether(t *testing.T) {
	c := zoned("a b")
	for _, revision := range on("web-old web-new") {
		set, _ := c.ReplicaSet(revision, on("a b"), fixture.CPU("2"))
		deploy(set, "web")
	}
	s := ask(t, c, losing("b"))
	wantShort(t, s, "web 2/4")
	if s.Workloads[0].Kind != "Deployment" {
		t.Errorf("its kind is %s", s.Workloads[0].Kind)
	}
}

func TestTheSurgeOfARolloutIsNotWanted(t *testing.T) {
	c := zoned("a b c")
	for revision, nodes := range map[string]string{"web-old": "a b", "web-new": "c"} {
		set, _ := c.ReplicaSet(revision, on(nodes), fixture.CPU("3"))
		deploy(set, "web")
		set.Annotations = map[string]string{"deployment.kubernetes.io/desired-replicas": "2"}
	}
	wantShort(t, ask(t, c, losing("c")))
	wantShort(t, ask(t, c, losing("b c")), "web 1/2")
}

func TestPodsOfAnUnknownSchedulerArePlacedWithAWarning(t *testing.T) {
	c := zoned("a b")
	c.ReplicaSet("web", on("b"), fixture.Scheduler("volcano"))
	got := answer(t, c, losing("b"))
	wantShort(t, got.Scenarios[0])
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "volcano") {
		t.Errorf("warnings: %q", got.Warnings)
	}
}

func wantNodes(t *testing.T, s *whatif.Scenario, want int) {
	t.Helper()
	wantShort(t, s)
	if s.NodesNeeded == nil || *s.NodesNeeded != want {
		t.Errorf("%d nodes are added, and %d are needed", s.NodesAdded, want)
	}
}

func TestACopyHasItsOwnHostnameAndOnlyLastingTaints(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a", fixture.Cordoned, fixture.Taint(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule),
		fixture.Taint("ToBeDeletedByClusterAutoscaler", corev1.TaintEffectNoSchedule))
	c.Node("gpu", fixture.Taint("gpu", corev1.TaintEffectNoSchedule))
	c.Node("b")
	c.Node("c")
	c.ReplicaSet("web", on("a b c"), fixture.Apart("web", host))
	q := losing("b c")
	q.Like = "a"
	wantNodes(t, ask(t, c, q), 2)
	q.Like = "gpu"
	s := ask(t, c, q)
	wantShort(t, s, "web 1/3")
	if s.NodesNeeded != nil || s.NodesAdded != 0 {
		t.Errorf("%d tainted nodes are said to help", s.NodesAdded)
	}
}

func TestACopyOfANodeThatIsStillStartingTakesPods(t *testing.T) {
	for _, key := range []string{"node.cilium.io/agent-not-ready", "karpenter.sh/unregistered", "readiness.k8s.io/network"} {
		c := &fixture.Cluster{}
		c.Node("new", fixture.Taint(key, corev1.TaintEffectNoSchedule))
		c.Node("old")
		c.ReplicaSet("web", on("old"))
		q := losing("old")
		q.Like = "new"
		t.Run(key, func(t *testing.T) { wantNodes(t, ask(t, c, q), 1) })
	}
}

func TestACopyHasItsDaemonsAndItsVolumeLimit(t *testing.T) {
	c := zoned("a b")
	c.Owned("apps/v1", "DaemonSet", "agent", on("a"), fixture.CPU("1"))
	c.ReplicaSet("web", on("b b"), fixture.CPU("2"))
	q := removing("a b")
	q.Like = "a"
	wantNodes(t, ask(t, c, q), 2)

	c = zoned("a1 a2")
	driver := storagev1.CSINodeDriver{Name: "disk.example.com", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}}
	c.Add(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "a1"}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}}})
	_, pods := c.StatefulSet("db", on("a2 a2 a2"))
	for _, pod := range pods {
		c.Disk(pod, "a")
	}
	q = removing("a2")
	q.Like = "a1"
	wantNodes(t, ask(t, c, q), 2)
}

// A cluster of this size is searched in windows, and whole groups of nodes are passed over.
func TestALargeClusterFindsItsLastNode(t *testing.T) {
	c := &fixture.Cluster{}
	var nodes []string
	for i := range 300 {
		nodes = append(nodes, fmt.Sprintf("n%03d", i))
		c.Node(nodes[i], fixture.Zone(fmt.Sprint(i%3)))
	}
	c.ReplicaSet("wide", nodes[:299], fixture.Apart("wide", host), fixture.Spread("wide", zone), fixture.Spread("wide", host))
	wantShort(t, ask(t, c, removing("n002")))
	wantShort(t, ask(t, c, removing("n002 n005")), "wide 298/299")
}
