package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// advice is what the tests read of report -o json.
type advice struct {
	Recommended []v1alpha1.RebalanceRequest
	Outlook     struct {
		Moves        []json.RawMessage
		RemovedNodes []string
	}
}

// adviceBeforeLoad reports on the objects that are yet to be loaded. Once they are, the nodes are too young to be drained.
func (e *env) adviceBeforeLoad(flags string) (a advice) {
	e.t.Helper()
	dump, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": e.Objects})
	e.must(err)
	file := filepath.Join(e.t.TempDir(), "cluster.json")
	e.must(os.WriteFile(file, dump, 0o600))
	e.must(json.Unmarshal([]byte(e.startPlugin("report -f %s -o json %s", file, flags).exits(0)), &a))
	return a
}

// Six nodes in three zones run two lone replicas each. Three nodes are the fewest that survive the loss of a zone.
func TestTheRecommendedPackingDoesWhatTheReportShowsAndComesToRest(t *testing.T) {
	for name, removes := range map[string]bool{"the autoscaler removes the nodes": true, "it has not done so yet": false} {
		t.Run(name, func(t *testing.T) {
			e := newSerialEnv(t)
			var nodes, apps []string
			for i := range 6 {
				node := e.node(fmt.Sprint(i), fixture.Zone(fmt.Sprint("zone-", i%3)))
				nodes = append(nodes, node)
				for _, app := range []string{fmt.Sprint("api-", i), fmt.Sprint("web-", i)} {
					e.deployment(app, []string{node}, stock, fixture.CPU("500m"))
					apps = append(apps, app)
				}
			}
			shown := e.adviceBeforeLoad("--cluster-autoscaler")
			e.wantEqual("moves and removed nodes in the report", []int{len(shown.Outlook.Moves), len(shown.Outlook.RemovedNodes)}, []int{6, 3})
			e.load()

			requests := map[string]*v1alpha1.RebalanceRequest{}
			for _, request := range shown.Recommended {
				spec := request.Spec
				spec.IntervalSeconds = min(spec.IntervalSeconds, 1)
				requests[request.Name] = e.request(spec)
			}
			for _, node := range shown.Outlook.RemovedNodes {
				e.awaitDrainPhase(node, v1alpha1.DrainEmptied)
				if removes {
					e.must(e.Client.Delete(e.ctx, e.getNode(node)))
				}
			}
			e.awaitRuns(requests["headroom"], 2)
			e.awaitRuns(requests["packing"], 2)

			e.awaitAllReady(len(apps))
			e.wantEqual("evictions and nodes in use", []int{len(e.evicted()), len(e.podsPerNode())}, []int{6, len(nodes) - 3})
			e.wantNoPodMovedTwice()
			for _, app := range apps {
				e.wantEqual("the fewest Ready pods of "+app, e.minReady(app), 1)
			}
		})
	}
}
