package bench

import (
	"fmt"
	"os"
	"testing"

	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// deschedulerPolicy has every node under the line count as a target, and spares single replicas as we do.
const deschedulerPolicy = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: bench
    pluginConfig:
      - name: DefaultEvictor
        args: {nodeFit: %t, minReplicas: 2}
      - name: LowNodeUtilization
        args:
          thresholds: {cpu: %[2]d, memory: %[2]d}
          targetThresholds: {cpu: %[2]d, memory: %[2]d}
    plugins:
      balance:
        enabled: [LowNodeUtilization]
`

// deschedulerCommand returns a command that runs descheduler once, or skips the benchmark.
func deschedulerCommand(b *testing.B, s *sandbox.Sandbox, line int, nodeFit bool) []string {
	return deschedulerWith(b, s, fmt.Sprintf(deschedulerPolicy, nodeFit, line))
}

func deschedulerWith(b *testing.B, s *sandbox.Sandbox, text string) []string {
	policy := writeFile(b, "policy.yaml", []byte(text))
	return []string{deschedulerBinary(b), "--kubeconfig=" + s.Kubeconfig, "--policy-config-file=" + policy, "--bind-address=127.0.0.1", "--secure-port=0"}
}

func deschedulerBinary(b *testing.B) string {
	path := os.Getenv("BENCH_DESCHEDULER")
	if path == "" {
		b.Skip("BENCH_DESCHEDULER names no binary")
	}
	return path
}
