package bench

import (
	"encoding/json"
	"testing"

	"sigs.k8s.io/yaml"
)

// BenchmarkReading plans from a List as kubectl prints it, with pods of realistic size, so that reading
// is most of the work. The reader cuts a List into items itself. Such code stays only while the plain
// library call would make the whole command over 20% slower or larger.
func BenchmarkReading(b *testing.B) {
	m := newMeter(b)
	each(b, large(b)[:1], func(b *testing.B, s subject) {
		objects := s.objects(b)
		for i, object := range objects {
			objects[i] = s.served(object)
		}
		b.Run("json", func(b *testing.B) {
			text, err := json.MarshalIndent(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}, "", "    ")
			check(b, err)
			s.planFrom(b, m, text)
		})
		b.Run("yaml", func(b *testing.B) {
			text := []byte("apiVersion: v1\nitems:\n")
			for i := range objects {
				item, err := yaml.Marshal(objects[i : i+1])
				check(b, err)
				text = append(text, item...)
			}
			s.planFrom(b, m, append(text, "kind: List\n"...))
		})
	})
}

func (s subject) planFrom(b *testing.B, m meter, text []byte) {
	command := s.planCommand(b, "-f", writeFile(b, "cluster", text))
	var costs []cost
	for b.Loop() {
		costs = append(costs, m.run(b, command), m.run(b, command), m.run(b, command))
	}
	medianByWall(costs).report(b, "")
	b.ReportMetric(float64(len(text))/mebibyte, "file-MiB")
}
