package lowrequested

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// node returns a node with 100 CPUs and 100 GiB, and a pod for each pair of requests.
func node(requests ...string) *framework.NodeInfo {
	c, info := &fixture.Cluster{}, framework.NewNodeInfo()
	info.SetNode(c.Node("n", fixture.Size("100", "100Gi")))
	for pair := range slices.Chunk(requests, 2) {
		info.AddPod(c.Bare("p", "n", fixture.Requests(pair[0], pair[1])))
	}
	return info
}

func TestScores(t *testing.T) {
	departing := node()
	fixture.Taint("ToBeDeletedByClusterAutoscaler", corev1.TaintEffectNoSchedule)(departing.Node())
	for name, c := range map[string]struct {
		args  string
		nodes []*framework.NodeInfo
		want  []int64
	}{
		// Loads of 0, 1, 4, 16 and 25 points: each loses ten times the root of that.
		"fall with the root of the distance": {`{resources: [{name: cpu}]}`,
			[]*framework.NodeInfo{node(), node("1", "0"), node("4", "0"), node("16", "0"), node("25", "0")}, []int64{100, 90, 80, 60, 50}},
		// 0.9*95 + 0.1*52.5 = 90.75 against 55, and the root of 35.75 is 5.98.
		"let the fullest resource dominate": {`{resources: [{name: cpu}, {name: memory}]}`,
			[]*framework.NodeInfo{node("95", "10Gi"), node("55", "55Gi")}, []int64{40, 100}},
		// Halved, 60% of memory is 30: 0.9*30 + 0.1*15 = 28.5 against 0.9*40 + 0.1*20 = 38.
		"follow the weights": {`{resources: [{name: cpu, weight: 2}, {name: memory}]}`,
			[]*framework.NodeInfo{node("0", "60Gi"), node("40", "0")}, []int64{100, 69}},
		// One pod in 110 is 0.91 points, of which the mean takes a thirtieth: 0.03, whose root is 0.17.
		"count pods without requests": {`{}`, []*framework.NodeInfo{node("50", "0", "0", "0"), node("50", "0")}, []int64{98, 100}},
		"tell one millicore apart":    {`{}`, []*framework.NodeInfo{node("50001m", "0"), node("50", "0")}, []int64{99, 100}},
		"shun a node that is going":   {`{}`, []*framework.NodeInfo{departing, node("99", "99Gi")}, []int64{0, 100}},
	} {
		t.Run(name, func(t *testing.T) {
			built, err := New(t.Context(), &runtime.Unknown{Raw: []byte(c.args)}, nil)
			if err != nil {
				t.Fatal(err)
			}
			p, state, pod := built.(*plugin), framework.NewCycleState(), &corev1.Pod{}
			scores, got := make(fwk.NodeScoreList, len(c.nodes)), make([]int64, len(c.nodes))
			for i, node := range c.nodes {
				scores[i].Score, _ = p.Score(t.Context(), state, pod, node)
			}
			p.NormalizeScore(t.Context(), state, pod, scores)
			for i := range scores {
				got[i] = scores[i].Score
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		`{resorces: []}`:                           `unknown field "resorces"`,
		`{Resources: [{name: cpu}]}`:               `unknown field "Resources"`,
		`{resources: [{name: cpu, wieght: 2}]}`:    `resources[0].wieght`,
		`{resources: []}`:                          `resources: Required`,
		`{resources: [{name: cpus}]}`:              `resources[0].name`,
		`{resources: [{name: cpu}, {name: cpu}]}`:  `resources[1].name: Duplicate`,
		`{resources: [{name: cpu, weight: 0}]}`:    `resources[0].weight`,
		`{resources: [{name: cpu, weight: high}]}`: `weight`,
	} {
		if err := Validate(&runtime.Unknown{Raw: []byte(args)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestLoadGivesWayToASoftSpread(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{WhenUnsatisfiable: corev1.ScheduleAnyway}},
	}}
	// 64 points of load cost 80, and a twentieth of that here. A departing node is not spared.
	scores := fwk.NodeScoreList{{Score: 0}, {Score: full * 64 / 100}, {Score: 2 * full}}
	new(plugin).NormalizeScore(t.Context(), nil, pod, scores)
	if want := (fwk.NodeScoreList{{Score: 100}, {Score: 96}, {Score: 0}}); !slices.Equal(scores, want) {
		t.Errorf("got %v, want %v", scores, want)
	}
}
