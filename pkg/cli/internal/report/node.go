// Package report presents what the planner found. Each report is a value that
// encodes as JSON, and can write itself for a terminal; a plan also as HTML.
package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// NodeState is a node at one moment.
type NodeState struct {
	Load []Load `json:"load"`
	Pods int    `json:"pods"`
	// Unmet is true if the node is overloaded, has too many pods, or is still to be emptied.
	Unmet bool `json:"unmet"`
	// Usable is true if the node can take pods.
	Usable bool `json:"usable"`

	inScope int
}

// Load is how much of one resource is requested or, if the goal goes by that, used, in percent of allocatable.
type Load struct {
	Resource corev1.ResourceName `json:"resource"`
	Percent  float64             `json:"percent"`
	Line     *float64            `json:"line,omitempty"`
	Over     bool                `json:"over,omitempty"`
	// Unknown is true if the goal goes by use and there is no fresh reading. Percent is then what is requested.
	Unknown bool `json:"unknown,omitempty"`
	// Requested and Used are both given by nodes, where use is known.
	Requested *float64 `json:"requestedPercent,omitempty"`
	Used      *float64 `json:"usedPercent,omitempty"`
}

func percent(share float64) float64 { return math.Round(share*1e4) / 100 }

func stateOf(survey *planner.Survey, node int) NodeState {
	n := &survey.Nodes[node]
	state := NodeState{Pods: n.Pods, Unmet: n.Unmet, Usable: n.Usable, inScope: n.InScope}
	for r, resource := range survey.Resources {
		load := Load{Resource: resource, Percent: percent(n.Load[r])}
		load.Unknown = n.Unread && (resource == corev1.ResourceCPU || resource == corev1.ResourceMemory)
		if n.Line != nil && !math.IsInf(n.Line[r], 1) {
			load.Line, load.Over = new(percent(n.Line[r])), n.Unmet && n.Load[r] > n.Line[r]
		}
		state.Load = append(state.Load, load)
	}
	return state
}

// String gives a decimal only where a whole number would seem to be on the line.
func (l Load) String() string {
	if l.Unknown {
		return "?"
	}
	if l.Over && math.Round(l.Percent) <= math.Round(*l.Line) {
		return fmt.Sprintf("%.1f%%", max(l.Percent, *l.Line+0.1))
	}
	return fmt.Sprintf("%.0f%%", math.Round(l.Percent))
}

func (l Load) style() terminal.Style {
	if l.Over {
		return terminal.Red
	}
	return terminal.Plain
}

func (l Load) bar() terminal.Text {
	line := -1.0
	if l.Line != nil {
		line = *l.Line / 100
	}
	if l.Unknown {
		l.Percent = 0
	}
	return append(terminal.Bar(l.Percent/100, line, l.Over), l.style().Sprintf(" %4s", l)...)
}

// figure is the load in a table, where pods are counted.
func (s NodeState) figure(r int) string {
	if s.Load[r].Resource == corev1.ResourcePods {
		return fmt.Sprint(s.Pods)
	}
	return s.Load[r].String()
}

func (s NodeState) fullest() Load {
	return slices.MaxFunc(s.Load, func(a, b Load) int { return cmp.Compare(a.Percent, b.Percent) })
}

// worstFirst orders nodes whose goal is unmet before the others, then by load.
func worstFirst(a, b NodeState) int {
	switch {
	case a.Unmet == b.Unmet:
		return cmp.Compare(b.fullest().Percent, a.fullest().Percent)
	case a.Unmet:
		return -1
	}
	return 1
}

func resourceTitles(resources []corev1.ResourceName) (titles []string) {
	for _, resource := range resources {
		titles = append(titles, strings.ToUpper(string(resource)))
	}
	return titles
}

// describeLine gives each resource's line, as a range where pools differ.
func describeLine(states []NodeState) string {
	if len(states) == 0 {
		return ""
	}
	var parts []string
	for r, load := range states[0].Load {
		if load.Line == nil {
			continue
		}
		lowest, highest := math.Inf(1), 0.0
		for _, s := range states {
			lowest, highest = min(lowest, math.Round(*s.Load[r].Line)), max(highest, math.Round(*s.Load[r].Line))
		}
		part := fmt.Sprintf("%s %.0f%%", load.Resource, lowest)
		if highest > lowest {
			part += fmt.Sprintf(" to %.0f%%", highest)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func describeBuffer(b v1alpha1.Buffer) string {
	return fmt.Sprintf("%s (%d%% of CPU and %d%% of memory free)", b.Health, b.CPU, b.Memory)
}

// orEmpty keeps a list from encoding as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
