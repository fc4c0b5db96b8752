package cli

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/policy"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/source"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// This file has explain without a goal flag. It plans each request in force, lists their answers, and
// shows in full the one that tells most.

// inquiry is one question, to be put to several requests.
type inquiry struct {
	subject
	flags    *input
	cluster  *source.Cluster
	question planner.Input
}

func (q inquiry) askEachRequest(ctx context.Context) (explained, error) {
	var best explained
	var bestAnswer report.Answer
	var answers []report.Answer
	edited := false
	for _, request := range q.requestsInForce() {
		e, err := q.ask(ctx, request)
		if err != nil {
			answers = append(answers, report.Unplanned(request, err)) // One such request must not hide the others.
			continue
		}
		answer := e.Answer()
		answer.HoldUps = holdUps(e.question)
		answers, edited = append(answers, answer), edited || q.flagsEdit(request, e.question.Request)
		if best.Explanation == nil || answer.Compare(bestAnswer) < 0 {
			best, bestAnswer = e, answer
		}
	}

	assumed := ""
	switch {
	case best.Explanation == nil:
		var err error
		best, err = q.ask(ctx, q.assumedRequest())
		if err != nil {
			return best, err
		}
		assumed = q.whyAssumed(len(answers)) + " This assumes one with the goal and the scope below."
	case edited:
		assumed = "This assumes the requests in force as the flags change them."
	}
	background := best.Surroundings()
	background.Assumed, background.Answers = assumed, answers
	return best, nil
}

// requestsInForce takes a request in the files as applied, in place of any that the cluster has of its name.
func (q inquiry) requestsInForce() []*v1alpha1.RebalanceRequest {
	requests := slices.Clone(q.cluster.Authored)
	for _, stored := range q.cluster.Requests {
		if !slices.ContainsFunc(q.cluster.Authored, func(r *v1alpha1.RebalanceRequest) bool { return r.Name == stored.Name }) {
			requests = append(requests, stored)
		}
	}
	pending := q.isPending()
	return slices.DeleteFunc(requests, func(r *v1alpha1.RebalanceRequest) bool {
		return !r.InForce() || pending && planner.GoalOf(&r.Spec).Subject != planner.PendingPods
	})
}

func (q inquiry) isPending() bool {
	if q.Kind != "Pod" {
		return false
	}
	pod, err := findPod(q.cluster.Snapshot, q.Namespace, q.Name)
	return err == nil && pod.Spec.NodeName == ""
}

// assumedRequest is the default one, unless the files have just one request, such as a dry run.
func (q inquiry) assumedRequest() *v1alpha1.RebalanceRequest {
	given := q.cluster.Authored
	if len(given) == 0 {
		given = q.cluster.Stored
	}
	if len(given) == 1 {
		return given[0]
	}
	return policy.Default()
}

func (q inquiry) whyAssumed(inForce int) string {
	live := len(q.flags.files) == 0
	switch {
	case inForce > 0:
		return "No request in force can be planned."
	case live && !q.cluster.Covers("RebalanceRequest"):
		return "You may not list the requests in force."
	case q.isPending() && live:
		return "No request that makes room is in force."
	case q.isPending():
		return "No request that makes room is in force in the files."
	case live:
		return "No request is in force."
	}
	return "No request is in force in the files."
}

func (q inquiry) ask(ctx context.Context, base *v1alpha1.RebalanceRequest) (explained, error) {
	scope := q.scope
	if len(base.Spec.Namespaces) > 0 { // A request that lists its namespaces is never widened.
		scope = slices.DeleteFunc(slices.Clone(scope), func(name string) bool { return !slices.Contains(base.Spec.Namespaces, name) })
	}
	request, err := q.flags.policy.Apply(base, scope, q.cluster.APINodes())
	if err != nil {
		return explained{}, err
	}
	question := q.question
	question.Request, question.Run = request, identify(request, q.cluster)
	if len(q.flags.files) == 0 {
		if err := sample(ctx, q.cluster, question); err != nil {
			return explained{}, err
		}
	}
	question.Usage = q.cluster.Readings()
	return q.explain(ctx, question, q.cluster.Warnings)
}

// flagsEdit reports whether what was planned differs from the request, other than by its defaults.
func (q inquiry) flagsEdit(request, planned *v1alpha1.RebalanceRequest) bool {
	plain, err := new(policy.Flags).Apply(request, nil, nil)
	return err != nil || !equality.Semantic.DeepEqual(plain.Spec, planned.Spec)
}
