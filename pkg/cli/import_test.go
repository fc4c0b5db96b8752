package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const policyHead = "apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n"

const shopProfiles = `maxNoOfPodsToEvictPerNode: 4
profiles:
  - name: shop
    pluginConfig:
      - name: DefaultEvictor
        args: {ignorePvcPods: true}
      - name: LowNodeUtilization
        args:
          thresholds: {cpu: 20, memory: 20}
          targetThresholds: {cpu: 50, memory: 50}
      - name: RemovePodsHavingTooManyRestarts
        args: {podRestartThreshold: 50}
    plugins:
      balance:
        enabled: [LowNodeUtilization, RemovePodsViolatingTopologySpreadConstraint]
      deschedule:
        enabled: [RemovePodsViolatingNodeTaints, RemovePodsHavingTooManyRestarts]
`

func indent(text, by string) string {
	return by + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+by) + "\n"
}

// policyOf enables one plugin. Its arguments, and the evictor's, are in flow style.
func policyOf(plugin, args, evictor string) string {
	return policyHead + fmt.Sprintf(`profiles:
  - name: p
    pluginConfig: [{name: %s, args: {%s}}, {name: DefaultEvictor, args: {%s}}]
    plugins: {balance: {enabled: [%[1]s]}}
`, plugin, args, evictor)
}

func importSpecs(t *testing.T, text string) (specs []v1alpha1.RebalanceRequestSpec, warnings string) {
	t.Helper()
	stdout, warnings, err := execute(text, "import -f -")
	if err != nil {
		t.Fatalf("%v, from:\n%s", err, text)
	}
	for _, document := range strings.Split(stdout, "---\n")[1:] {
		var request v1alpha1.RebalanceRequest
		if err := yaml.UnmarshalStrict([]byte(document), &request); err != nil {
			t.Fatal(err)
		}
		specs = append(specs, request.Spec)
	}
	return specs, warnings
}

// specsOf parses specs in flow style, and adds what every import has.
func specsOf(t *testing.T, interval int32, texts ...string) (specs []v1alpha1.RebalanceRequestSpec) {
	t.Helper()
	for _, text := range texts {
		spec := v1alpha1.RebalanceRequestSpec{PodScope: v1alpha1.ScopeAll, IntervalSeconds: interval}
		if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &spec); err != nil {
			t.Fatal(err)
		}
		specs = append(specs, spec)
	}
	return specs
}

func TestImportReadsAPolicyWhereverItIsKept(t *testing.T) {
	const policy = policyHead + shopProfiles
	configMap := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: d}\ndata:\n  policy.yaml: |\n" + indent(policy, "    ")
	values := "deschedulerPolicy:\n" + indent(shopProfiles, "  ")
	const pod = `{spec: {containers: [{name: d, args: [--policy-config-file, /p.yaml, %s]}]}}`
	cronJob := fmt.Sprintf("kind: CronJob\nspec: {schedule: '*/10 * * * *', jobTemplate: {spec: {template: "+pod+"}}}\n", "--v=3")
	deployment := fmt.Sprintf("kind: Deployment\nspec: {template: "+pod+"}\n", "--descheduling-interval, 90s")
	asJSON, jsonErr := yaml.YAMLToJSON([]byte(configMap))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(configMap)
	if err != nil || jsonErr != nil {
		t.Fatal(err, jsonErr)
	}
	for name, c := range map[string]struct {
		text     string
		interval int32
	}{
		"policy":            {policy, 300},
		"from Notepad":      {"\ufeff" + strings.ReplaceAll(policy, "\n", "\r\n"), 300},
		"ConfigMap":         {configMap, 300},
		"from PowerShell":   {utf16, 300},
		"list in JSON":      {`{"kind": "List", "items": [` + string(asJSON) + "]}", 300},
		"with its CronJob":  {"---\n# Source: a\nkind: ClusterRole\n---\n" + configMap + "---\n" + cronJob, 600},
		"with a Deployment": {deployment + "---\n" + configMap, 90},
		"values":            {values, 120},
		"helm get values":   {"COMPUTED VALUES:\n" + values + "kind: Deployment\ndeschedulingInterval: 1h\n", 3600},
	} {
		const shared = "limits: {movesPerNode: 4}, protection: {keep: [PersistentVolumeClaim]}, "
		want := specsOf(t, c.interval, shared+"load: {high: {cpu: 50, memory: 50}}",
			shared+"repair: {rules: [TopologySpread, NodeTaints]}", shared+"recycle: {restarts: 50}")
		if got, _ := importSpecs(t, c.text); !cmp.Equal(want, got) {
			t.Errorf("%s (-want +got):\n%s", name, cmp.Diff(want, got))
		}
	}
}

