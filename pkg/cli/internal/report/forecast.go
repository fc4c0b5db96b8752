package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/whatif"
)

// Forecast is what whatif prints.
type Forecast struct {
	whatif.Answer

	question whatif.Question
	time     time.Time
}

// NewForecast puts the warnings of reading the cluster before the answer's own.
func NewForecast(q whatif.Question, answer *whatif.Answer, warnings []string, at time.Time) *Forecast {
	f := &Forecast{Answer: *answer, question: q, time: at}
	f.Warnings = orEmpty(slices.Concat(warnings, answer.Warnings))
	return f
}

// Failing counts the scenarios that leave a workload short.
func (f *Forecast) Failing() (count int) {
	for _, s := range f.Scenarios {
		count += min(len(s.Workloads), 1)
	}
	return count
}

// Verdict is the answer in a few words.
func (f *Forecast) Verdict() string {
	switch {
	case f.Failing() == 0:
		return "no workload would be short"
	case len(f.Scenarios) == 1:
		return terminal.Count(len(f.Scenarios[0].Workloads), "workload") + " would be short"
	}
	return fmt.Sprintf("%d of %d scenarios would leave a workload short", f.Failing(), len(f.Scenarios))
}

// scenarioView is a scenario in words, for the text and the page alike.
type scenarioView struct {
	*whatif.Scenario
	Title string
	// Nodes is the answer to --like alone.
	Nodes  string
	Groups []shortGroup
	// Interrupted and Smooth are the workloads that recover, with and without a time with no replica.
	Interrupted, Smooth, Applied []*whatif.Recovery
}

type shortGroup struct {
	Title     string
	Workloads []*whatif.Shortfall
}

func (f *Forecast) view(s *whatif.Scenario) scenarioView {
	v := scenarioView{Scenario: s, Title: f.title(s), Nodes: f.nodesNeeded(s)}
	titles := map[whatif.Severity]string{
		whatif.NoReplica: "Left with no replica", whatif.UnderBudget: "Under their disruption budget", whatif.Reduced: "Short of replicas",
	}
	for _, w := range s.Workloads { // They are sorted by group.
		title := titles[w.Severity]
		if w.Already {
			title = "Short today already"
		}
		if len(v.Groups) == 0 || v.Groups[len(v.Groups)-1].Title != title {
			v.Groups = append(v.Groups, shortGroup{Title: title})
		}
		last := &v.Groups[len(v.Groups)-1]
		last.Workloads = append(last.Workloads, w)
	}
	for _, r := range s.Recovered {
		switch {
		case r.Applied:
			v.Applied = append(v.Applied, r)
		case r.Interrupted():
			v.Interrupted = append(v.Interrupted, r)
		default:
			v.Smooth = append(v.Smooth, r)
		}
	}
	return v
}

// title names the events of a scenario in the order in which they happen.
func (f *Forecast) title(s *whatif.Scenario) string {
	var events []string
	if f.question.Copies != nil || s.NodesAdded > 0 {
		events = append(events, fmt.Sprintf("adding %s like %s", terminal.Count(s.NodesAdded, "node"), f.question.Like))
	}
	if removed := f.question.Remove; len(removed) > 0 {
		events = append(events, "removing "+terminal.Some(removed, 3))
	}
	if f.question.Add != nil {
		events = append(events, "applying the manifests")
	}
	if s.NodesLost > 0 {
		events = append(events, fmt.Sprintf("losing %s (%s)", s.Lost, terminal.Count(s.NodesLost, "node")))
	}
	if len(events) == 0 {
		return "As things are"
	}
	return "After " + strings.Join(events, ", then ")
}

func (f *Forecast) nodesNeeded(s *whatif.Scenario) string {
	like := f.question.Like
	switch {
	case like == "" || f.question.Copies != nil:
		return ""
	case s.NodesNeeded != nil:
		return fmt.Sprintf("Nodes like %s needed: %d.", like, *s.NodesNeeded)
	case s.NodesAdded == 0:
		return fmt.Sprintf("Nodes like %s would not help.", like)
	}
	return fmt.Sprintf("No number of nodes like %s is enough, and more than %d would not help.", like, s.NodesAdded)
}

// noteworthy returns the scenarios in which a workload is short or has no replica for a while, the worst
// first. A lone scenario is always noteworthy.
func (f *Forecast) noteworthy() []*whatif.Scenario {
	return slices.DeleteFunc(whatif.WorstFirst(f.Scenarios), func(s *whatif.Scenario) bool {
		return len(f.Scenarios) > 1 && len(s.Workloads)+s.Interrupted()+s.NodesAdded == 0
	})
}

// first returns no more than limit items, or all if that is 0, and how many are left out.
func first[T any](list []T, limit int) (_ []T, more int) {
	if limit == 0 || len(list) <= limit {
		return list, 0
	}
	return list[:limit], len(list) - limit
}

// Write prints the forecast.
func (f *Forecast) Write(out *terminal.Printer, limit int) {
	if len(f.Scenarios) > 1 {
		f.writeSummary(out, limit)
	}
	shown, _ := first(f.noteworthy(), limit)
	for _, s := range shown {
		f.view(s).write(out, limit)
		out.Line()
	}
	if f.Failing() == 0 {
		out.Line(terminal.Green.Of("No workload would be short."))
	}
}

