package examine

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

// Recommend returns the requests that a cluster should be given, and nothing else of its overview.
func Recommend(ctx context.Context, s Subject) (report.Recommendation, error) {
	d, err := decide(ctx, s, false)
	if err != nil {
		return report.Recommendation{}, err
	}
	return d.recommendation(), nil
}

// Overview examines a cluster. warnings are those of reading it.
func Overview(ctx context.Context, s Subject, warnings []string) (*report.Overview, error) {
	d, err := decide(ctx, s, true)
	if err != nil {
		return nil, err
	}
	err = d.outcome.addScenes(ctx, s)
	if err != nil {
		return nil, err
	}
	o := &report.Overview{Recommended: d.recommendation(), Outlook: d.outcome.Outlook, Drains: d.drains, Autoscalers: s.Autoscalers.describe()}
	for _, c := range d.candidates {
		o.Findings = append(o.Findings, c.explain(d))
	}
	o.Complete(s.Input, warnings)
	return o, nil
}

// decision chooses one set of requests.
type decision struct {
	Subject
	candidates []*candidate
	drains     *report.DrainRisks
	// surge has the new surge request, if one helps.
	surge []report.NewRequest
	// outcome has the chosen requests and those in force at rest.
	outcome played
}

// candidate is a topic on its way into the set, or out of it.
type candidate struct {
	// examination is that of the cluster as it is.
	*examination
	// chosen is its new request and then any companion's, or is empty.
	chosen []report.NewRequest
	// dropped is true if it was chosen, and proved not to be worth its moves beside the others.
	dropped bool
}

