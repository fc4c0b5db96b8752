package examine

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/whatif"
)

// Together shows the cluster as some requests would leave it, beside those in force that they do not replace.
func Together(ctx context.Context, s Subject, requests []*v1alpha1.RebalanceRequest) (*report.Outlook, error) {
	played, err := s.play(ctx, requests)
	if err != nil {
		return nil, err
	}
	return played.Outlook, played.addScenes(ctx, s)
}

// played is an outlook, and the cluster that it ends on.
type played struct {
	*report.Outlook
	end Subject
}

// play lets some requests and the others in force come to rest.
func (s Subject) play(ctx context.Context, requests []*v1alpha1.RebalanceRequest) (played, error) {
	var all []*v1alpha1.RebalanceRequest
	given := map[string]bool{}
	for _, request := range slices.Concat(requests, s.standing()) {
		if !given[request.Name] && (request.InForce() || slices.Contains(requests, request)) {
			all = append(all, s.asApplied(request))
		}
		given[request.Name] = true
	}
	course, err := planner.Together(ctx, s.Input, all, s.Autoscalers.Removes)
	if err != nil {
		return played{}, err
	}
	outlook, err := report.NewOutlook(course)
	s.Input = course.End
	return played{outlook, s}, err
}

// asApplied returns a request as the API server would have it: an edit of the one of its name, or else a new one.
func (s Subject) asApplied(request *v1alpha1.RebalanceRequest) *v1alpha1.RebalanceRequest {
	stored := s.Snapshot.Request(request.Name)
	if stored == request {
		return request
	}
	applied := request.DeepCopy()
	applied.UID, applied.Spec = types.UID("planned-"+request.Name), *request.Spec.WithDefaults()
	if stored != nil {
		applied.UID, applied.Status.RunCount = stored.UID, stored.Status.RunCount
	}
	return applied
}

// addScenes looks at the cluster as it was at the start, and as it is at the end.
func (p played) addScenes(ctx context.Context, start Subject) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		p.Before, err = start.scene(ctx)
		return err
	})
	if len(p.Moves) > 0 {
		group.Go(func() (err error) {
			p.After, err = p.end.scene(ctx)
			return err
		})
	}
	err := group.Wait()
	p.After = cmp.Or(p.After, p.Before)
	return err
}

func (s Subject) scene(ctx context.Context) (*report.Scene, error) {
	survey, err := planner.Look(ctx, s.Input)
	if err != nil {
		return nil, err
	}
	risks, err := whatif.Assess(ctx, s.Snapshot, s.Profiles, s.Namespaces)
	if err != nil {
		return nil, err
	}
	return report.NewScene(s.Input, &survey, risks), nil
}
