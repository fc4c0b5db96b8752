package cli_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

// One light node can be emptied as it is, and the other only because its lone replica starts first.
func TestAReportGivesTheSpendAndPricesWhatItRecommends(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	c.Node("large", fixture.Size("32", "64Gi"), fixture.Price("2"))
	c.Node("light", fixture.Price("0.5"))
	c.Node("single", fixture.Price("0.25"))
	c.Node("parked", fixture.Cordoned)
	c.Bare("anchor", "large", fixture.CPU("17"))
	c.ReplicaSet("web", []string{"light", "parked"})
	deploy(c, "lone", []string{"single"})
	save(t, "priced.json", c.Objects...)
	for _, format := range []string{"", " -o html"} {
		wantText(t, succeed(t, "report -f priced.json --cluster-autoscaler"+format), "2.75 an hour, or 2007.50 a month; no price is known for parked",
			"2 of 4 nodes could go, which saves 547.50 a month", "1460.00")
	}
	wantText(t, succeed(t, "plan -f priced.json --below 50 --all-pods --start-first"), "0.75 an hour")
	wantText(t, fmt.Sprint(decode[struct{ Spend struct{ Hourly float64 } }](t, "report -f priced.json")), "2.75")
	if text := succeed(t, "report -f cluster.json"); strings.Contains(text, "Spend") || strings.Contains(text, "Karpenter") {
		t.Errorf("without prices or Karpenter, got:\n%s", text)
	}
}

func TestNodePoolsAmongTheFilesCountAndASnapshotKeepsThem(t *testing.T) {
	workspace(t)
	c := shop()
	for _, object := range c.Objects {
		if node, ok := object.(*corev1.Node); ok {
			fixture.LaunchedBy("general")(node)
		}
	}
	save(t, "nodes.json", c.Objects...)
	wantText(t, succeed(t, "report -f nodes.json"), "no NodePool was read")
	save(t, "empty.json", fixture.NodePool("general", "WhenEmpty"))
	wantText(t, succeed(t, "report -f nodes.json -f empty.json"), "removes only the empty nodes of NodePool general")

	save(t, "pool.json", fixture.NodePool("general", "WhenEmptyOrUnderutilized"))
	snapshot := succeed(t, "snapshot -f nodes.json -f pool.json")
	if strings.Contains(snapshot, "private") {
		t.Error("the snapshot has the NodePool's template")
	}
	writeFile(t, "snapshot.json", snapshot)
	wantText(t, succeed(t, "report -f snapshot.json"), "Karpenter consolidates NodePool general")
	wantText(t, succeed(t, "plan -f snapshot.json --all-pods -o json"), "Karpenter would undo the move: NodePool general")

	other := fixture.NodePool("general", "WhenEmptyOrUnderutilized")
	other.SetAPIVersion("hypershift.openshift.io/v1beta1")
	save(t, "other.json", other)
	wantText(t, succeed(t, "report -f nodes.json -f other.json"), "no NodePool was read")
}
