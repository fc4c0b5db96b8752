package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli"
	"github.com/kube-rebalancer/rebalancer/pkg/dump"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

func asTree(text []byte) (object tree) {
	must(0, json.Unmarshal(text, &object))
	return object
}

func wantWhole(t *testing.T, name string, stored tree, read any) {
	t.Helper()
	if diff := cmp.Diff(stored, asTree(must(json.Marshal(read)))); diff != "" {
		t.Errorf("%s would not be written back as it was (-stored +written):\n%s", name, diff)
	}
}

func TestStoredObjectsOpenWhole(t *testing.T) {
	scheme := runtime.NewScheme()
	must(0, v1alpha1.AddToScheme(scheme))
	servers := map[any]*server{}
	for _, kind := range kinds {
		servers[kind] = newServer(schemaOf(currentCRD(kind)), true)
	}
	seen := sets.New[string]()
	for _, file := range must(filepath.Glob("testdata/stored/*.yaml")) {
		for document := range strings.SplitSeq(string(must(os.ReadFile(file))), "\n---\n") {
			text := must(yaml.YAMLToJSON([]byte(document)))
			stored := asTree(text)
			kind := stored["kind"].(string)
			if kind == "Node" {
				node := &corev1.Node{}
				must(0, json.Unmarshal(text, node))
				mark := v1alpha1.DrainMarkOf(node)
				wantWhole(t, file, asTree([]byte(node.Annotations["kore.boring.io/drain"])), mark)
				seen.Insert(string(mark.Phase))
				continue
			}
			if _, err := servers[kind].admit(stored); err != nil {
				t.Errorf("%s: %v", file, err)
			}
			typed := must(scheme.New(v1alpha1.GroupVersion.WithKind(kind)))
			must(0, json.Unmarshal(text, typed))
			wantWhole(t, file, stored, typed)
			if seen.Insert(kind); kind == "PodMove" {
				seen.Insert(string(typed.(*v1alpha1.PodMove).Status.Phase))
			}
		}
		if err := dump.Read([]string{file}, nil, func(runtime.Object) error { return nil }); err != nil {
			t.Error(err)
		}
	}
	want := sets.New("Admitted", "Holding", "Evicting", "Evicted", "Succeeded", "Failed", "Cancelled",
		"Draining", "Emptied")
	if missing := want.Insert(kinds...).Difference(seen); len(missing) > 0 {
		t.Errorf("nothing stored is %v", sets.List(missing))
	}
}

func TestTheReleasedSchedulerConfigurationStillSteers(t *testing.T) {
	profiles, err := profile.Load("testdata/scheduler.yaml")
	if err != nil || !profiles.Steers("rebalance-scheduler") {
		t.Errorf("got %v, %v", profiles, err)
	}
}

func TestAReleasedSnapshotOpensWholeAndIsPlanned(t *testing.T) {
	const file = "testdata/snapshot.json"
	items := asTree(must(os.ReadFile(file)))["items"].([]any)
	read := 0
	err := dump.Read([]string{file}, nil, func(runtime.Object) error { read++; return nil })
	if err != nil || read != len(items) {
		t.Fatalf("read %d of %d objects: %v", read, len(items), err)
	}

	// Four pods of 900m fill a node of 4 CPUs to 90%, and one fewer to 68%.
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	command := cli.NewCommand(streams)
	command.SetArgs([]string{"plan", "-f", file, "--scheduler-config", "testdata/scheduler.yaml",
		"--high", "cpu=75", "-o", "json"})
	if err := command.Execute(); err != nil {
		t.Fatal(errOut)
	}
	var plan struct {
		Moves []v1alpha1.PlannedMove `json:"moves"`
	}
	must(0, json.Unmarshal(out.Bytes(), &plan))
	if len(plan.Moves) != 1 || !strings.HasSuffix(plan.Moves[0].To, "-empty") {
		t.Errorf("want one move to the empty node:\n%s", out)
	}
}
