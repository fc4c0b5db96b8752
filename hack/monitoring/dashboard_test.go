package monitoring

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/rules"
	"go.yaml.in/yaml/v3"
)

type dashboard struct {
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

var legendLabel = regexp.MustCompile(`\{\{\w+\}\}`)

func TestEachPanelShowsWhatHappened(t *testing.T) {
	var board dashboard
	must(t, json.Unmarshal(read(t, "manifests/monitoring/dashboard.json"), &board))
	var scene struct {
		Series string
		Minute int
		Panels map[string][]string
	}
	must(t, yaml.Unmarshal(read(t, "hack/monitoring/testdata/dashboard.yaml"), &scene))
	if len(scene.Panels) != len(board.Panels) {
		t.Errorf("there are %d panels, and expectations for %d", len(board.Panels), len(scene.Panels))
	}
	loader := load(t, scene.Series)
	loader.WithSamplesTill(minute(scene.Minute), func(err error) { must(t, err) })
	query := rules.EngineQueryFunc(loader.QueryEngine(), loader.Queryable())

	for _, panel := range board.Panels {
		var got []string
		for _, target := range panel.Targets {
			samples, err := query(t.Context(), target.Expr, minute(scene.Minute))
			must(t, err)
			for _, sample := range samples {
				legend := legendLabel.ReplaceAllStringFunc(target.LegendFormat, func(name string) string {
					return sample.Metric.Get(strings.Trim(name, "{}"))
				})
				got = append(got, fmt.Sprintf("%s = %.3g", legend, sample.F))
			}
		}
		slices.Sort(got)
		if want := scene.Panels[panel.Title]; len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s shows %q, want %q", panel.Title, got, want)
		}
	}
}