func TestImportCarriesASettingOverOrWarnsOfIt(t *testing.T) {
	const (
		taints, tainted = "RemovePodsViolatingNodeTaints", "repair: {rules: [NodeTaints]}, "
		low, half       = "LowNodeUtilization", "targetThresholds: {cpu: 50}, "
	)
	for _, c := range []struct{ plugin, args, evictor, want, warning string }{
		{"RemoveDuplicates", "excludeOwnerKinds: [Job], namespaces: {exclude: [b, a]}", "",
			"repair: {rules: [Duplicates], excludeOwnerKinds: [Job]}, excludeNamespaces: [a, b]", ""},
		{"RemovePodsViolatingInterPodAntiAffinity", "namespaces: {include: [a]}", "",
			"repair: {rules: [PodAffinity]}, namespaces: [a]", "required pod affinity as well"},
		{"RemovePodsViolatingNodeAffinity", "nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]", "",
			"repair: {rules: [NodeAffinity]}", "a plain nodeSelector too"},
		{"RemovePodsViolatingNodeAffinity", "nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution, x]", "",
			"repair: {rules: [PreferredNodeAffinity]}", "x is an unknown setting"},
		{"RemovePodsViolatingTopologySpreadConstraint", "constraints: [ScheduleAnyway], topologyBalanceNodeFit: false", "",
			"repair: {rules: [PreferredTopologySpread]}", "topologyBalanceNodeFit: false is not carried over"},
		{taints, "includedTaints: [a=b], excludedTaints: [c], includePreferNoSchedule: true", "",
			"repair: {rules: [NodeTaints], includedTaints: [a=b], excludedTaints: [c], includePreferNoSchedule: true}", ""},
		{"PodLifeTime", "maxPodLifeTimeSeconds: 86400, states: [Running, Pending]", "",
			"recycle: {olderThanSeconds: 86400}", "all but Running are not carried over"},
		{"PodLifeTime", "maxPodLifeTimeSeconds: 60, ownerKinds: {exclude: [StatefulSet]}", "",
			"recycle: {olderThanSeconds: 60}, dryRun: true", "ownerKinds: not carried over"},
		{"RemovePodsHavingTooManyRestarts", "podRestartThreshold: 5, includingInitContainers: true", "",
			"recycle: {restarts: 5, includeInitContainers: true}", ""},
		{low, "targetThresholds: {cpu: 49.2}, evictionLimits: {node: 2}, numberOfNodes: 3", "",
			"load: {high: {cpu: 50}}, limits: {movesPerNode: 2}", "numberOfNodes: not carried over"},
		{low, "useDeviationThresholds: true, targetThresholds: {cpu: 5, memory: 15}", "",
			"load: {tolerance: 15, floor: 0}", "the widest deviation, 15"},
		{low, half + "evictionLimits: {node: 0}", "", "load: {high: {cpu: 50}}, dryRun: true", "0 allows no eviction"},
		{low, half + "metricsUtilization: {source: KubernetesMetrics}", "",
			"load: {source: Usage, high: {cpu: 50}}", "set load.sustainedSeconds"},
		{low, "targetThresholds: {MetricResource: 70}, metricsUtilization: {source: Prometheus, prometheus: {query: q}}", "",
			"load: {source: Usage, high: {cpu: 70, memory: 70}}, dryRun: true", `source "Prometheus" is not carried over`},
		{"HighNodeUtilization", "thresholds: {cpu: 20.9}", "", "drain: {below: {cpu: 20}}", "whole or not at all"},

		{taints, "", "", tainted, "stricter here: a single replica stays"},
		{taints, "labelSelector: {matchLabels: {a: b}}", "labelSelector: {matchLabels: {a: c}}",
			tainted + "selector: {matchLabels: {a: c}, matchExpressions: [{key: a, operator: In, values: [b]}]}", ""},
		{taints, "", "namespaceLabelSelector: {matchLabels: {a: b}}, minPodAge: 1h",
			tainted + "namespaceSelector: {matchLabels: {a: b}}, minPodAgeSeconds: 3600", ""},
		{taints, "", "priorityThreshold: {value: 1000}", tainted + "protection: {maxPriority: 999}", ""},
		{taints, "", "priorityThreshold: {name: gold}", tainted + "dryRun: true", "PriorityClass gold"},
		{taints, "", "podProtections: {defaultDisabled: [PodsWithLocalStorage, SystemCriticalPods, DaemonSetPods]}",
			tainted + "protection: {allow: [LocalStorage, SystemPod]}", "DaemonSetPods is not carried over"},
		{taints, "", "ignorePodsWithoutPDB: true", tainted + "dryRun: true", "PodsWithoutPDB is not carried over"},
		{taints, "", "minReplicas: 3", tainted + "dryRun: true", "minReplicas: not carried over"},
		{taints, "namespaces: {exlude: [db]}", "", tainted + "dryRun: true", "namespaces.exlude: unknown setting"},
	} {
		got, warnings := importSpecs(t, policyOf(c.plugin, c.args, c.evictor))
		if diff := cmp.Diff(specsOf(t, 300, c.want), got); diff != "" || !strings.Contains(warnings, c.warning) {
			t.Errorf("%+v (-want +got):\n%s\n%s", c, diff, warnings)
		}
	}
}