func (f *Forecast) writeSummary(out *terminal.Printer, limit int) {
	header := []string{"LOST", "NODES", "NO REPLICA", "UNDER BUDGET", "SHORT", "PODS MISSING", "RECOVER"}
	searches := f.question.Like != "" && f.question.Copies == nil
	if searches {
		header = append(header, "NODES NEEDED")
	}
	alarm := func(count int) terminal.Text {
		if count == 0 {
			return terminal.Plain.Of("0")
		}
		return terminal.Red.Sprintf("%d", count)
	}
	var rows [][]terminal.Text
	shown, more := first(whatif.WorstFirst(f.Scenarios), limit)
	for _, s := range shown {
		row := append(terminal.Row(s.Lost, fmt.Sprint(s.NodesLost)),
			alarm(s.Count(whatif.NoReplica)), alarm(s.Count(whatif.UnderBudget)), alarm(len(s.Workloads)), alarm(s.Missing()),
			terminal.Plain.Sprintf("%d", len(s.Recovered)))
		if s.NodesNeeded != nil {
			row = append(row, terminal.Plain.Sprintf("%d", *s.NodesNeeded))
		} else if searches {
			row = append(row, terminal.Red.Of("none is enough"))
		}
		rows = append(rows, row)
	}
	out.Table(header, rows)
	writeMore(out, "", more)
	out.Line()
}

func writeMore(out *terminal.Printer, indent string, more int) {
	if more > 0 {
		out.Line(terminal.Dim.Sprintf("%sand %d more; --limit 0 shows all", indent, more))
	}
}

func (v scenarioView) write(out *terminal.Printer, limit int) {
	out.Line(terminal.Bold.Of(v.Title + ":"))
	if v.Nodes != "" {
		out.Line(terminal.Bold.Of("  " + v.Nodes))
	}
	for _, group := range v.Groups {
		out.Line(terminal.Red.Sprintf("  %s: %d", group.Title, len(group.Workloads)))
		shown, more := first(group.Workloads, limit)
		for _, w := range shown {
			out.Linef("    %s %s runs %d of %d", w.Kind, w.Name, w.Running, w.Wanted)
			out.Linef("      Why: %s.", w.Reason)
			writeCures(out, w.Advice)
		}
		writeMore(out, "    ", more)
	}
	if len(v.Interrupted) > 0 {
		out.Line(terminal.Yellow.Sprintf("  Recover after a time with no replica: %d", len(v.Interrupted)))
		shown, more := first(v.Interrupted, limit)
		for _, r := range shown {
			out.Linef("    %s %s", r.Kind, r.Name)
			writeCures(out, r.Advice)
		}
		writeMore(out, "    ", more)
	}
	writeNames(out, "Recover", v.Smooth, limit)
	writeNames(out, "Applied, and placed in full", v.Applied, limit)
	if len(v.Workloads)+len(v.Recovered) == 0 {
		out.Linef("  No workload loses a pod.")
	}
	if v.AdviceCutShort {
		out.Line(terminal.Dim.Of("  Not every cure was tried, to bound the time. One scenario at a time leaves more for each."))
	}
}

func writeCures(out *terminal.Printer, advice []string) {
	for _, edit := range advice {
		out.Line(terminal.Plain.Of("      Tried, and it helps: "), terminal.Green.Of(edit), terminal.Plain.Of("."))
	}
}

func writeNames(out *terminal.Printer, title string, workloads []*whatif.Recovery, limit int) {
	if limit == 0 {
		limit = len(workloads)
	}
	if len(workloads) > 0 {
		out.Line(terminal.Green.Sprintf("  %s: %d", title, len(workloads)))
		out.Linef("    %s", terminal.Some(workloads, limit))
	}
}

// pageLimit bounds the scenarios on a page, and the workloads in each list.
const pageLimit = 50

// WriteHTML writes one page that loads nothing and runs no script.
func (f *Forecast) WriteHTML(w io.Writer) error {
	view := forecastPage{Forecast: f, stamp: stampOf("What if", f.time), Limit: pageLimit}
	ranked, more := first(whatif.WorstFirst(f.Scenarios), pageLimit)
	view.Worst, view.More = f.view(ranked[0]), more
	for _, s := range ranked {
		view.Ranked = append(view.Ranked, f.view(s))
		view.mostMissing = max(view.mostMissing, s.Missing())
	}
	return writePage(w, "forecast.html", view)
}

type forecastPage struct {
	*Forecast
	stamp
	Worst       scenarioView
	Ranked      []scenarioView
	More, Limit int
	mostMissing int
}

// Share returns the pods that a scenario lacks in percent of the most that any does, for the length of a bar.
func (p forecastPage) Share(v scenarioView) int { return 100 * v.Missing() / max(p.mostMissing, 1) }

// Lacking returns the pods that a workload lacks in percent of those that it wants.
func (forecastPage) Lacking(w *whatif.Shortfall) int { return 100 - 100*w.Running/w.Wanted }

// Names lists the first of some workloads.
func (forecastPage) Names(workloads []*whatif.Recovery) string {
	return terminal.Some(workloads, pageLimit)
}
