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

// interval is how often a recommended request looks again. An interruption or a Pending pod starts a run at once.
const interval = 300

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
	// surge is the new surge request, if one helps.
	surge *v1alpha1.RebalanceRequest
	// outcome has the chosen requests and those in force at rest.
	outcome played
}

// candidate is a topic on its way into the set, or out of it.
type candidate struct {
	// examination is that of the cluster as it is.
	*examination
	// existing is the standing request that has its goal already, and chosen the new one.
	existing, chosen *v1alpha1.RebalanceRequest
	// dropped is true if it was chosen, and proved not to be worth its moves beside the others.
	dropped bool
}

// decide starts from the cluster that the requests in force would leave. It adds each topic that is worth its
// moves there, plays the set to rest, and goes round again, since one request may leave work for another or
// take it away. It ends when the resting cluster calls for nothing more, as a report made there would find.
func decide(ctx context.Context, s Subject, withTrades bool) (*decision, error) {
	d := &decision{Subject: s}
	first, err := examineAll(ctx, s, topicsOf(s.Input, s.Autoscalers), withTrades)
	if err != nil {
		return nil, err
	}
	for _, e := range first {
		c, standing := &candidate{examination: e}, s.standing()
		i := slices.IndexFunc(standing, func(r *v1alpha1.RebalanceRequest) bool { return e.seenToBy(r, s.Namespaces) })
		if i >= 0 {
			c.existing = standing[i]
		}
		d.candidates = append(d.candidates, c)
	}
	for changed := true; changed; {
		d.outcome, err = s.play(ctx, d.chosen())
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

// chosen returns the new requests, by rank.
func (d *decision) chosen() (requests []*v1alpha1.RebalanceRequest) {
	for _, c := range d.candidates {
		if c.chosen != nil {
			requests = append(requests, c.chosen)
		}
	}
	if d.surge != nil {
		requests = append(requests, d.surge)
	}
	return requests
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
	undecided := c.best != nil && c.stored == nil && c.existing == nil && c.chosen == nil && !c.dropped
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
			open[i].chosen, added = d.newRequest(e.name, e.specWith(e.settings)), true
			open[i].chosen.Spec.IntervalSeconds = interval
		}
	}
	return added, nil
}

// dropOne takes out the chosen request of the lowest rank that is not worth its moves beside the others.
func (d *decision) dropOne() (dropped bool) {
	for _, c := range slices.Backward(d.candidates) {
		if c.chosen == nil {
			continue
		}
		part := d.outcome.Part(c.chosen.Name)
		if !c.worth(part.Moves, part.Mended) {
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
	surges := &topic{goal: spec{Surge: &v1alpha1.SurgeGoal{}, PodScope: v1alpha1.ScopeAll, Namespaces: d.Namespaces}}
	seenTo := slices.ContainsFunc(d.standing(), func(r *v1alpha1.RebalanceRequest) bool { return surges.seenToBy(r, d.Namespaces) })
	if !seenTo && d.drains.Helped()+later.Helped() > 0 {
		d.surge = d.newRequest("drains", &surges.goal)
		d.outcome.AddPassive(d.surge)
	}
	for _, request := range d.chosen() {
		d.outcome.Part(request.Name).New = true
	}
	return nil
}

// newRequest takes a name that no request has, so that applying it overwrites none.
func (d *decision) newRequest(name string, s *spec) *v1alpha1.RebalanceRequest {
	request := &v1alpha1.RebalanceRequest{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "RebalanceRequest"},
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *s,
	}
	taken := func(r *v1alpha1.RebalanceRequest) bool { return r.Name == request.Name }
	for n := 2; slices.ContainsFunc(slices.Concat(d.Snapshot.Requests, d.Others), taken); n++ {
		request.Name = fmt.Sprint(name, "-", n)
	}
	return request
}

func (d *decision) recommendation() report.Recommendation {
	r := report.Recommendation{Requests: d.chosen(), Comments: map[string][]string{}}
	for _, c := range d.candidates {
		if c.chosen != nil {
			r.Comments[c.chosen.Name] = append(slices.Clip(c.comments), commentsOn(&c.chosen.Spec)...)
		}
	}
	if d.surge != nil {
		r.Comments[d.surge.Name] = []string{"Whoever drains a node, each pod's replacement starts before the pod is evicted."}
	}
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
		f.Recommend(c.chosen.Name)
	case c.best == nil:
	case c.spreads && c.existing == nil && d.whyNotSpread() != "":
		f.LeftOut = d.whyNotSpread()
	case c.existing != nil:
		f.Request = c.existing.Name
	case len(c.best.Moves) == 0:
	case !c.worth(len(c.best.Moves), c.best.Mended()):
		f.LeftOut = fmt.Sprintf("it would take %s to mend %d of them", terminal.Count(len(c.best.Moves), "move"), c.best.Mended())
	case c.Optional && d.Autoscalers.waitForUs():
		f.LeftOut = "the other requests use up the room"
	}
	return f
}