func TestImportKeepsADeschedulerThatEvictsNothingHarmless(t *testing.T) {
	values := "suspend: true\ncmdOptions: {dry-run: true}\nreplicas: 2\ndeschedulerPolicy:\n" + indent(shopProfiles, "  ")
	specs, warnings := importSpecs(t, values)
	for _, spec := range specs {
		if !spec.DryRun || !spec.Suspend {
			t.Errorf("this is in force: %+v", spec)
		}
	}
	if len(specs) != 3 || !strings.Contains(warnings, "are not carried over: replicas") {
		t.Errorf("%d requests, and these warnings:\n%s", len(specs), warnings)
	}
}

func TestImportNamesWhatItRefusesAndPrintsNoRequest(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "is empty",
		"kind: Secret\n":    "found no DeschedulerPolicy",
		"kind: 3\n":         "must be strings",
		policyHead:          "profiles: the policy has none",
		policyHead + "a: [": "invalid YAML",
		policyHead + shopProfiles + "---\n" + policyHead:                          "a second policy",
		policyHead + shopProfiles + "nodeSelector: a b\n":                         "nodeSelector: ",
		"apiVersion: descheduler/v1alpha1\nstrategies: {}\n":                      "an older form",
		"deschedulerPolicy: {maxNoOfPodsToEvictTotal: 1}\n":                       "helm get values --all",
		"deschedulerPolicy: {profiles: [{name: '{{ .x }}'}]}\n":                   "a Helm template",
		"schedule: often\ndeschedulerPolicy: {profiles: []}\n":                    "is not a cron schedule",
		policyOf("RemoveFailedPods", "", ""):                                      "cleans up none",
		policyOf("PodLifeTime", "maxPodLifeTimeSeconds: 1d", ""):                  "maxPodLifeTimeSeconds: expected a whole number",
		policyOf("PodLifeTime", "maxPodLifeTimeSeconds: 9, states: [Failed]", ""): "no request stands in",
		policyOf("LowNodeUtilization", "targetThresholds: {cpu: 150}", ""):        "cpu: expected a percentage",
		policyOf("LowNodeUtilization", "targetThresholds: {cpu: 50%}", ""):        "expected a number",
		policyOf("RemoveDuplicates", "namespaces: {include: [A]}", ""):            "spec.namespaces[0]",
	} {
		if stdout, stderr, err := execute(text, "import -f -"); err == nil || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s\ngave %v and %q, want %q in:\n%s", text, err, stdout, want, stderr)
		}
	}
}

func TestAProfilesNameCannotAddToARequest(t *testing.T) {
	text := strings.Replace(policyOf("RemoveDuplicates", "", ""), "name: p\n", `name: "p\nspec: {}\e[2J\u2028---"`+"\n", 1)
	stdout, _, _ := execute(text, "import -f -")
	if specs, _ := importSpecs(t, text); len(specs) != 1 || strings.ContainsAny(stdout, "\x1b\u2028") {
		t.Errorf("printed %q", stdout)
	}
}

// Each hot node has 8 pods of a tenth each, and must lose 3. One empty node takes 5 of them if it fills
// up to targetThresholds, as under descheduler, but only 2 if it stops at thresholds.
func TestImportedThresholdsFillANodeUpToTheTarget(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	for i := range 3 {
		c.ReplicaSet(fmt.Sprint("web-", i), fixture.Times(8, c.Node(fmt.Sprint("hot-", i)).Name), fixture.DefaultScheduler)
	}
	c.Node("empty-1")
	c.Node("empty-2")
	save(t, "hot.json", c.Objects...)
	writeFile(t, "policy.yaml", policyHead+shopProfiles)
	writeFile(t, "requests.yaml", succeed(t, "import -f policy.yaml"))
	if moves := decode[plan](t, "plan -f hot.json -f requests.yaml --request descheduler-load").Moves; len(moves) != 9 {
		t.Errorf("want 9 moves, got %v", moves)
	}
}

func TestAPolicyGivenToPlanPointsToImport(t *testing.T) {
	workspace(t)
	for _, text := range []string{
		policyHead + shopProfiles,
		"kind: CronJob\ndeschedulerPolicy:\n" + indent(shopProfiles, "  "),
		"apiVersion: v1\nkind: ConfigMap\ndata:\n  policy.yaml: |\n" + indent(policyHead+shopProfiles, "    "),
	} {
		writeFile(t, "policy.yaml", text)
		for line, fails := range map[string]bool{
			"plan -f cluster.json -f policy.yaml": false, "plan -f policy.yaml": true,
			"plan -f cluster.json --request policy.yaml": true,
		} {
			if _, stderr, err := execute("", line); (err != nil) != fails || !strings.Contains(stderr, "rebalance import -f") {
				t.Errorf("%s gave %v and %q, for:\n%s", line, err, stderr, text)
			}
		}
	}
}
