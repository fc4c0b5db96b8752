// Package bench measures the quality of plans, and the speed and memory of the planner, the
// scheduler, the evictor and the kubectl plugin. docs/benchmarks.md has the figures.
//
// These environment variables choose what is measured. Paths must be absolute.
//
//	BENCH_NODES        sizes of the generated clusters; the default is 500,5000
//	BENCH_BYTEDANCE    dataset/M3.json of bytedance/Service-Affinity-Scheduling
//	BENCH_DUMPS        dumps to use in place of the generated clusters, as PATH=LINE,PATH=LINE
//	BENCH_DESCHEDULER  a descheduler binary to compare with
//	BENCH_CHART        where to write the comparison as an SVG chart
//
// BenchmarkKarpenter needs Linux and two more:
//
//	BENCH_KARPENTER       the binary of Karpenter's kwok provider
//	BENCH_KARPENTER_CRDS  a folder with that provider's CRDs and Karpenter's
//
// Build ./kwok of kubernetes-sigs/karpenter with 127.0.0.1 in the two bind addresses of
// pkg/operator/operator.go. The benchmark keeps a build that listens on every address from starting.
package bench