// decide starts from the cluster that the requests in force would leave. It adds each topic that is worth its
// moves there, plays the set to rest, and goes round again, since one request may leave work for another or
// take it away. It ends when the resting cluster calls for nothing more, as a report made there would find.
func decide(ctx context.Context, s Subject, withTrades bool) (*decision, error) {
	d := &decision{Subject: s}
	first, err := examineAll(ctx, s, topicsOf(s), withTrades)
	if err != nil {
		return nil, err
	}
	for _, e := range first {
		d.candidates = append(d.candidates, &candidate{examination: e})
	}
	for changed := true; changed; {
		d.outcome, err = s.play(ctx, d.recommendation().Objects())
		if err != nil {
			return nil, err
		}
		changed = d.dropOne()
		if !changed {
			changed, err = d.addWorthwhile(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, d.addSurge()
}

// whyNotSpread returns what spreading pods out would pull against, if anything. Of the two, only packing saves money.
func (d *decision) whyNotSpread() string {
	if d.Autoscalers.ClusterAutoscaler {
		return "spreading pods out would keep cluster-autoscaler from removing nodes"
	}
	for _, c := range d.candidates {
		if c.Optional && c.existing != nil && !d.Autoscalers.waitForUs() {
			return "request " + c.existing.Name + " fills nodes on purpose"
		}
	}
	return ""
}

// open reports whether a candidate may yet be chosen.
func (d *decision) open(c *candidate) bool {
	undecided := c.best != nil && c.existing == nil && c.chosen == nil && !c.dropped
	if c.Optional {
		return undecided && d.Autoscalers.waitForUs()
	}
	return undecided && (!c.spreads || d.whyNotSpread() == "")
}

// addWorthwhile chooses the open candidates that are worth their moves on the cluster at rest.
func (d *decision) addWorthwhile(ctx context.Context) (added bool, err error) {
	open := slices.DeleteFunc(slices.Clone(d.candidates), func(c *candidate) bool { return !d.open(c) })
	var topics []*topic
	var examined []*examination
	for _, c := range open {
		topics, examined = append(topics, c.topic), append(examined, c.examination)
	}
	if len(d.outcome.Moves) > 0 {
		examined, err = examineAll(ctx, d.outcome.end, topics, false)
		if err != nil {
			return false, err
		}
	}
	for i, e := range examined {
		if e.best != nil && e.worth(len(e.best.Moves), e.best.Mended()) {
			open[i].chosen, added = d.requestsOf(e), true
		}
	}
	return added, nil
}

// requestsOf returns the new request of an examination, and that of its companion if it needs one.
func (d *decision) requestsOf(e *examination) []report.NewRequest {
	requests := []report.NewRequest{d.newRequest(e.topic, append(slices.Clip(e.settings), everyInterval))}
	standsIn := func(r *v1alpha1.RebalanceRequest) bool { return r.InForce() && e.companion.seenToBy(r, d.Namespaces) }
	if e.companion != nil && !slices.ContainsFunc(d.standing(), standsIn) {
		requests = append(requests, d.newRequest(e.companion, append(slices.Clip(usual), everyInterval)))
	}
	return requests
}

// dropOne takes out the chosen request of the lowest rank that is not worth its moves beside the others.
func (d *decision) dropOne() (dropped bool) {
	for _, c := range slices.Backward(d.candidates) {
		moves, gain := 0, 0
		for _, request := range c.chosen {
			part := d.outcome.Part(request.Name)
			moves += part.Moves
			if c.Optional {
				gain += part.Removed // A node that is only emptied saves nothing.
			} else {
				gain += part.Mended
			}
		}
		if c.chosen != nil && !c.worth(moves, gain) {
			c.chosen, c.dropped = nil, true
			return true
		}
	}
	return false
}

// addSurge adds a surge request if it would keep a drain from taking a workload down, now or at rest.
func (d *decision) addSurge() (err error) {
	d.drains, err = Drains(d.Input, d.Namespaces)
	if err != nil {
		return err
	}
	later, err := Drains(d.outcome.end.Input, d.Namespaces)
	if err != nil {
		return err
	}
	if d.requestFor(surgeTopic) == nil && d.drains.Helped()+later.Helped() > 0 {
		d.surge = append(d.surge, d.newRequest(surgeTopic, []*setting{allPods}))
		d.outcome.AddPassive(d.surge[0].RebalanceRequest)
	}
	for _, request := range d.recommendation().Requests {
		d.outcome.Part(request.Name).New = true
	}
	return nil
}

// newRequest takes a name that no request has, so that applying it overwrites none.
func (d *decision) newRequest(t *topic, settings []*setting) report.NewRequest {
	request := &v1alpha1.RebalanceRequest{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "RebalanceRequest"},
		ObjectMeta: metav1.ObjectMeta{Name: t.name}, Spec: *d.specOf(&t.goal, settings),
	}
	taken := func(r *v1alpha1.RebalanceRequest) bool { return r.Name == request.Name }
	for n := 2; slices.ContainsFunc(slices.Concat(d.Snapshot.Requests, d.Others), taken); n++ {
		request.Name = fmt.Sprint(t.name, "-", n)
	}
	comments := slices.Clone(t.comments)
	for _, s := range settings {
		if s.comment != "" {
			comments = append(comments, s.comment)
		}
	}
	return report.NewRequest{RebalanceRequest: request, Comments: comments}
}

func (d *decision) recommendation() (r report.Recommendation) {
	for _, c := range d.candidates {
		r.Requests = append(r.Requests, c.chosen...)
	}
	r.Requests = append(r.Requests, d.surge...)
	for _, request := range d.standing() {
		r.Besides = append(r.Besides, request.Name)
	}
	return r
}

// explain completes the candidate's finding with what was decided, and why.
func (c *candidate) explain(d *decision) *report.Finding {
	f := c.finding
	switch {
	case c.chosen != nil:
		f.Recommend(c.chosen[0].Name)
	case c.best == nil:
	case c.spreads && c.existing == nil && d.whyNotSpread() != "":
		f.LeftOut = d.whyNotSpread()
	case c.Optional && f.Found == 0 && f.Conflict() != "":
		f.LeftOut = "the moves would be undone: " + f.Conflict()
	case c.existing != nil:
		f.Request = c.existing.Name
	case len(c.best.Moves) == 0:
	case !c.worth(len(c.best.Moves), c.best.Mended()):
		f.LeftOut = fmt.Sprintf("it would take %s to mend %d of them", terminal.Count(len(c.best.Moves), "move"), c.best.Mended())
	case c.Optional && d.Autoscalers.waitForUs():
		f.LeftOut = "beside the other requests it would get no node removed"
	}
	return f
}
