package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

func (a *app) historyCommand() *cobra.Command {
	var files []string
	var request string
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the recent moves: why, from where to where, and how each ended",
		Long: `List the moves that the cluster still has, oldest first. The evictor keeps them
for an hour by default, and logs one line for each that ends. Without -n or -A it
lists those of all namespaces if you may, and else those of your own.`,
		Example: `  # Why did pods of the shop move?
  kubectl rebalance history -n shop`,
		Args: cobra.NoArgs,
	}
	addFileFlag(cmd, &files)
	a.addAllNamespacesFlag(cmd)
	cmd.Flags().StringVar(&request, "request", "", "List only the moves of the request with this `name`.")
	out := addOutputFlag(cmd, formatWide, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		moves, now, err := a.readMoves(cmd.Context(), files, cmd.Flags().Changed("all-namespaces"))
		if err != nil {
			return apiFault(err)
		}
		history, namespaces := []report.PastMove{}, a.namespaces()
		for _, move := range moves {
			inNamespace := len(namespaces) == 0 || slices.Contains(namespaces, move.Namespace)
			if inNamespace && (request == "" || request == move.Status.Request.Name) {
				history = append(history, report.PastMoveOf(move))
			}
		}
		report.SortMoves(history)
		return out.print(a.Out, map[string][]report.PastMove{"moves": history}, func(p *terminal.Printer) {
			report.WriteHistory(p, history, now, out.format == formatWide)
		})
	}
	return cmd
}

// readMoves asks for each namespace by itself, since a tenant may list no other.
func (a *app) readMoves(ctx context.Context, files []string, insistOnAll bool) (moves []*v1alpha1.PodMove, now time.Time, _ error) {
	if len(files) > 0 {
		saved, err := a.readCluster(ctx, files)
		if err != nil {
			return nil, now, err
		}
		return saved.Moves, saved.Time, nil
	}
	c, err := a.client()
	if err != nil {
		return nil, now, err
	}
	if len(a.namespaces()) > 0 {
		moves, err = listMoves(ctx, c, a.namespaces()...)
		return moves, time.Now(), err
	}
	moves, err = listMoves(ctx, c, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) && !insistOnAll {
		moves, err = a.listOwnMoves(ctx, c)
	}
	return moves, time.Now(), err
}

// listOwnMoves looks in the kubeconfig's namespace and then, for a service account, in the account's own.
func (a *app) listOwnMoves(ctx context.Context, c client.Client) ([]*v1alpha1.PodMove, error) {
	namespace, err := a.podNamespace()
	if err != nil {
		return nil, err
	}
	moves, err := listMoves(ctx, c, namespace)
	if apierrors.IsForbidden(err) {
		if home := accountNamespace(ctx, c); home != "" {
			namespace = home
			moves, err = listMoves(ctx, c, namespace)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name your namespace with -n", err)
	}
	return moves, a.warn("you may not list the moves of all namespaces, so these are the ones in " + namespace)
}

// accountNamespace returns the namespace of the service account that the client acts as, or "" if none is known.
func accountNamespace(ctx context.Context, c client.Client) string {
	review := &authenticationv1.SelfSubjectReview{}
	if err := c.Create(ctx, review); err != nil {
		return ""
	}
	namespace, _, _ := serviceaccount.SplitUsername(review.Status.UserInfo.Username)
	return namespace
}

func listMoves(ctx context.Context, c client.Client, namespaces ...string) (moves []*v1alpha1.PodMove, _ error) {
	for _, namespace := range namespaces {
		var list v1alpha1.PodMoveList
		if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("listing moves: %w", err)
		}
		for i := range list.Items {
			moves = append(moves, &list.Items[i])
		}
	}
	return moves, nil
}
