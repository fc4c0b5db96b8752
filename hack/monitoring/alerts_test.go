package monitoring

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/rules"
	"go.yaml.in/yaml/v3"
)

const root = "../../"

var (
	promQL = parser.NewParser(parser.Options{})
	quiet  = slog.New(slog.DiscardHandler)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(root + path)
	must(t, err)
	return text
}

// parseRules makes the checks of promtool check rules.
func parseRules(t *testing.T, text []byte) []rulefmt.Rule {
	t.Helper()
	file, faults := rulefmt.Parse(text, false, model.LegacyValidation, promQL, quiet)
	must(t, errors.Join(faults...))
	var all []rulefmt.Rule
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

// chartRules returns the rules of the PrometheusRule that the chart renders. make test builds helm first.
func chartRules(t *testing.T) []rulefmt.Rule {
	t.Helper()
	helm := exec.Command(root+"bin/tools/helm", "template", "rebalancer", root+"manifests/chart",
		"--set", "monitoring.prometheusOperator=true", "--show-only", "templates/monitoring.yaml")
	helm.Env, helm.Stderr = []string{"HOME=" + t.TempDir()}, os.Stderr
	rendered, err := helm.Output()
	must(t, err)
	var object struct {
		Kind string
		Spec yaml.Node
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(rendered)); object.Kind != "PrometheusRule"; {
		must(t, decoder.Decode(&object))
	}
	spec, err := yaml.Marshal(&object.Spec)
	must(t, err)
	return parseRules(t, spec)
}

// load returns a store with series in promtool's notation, one to a line, that have a sample each minute.
func load(t *testing.T, series string) *promqltest.LazyLoader {
	t.Helper()
	loader, err := promqltest.NewLazyLoader("load 1m\n"+strings.TrimSpace(series), promqltest.LazyLoaderOpts{})
	must(t, err)
	t.Cleanup(func() { must(t, loader.Close()) })
	return loader
}

func minute(n int) time.Time { return time.Unix(int64(n)*60, 0) }

// firing evaluates a rule each minute, and returns the summaries of the alerts that fire in the last.
func firing(t *testing.T, rule rulefmt.Rule, series string, minutes int) []string {
	t.Helper()
	expr, err := promQL.ParseExpr(rule.Expr)
	must(t, err)
	alerting := rules.NewAlertingRule(rule.Alert, expr, time.Duration(rule.For), time.Duration(rule.KeepFiringFor),
		labels.FromMap(rule.Labels), labels.FromMap(rule.Annotations), labels.EmptyLabels(), "", true, quiet)
	loader := load(t, series)
	for n := range minutes + 1 {
		loader.WithSamplesTill(minute(n), func(err error) { must(t, err) })
		_, err := alerting.Eval(t.Context(), 0, minute(n), rules.EngineQueryFunc(loader.QueryEngine(), loader.Queryable()), nil, 0)
		must(t, err)
	}
	var summaries []string
	for _, alert := range alerting.ActiveAlerts() {
		if alert.State == rules.StateFiring {
			summaries = append(summaries, alert.Annotations.Get("summary"))
		}
	}
	return summaries
}

// alertCase is an entry of testdata/alerts.yaml.
type alertCase struct {
	When   string
	Series string
	Minute int
	// Fires is the summary of the one alert that fires at that minute, or empty if none does.
	Fires string
}

func TestEachAlertFiresWhenItShouldAndOnlyThen(t *testing.T) {
	var cases map[string][]alertCase
	decoder := yaml.NewDecoder(bytes.NewReader(read(t, "hack/monitoring/testdata/alerts.yaml")))
	decoder.KnownFields(true)
	must(t, decoder.Decode(&cases))
	for _, rule := range chartRules(t) {
		outcomes := map[bool]bool{}
		for _, c := range cases[rule.Alert] {
			outcomes[c.Fires != ""] = true
			got := strings.Join(firing(t, rule, c.Series, c.Minute), " | ")
			if got != c.Fires {
				t.Errorf("%s, when %s: got %q, want %q", rule.Alert, c.When, got, c.Fires)
			}
		}
		if len(outcomes) < 2 {
			t.Errorf("%s needs a case in which it fires, and one in which it does not", rule.Alert)
		}
		delete(cases, rule.Alert)
	}
	for alert := range cases {
		t.Errorf("%s has cases, but the chart has no such alert", alert)
	}
}

func TestTheRuleFileIsTheChartsRules(t *testing.T) {
	file, chart := parseRules(t, read(t, "manifests/monitoring/alerts.yaml")), chartRules(t)
	if !reflect.DeepEqual(file, chart) {
		t.Errorf("the file has\n%v\nand the chart\n%v", file, chart)
	}
}

func TestEachAlertHasItsLineInTheRunbook(t *testing.T) {
	runbook := read(t, "docs/operations.md")
	for _, rule := range chartRules(t) {
		if !bytes.Contains(runbook, []byte("`"+rule.Alert+"`")) {
			t.Errorf("docs/operations.md does not say what to do about %s", rule.Alert)
		}
	}
}
