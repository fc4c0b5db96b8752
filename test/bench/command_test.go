package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/dump"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// cost is what one run of a program took: seconds, and MiB at its peak.
type cost struct{ wall, cpu, memory float64 }

func (c cost) report(b *testing.B, prefix string) {
	b.ReportMetric(c.wall, prefix+"s")
	b.ReportMetric(c.cpu, prefix+"cpu-s")
	b.ReportMetric(c.memory, prefix+"MiB")
	b.ReportMetric(0, "ns/op")
}

func medianByWall(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[len(costs)/2]
}

// meter is the path of a build of internal/measure.
type meter string

func newMeter(b *testing.B) meter {
	root, err := sandbox.Root()
	check(b, err)
	path := filepath.Join(b.TempDir(), "measure")
	build := exec.CommandContext(b.Context(), "go", "build", "-buildvcs=false", "-o", path, "./test/bench/internal/measure")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("building the meter: %v\n%s", err, output)
	}
	return meter(path)
}

// run gives the program no environment, so that it cannot find the user's own cluster.
func (m meter) run(b *testing.B, command []string) (c cost) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(b.Context(), string(m), command...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + filepath.Dir(string(m))}, &complaints
	output, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscan(string(output), &c.wall, &c.cpu, &c.memory)
	}
	if err != nil {
		b.Fatalf("%v: %v\n%s", command, err, complaints.Bytes()[max(0, complaints.Len()-2000):])
	}
	c.memory /= mebibyte
	return c
}

func (s subject) planCommand(b *testing.B, source ...string) []string {
	binary, err := sandbox.Binary(b.Context(), "kubectl-rebalance")
	check(b, err)
	request, err := json.Marshal(loadRequest(s.line, s.line))
	check(b, err)
	return append([]string{binary, "plan", "--request", writeFile(b, "request.json", request), "-o", "json"}, source...)
}

func writeFile(b *testing.B, name string, data []byte) string {
	path := filepath.Join(b.TempDir(), name)
	check(b, os.WriteFile(path, data, 0o600))
	return path
}

// saved writes the cluster to a file, and returns its path.
func (s subject) saved(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "cluster.json")
	file, err := os.Create(path)
	check(b, err)
	err = dump.Write(file, &dump.Origin{ObjectMeta: metav1.ObjectMeta{Name: s.name}}, slices.Values(s.objects(b)))
	check(b, errors.Join(err, file.Close()))
	return path
}

// BenchmarkCommand runs `kubectl rebalance plan -f` from start to exit, and compares each cluster
// with the first.
func BenchmarkCommand(b *testing.B) {
	var first cost
	m := newMeter(b)
	each(b, large(b), func(b *testing.B, s subject) {
		command := s.planCommand(b, "-f", s.saved(b))
		var costs []cost
		for b.Loop() {
			costs = append(costs, m.run(b, command), m.run(b, command), m.run(b, command))
		}
		c := medianByWall(costs)
		c.report(b, "")
		first = cmp.Or(first, c)
		b.ReportMetric(c.wall/first.wall, "time/first")
		b.ReportMetric(c.memory/first.memory, "memory/first")
	})
}

// BenchmarkReport runs `kubectl rebalance report -f` from start to exit.
func BenchmarkReport(b *testing.B) {
	m := newMeter(b)
	binary, err := sandbox.Binary(b.Context(), "kubectl-rebalance")
	check(b, err)
	each(b, large(b), func(b *testing.B, s subject) {
		command := []string{binary, "report", "-f", s.saved(b)}
		for b.Loop() {
			m.run(b, command).report(b, "")
		}
	})
}
