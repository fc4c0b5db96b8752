package compat

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// words has something for each pattern, format and rule of the released schemas.
var words = []string{
	"", "a", "b", "web-1", "Web_1.x", "cpu", "memory", "pods", "example.com/gpu", "0%", "70%", "100%", "500m",
	"00:00", "23:59", "24:00", "UTC", "Europe/Paris", "us-east-1", "2026-01-01T00:00:00Z", strings.Repeat("x", 63),
}

// generator makes values that a schema accepts, from the leaves up.
type generator struct {
	random *rand.Rand
	// made holds the values found so far, by path. Objects are put together from them.
	made map[string][]any
}

const (
	samples  = 40
	attempts = 2000
)

// values returns up to n values that the schema at a path accepts.
func (g *generator) values(path string, p *props, n int) []any {
	if _, done := g.made[path]; !done {
		judge := newServer(p, path == "")
		g.made[path] = nil
		for try := 0; try < attempts && len(g.made[path]) < n; try++ {
			value := g.guess(path, p)
			if _, err := judge.admit(value); err == nil && value != nil {
				g.made[path] = append(g.made[path], value)
			}
		}
	}
	return g.made[path]
}

func (g *generator) one(path string, p *props) any { return pick(g, g.values(path, p, samples)) }

func pick[T any](g *generator, from []T) (none T) {
	if len(from) == 0 {
		return none
	}
	return from[g.random.IntN(len(from))]
}

func (g *generator) guess(path string, p *props) any {
	switch {
	case len(p.Enum) > 0:
		var value any
		must(0, json.Unmarshal(pick(g, p.Enum).Raw, &value))
		return value
	case p.Type == "object":
		return g.guessObject(path, p)
	case p.Type == "array":
		list := []any{}
		for range g.random.IntN(4) {
			list = append(list, g.one(path+"[]", p.Items.Schema))
		}
		return list
	case p.Type == "boolean":
		return g.random.IntN(2) == 0
	case p.Type == "integer", p.XIntOrString && g.random.IntN(2) == 0:
		numbers := []int64{0, 1, 50, 100, 3600}
		for _, bound := range []*float64{p.Minimum, p.Maximum} {
			if bound != nil {
				numbers = append(numbers, int64(*bound))
			}
		}
		return pick(g, numbers)
	}
	return pick(g, words)
}

func (g *generator) guessObject(path string, p *props) tree {
	object, density := tree{}, g.random.Float64()
	for _, name := range slices.Sorted(maps.Keys(p.Properties)) {
		if slices.Contains(p.Required, name) || g.random.Float64() < density {
			object[name] = g.one(path+"."+name, new(p.Properties[name]))
		}
	}
	if p.AdditionalProperties != nil {
		for range g.random.IntN(3) {
			object[pick(g, words)] = g.one(path+".*", p.AdditionalProperties.Schema)
		}
	}
	if path == "" {
		object["apiVersion"], object["kind"] = "kore.boring.io/v1alpha1", "Any"
		object["metadata"] = tree{"name": pick(g, words[1:4])}
	}
	return object
}
