package report

import (
	"fmt"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// DescribeNodePools says what Karpenter does with the nodes of each NodePool, and how to work with that.
func DescribeNodePools(pools []*cluster.NodePool) (notes []string) {
	var consolidating, removing, keeping []string
	for _, pool := range pools {
		switch {
		case pool.Consolidates():
			consolidating = append(consolidating, pool.Name)
		case pool.RemovesEmptyNodes():
			removing = append(removing, pool.Name)
		default:
			keeping = append(keeping, pool.Name)
		}
	}
	note := func(format string, names []string) {
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, terminal.Some(names, 3)))
		}
	}
	note("Karpenter consolidates NodePool %s, so load by requests and pod counts make no move there that it would undo. "+
		"To have replacements start first, set its consolidationPolicy to WhenEmpty, and pack with --below and --start-first.", consolidating)
	note("Karpenter removes only the empty nodes of NodePool %s. Pack with --below and --start-first to give it some.", removing)
	note("Karpenter does not remove the empty nodes of NodePool %s, so emptying them saves nothing.", keeping)
	return notes
}
