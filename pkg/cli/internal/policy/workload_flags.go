package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

var repairOptions = []option{
	{name: "repair", goal: v1alpha1.GoalRepair,
		usage: "Move the pods that break a placement rule where they are.",
		apply: func(*edit, string) error { return nil }},
	{name: "rules", value: "rules", goal: v1alpha1.GoalRepair,
		usage: "The rules to repair, of " + joined(v1alpha1.RepairRules()) + " (default the first four).",
		apply: setRules},
	{name: "include-taints", value: "taints", goal: v1alpha1.GoalRepair,
		usage: "Repair only for these taints, each a key or key=value.",
		apply: func(e *edit, v string) error { return addWords(&e.Repair.IncludedTaints, v) }},
	{name: "exclude-taints", value: "taints", goal: v1alpha1.GoalRepair,
		usage: "Do not repair for these taints.",
		apply: func(e *edit, v string) error { return addWords(&e.Repair.ExcludedTaints, v) }},
	{name: "include-soft-taints", goal: v1alpha1.GoalRepair,
		usage: "Repair for PreferNoSchedule taints too.",
		apply: func(e *edit, _ string) error { e.Repair.IncludePreferNoSchedule = true; return nil }},
	{name: "exclude-node-selectors", goal: v1alpha1.GoalRepair,
		usage: "Do not repair for a nodeSelector alone, without required node affinity.",
		apply: func(e *edit, _ string) error { e.Repair.ExcludeNodeSelectors = true; return nil }},
	{name: "anti-affinity-only", goal: v1alpha1.GoalRepair,
		usage: "Do not repair for required pod affinity.",
		apply: func(e *edit, _ string) error { e.Repair.AntiAffinityOnly = true; return nil }},
	{name: "exclude-owner-kinds", value: "kinds", goal: v1alpha1.GoalRepair,
		usage: "Kinds of controller whose pods may be duplicates on a node, such as StatefulSet.",
		apply: func(e *edit, v string) error { return addWords(&e.Repair.ExcludeOwnerKinds, v) }},
}

var shareOptions = []option{
	{name: "share", value: "percent", goal: v1alpha1.GoalShare,
		usage: "Keep this share of each workload on the nodes of --share-nodes.",
		apply: func(e *edit, v string) (err error) { e.Share.Percent, err = parsePercent(v); return err }},
	{name: "share-nodes", value: nodesValue, goal: v1alpha1.GoalShare,
		usage: "The nodes that the share runs on: a label selector, or names.",
		apply: func(e *edit, v string) error {
			var nodes *v1alpha1.Selector
			err := e.setNodes(&nodes, v)
			e.Share.Nodes = *nodes
			return err
		}},
	{name: "at-least", goal: v1alpha1.GoalShare,
		usage: "Take the share as a floor, and leave a workload alone that has more.",
		apply: func(e *edit, _ string) error { e.Share.AtLeast = true; return nil }},
	{name: "min-elsewhere", value: "count", goal: v1alpha1.GoalShare,
		usage: "How many pods of each workload run on other nodes in any case (default 0).",
		apply: func(e *edit, v string) error { return setNumber(&e.Share.MinElsewhere, v) }},
}

var recycleOptions = []option{
	{name: "older-than", value: "duration", goal: v1alpha1.GoalRecycle,
		usage: "Recycle: move the pods that are older than this, such as 168h.",
		apply: func(e *edit, v string) error { return setSeconds(&e.Recycle.OlderThanSeconds, v) }},
	{name: "restarts", value: "count", goal: v1alpha1.GoalRecycle,
		usage: "Recycle: move the pods that have restarted this often.",
		apply: func(e *edit, v string) error { return setCount(&e.Recycle.Restarts, v) }},
	{name: "include-init-containers", goal: v1alpha1.GoalRecycle,
		usage: "Count the restarts of init containers and sidecars too.",
		apply: func(e *edit, _ string) error { e.Recycle.IncludeInitContainers = true; return nil }},
}

var roomOptions = []option{
	{name: "make-room", goal: v1alpha1.GoalMakeRoom,
		usage: "Move pods aside so that Pending ones can start.",
		apply: func(*edit, string) error { return nil }},
	{name: "pending-for", value: "duration", goal: v1alpha1.GoalMakeRoom,
		usage: "How long a pod must have been unschedulable before room is made for it (default 1m).",
		apply: func(e *edit, v string) error { return setSeconds(&e.MakeRoom.PendingSeconds, v) }},
	{name: "max-moves-per-pod", value: "count", goal: v1alpha1.GoalMakeRoom,
		usage: "How many pods may move for one that is Pending (default 5).",
		apply: func(e *edit, v string) error { return setCount(&e.MakeRoom.MaxMovesPerPod, v) }},
}

var surgeOptions = []option{
	{name: "surge", goal: v1alpha1.GoalSurge,
		usage: "Have anybody's drain start each replacement first. The request stands until it is deleted.",
		apply: func(*edit, string) error { return nil }},
	{name: "max-delay", value: "duration", goal: v1alpha1.GoalSurge,
		usage: "The longest that a surge holds an eviction back (default 5m).",
		apply: func(e *edit, v string) error { return setSeconds(&e.Surge.MaxDelaySeconds, v) }},
}

var namespaceOptions = []option{
	{name: "exclude-namespaces", value: "names",
		usage: "Leave the pods of these namespaces alone.",
		apply: func(e *edit, v string) error { return addWords(&e.ExcludeNamespaces, v) }},
	{name: "namespace-selector", value: "labels",
		usage: "Consider only pods whose namespace matches this label selector.",
		apply: func(e *edit, v string) error { return narrow(&e.NamespaceSelector, v) }},
}

func joined[T ~string](words []T) string {
	var plain []string
	for _, word := range words {
		plain = append(plain, string(word))
	}
	return strings.Join(plain, ", ")
}

func addWords(list *[]string, text string) error {
	for word := range strings.SplitSeq(text, ",") {
		word = strings.TrimSpace(word)
		if word == "" {
			return fmt.Errorf("%q has an empty item", text)
		}
		if !slices.Contains(*list, word) {
			*list = append(*list, word)
		}
	}
	return nil
}

// setRules replaces the request's rules the first time, and adds to them if the flag is repeated.
func setRules(e *edit, text string) error {
	if !e.rulesGiven {
		e.Repair.Rules, e.rulesGiven = nil, true
	}
	known := v1alpha1.RepairRules()
	for name := range strings.SplitSeq(text, ",") {
		at := slices.IndexFunc(known, func(rule v1alpha1.RepairRule) bool { return strings.EqualFold(string(rule), strings.TrimSpace(name)) })
		if at < 0 {
			return fmt.Errorf("there is no rule %q, only %s", name, joined(known))
		}
		if !slices.Contains(e.Repair.Rules, known[at]) {
			e.Repair.Rules = append(e.Repair.Rules, known[at])
		}
	}
	return nil
}
