package protection

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// The rules in this file look at the marks on the pod's workload and on its namespace. Each mark can only
// keep the pod, so all of them apply, and no consent lifts one.

// Say is what one mark means at the guard's time.
type Say struct {
	// On is the object that has the mark, such as "Deployment web".
	On    string `json:"on"`
	Key   string `json:"key"`
	Value string `json:"value"`
	// Reason is empty if the mark lets the pod move now.
	Reason v1alpha1.Reason `json:"reason,omitempty"`
	// Effect puts the meaning into words.
	Effect string `json:"effect"`

	label bool
}

func (s Say) message() string {
	verb := "annotated"
	if s.label {
		verb = "labelled"
	}
	return fmt.Sprintf("its %s is %s %s: %.200q, which %s", s.On, verb, s.Key, s.Value, s.Effect)
}

// markCache spares a guard looking marks up for every pod, and loading a time zone for every workload.
type markCache struct {
	sync.Mutex
	says     map[cluster.MarkOwner][]Say
	meanings map[cluster.Mark]Say
}

// Says returns what each of the marks on a pod's workload and namespace means. Siblings share the result.
func (g *Guard) Says(pod *cluster.Pod) []Say {
	g.marks.Lock()
	defer g.marks.Unlock()
	owner := cluster.MarkOwnerOf(pod)
	says, known := g.marks.says[owner]
	if known {
		return says
	}
	for _, source := range g.snapshot.MarkSources(pod) {
		for _, mark := range cluster.MarksOf(source.Object) {
			say := g.meaningOf(mark)
			say.On = source.String()
			says = append(says, say)
		}
	}
	g.marks.says[owner] = says
	return says
}

func (g *Guard) meaningOf(mark cluster.Mark) Say {
	if known, ok := g.marks.meanings[mark]; ok {
		return known
	}
	say := Say{Key: mark.Key, Value: mark.Value, label: mark.Label}
	switch mark.Key {
	case v1alpha1.OptInLabel:
		say.Reason, say.Effect = readOptOut(mark.Value)
	case v1alpha1.FrozenUntilAnnotation:
		say.Reason, say.Effect = readFreeze(mark.Value, g.now)
	case v1alpha1.WindowsAnnotation:
		say.Reason, say.Effect = readWindows(mark.Value, g.now)
	}
	g.marks.meanings[mark] = say
	return say
}

func readOptOut(value string) (_ v1alpha1.Reason, effect string) {
	switch {
	case isTrue(value):
		return "", "has no effect here: only a pod can opt in"
	case strings.EqualFold(value, "false"):
		return v1alpha1.ReasonOptedOut, "opts its pods out"
	}
	return v1alpha1.ReasonOptedOut, `opts its pods out, as any value but "true" does`
}

func readFreeze(value string, now time.Time) (_ v1alpha1.Reason, effect string) {
	// RFC 3339 allows a small t and z, which time.Parse does not.
	until, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(value)))
	switch {
	case err != nil:
		return v1alpha1.ReasonOutsideWindow, "cannot be read: it is not a time in RFC 3339, such as 2030-01-31T18:00:00Z"
	case now.Before(until):
		return v1alpha1.ReasonOutsideWindow, "has not passed yet"
	}
	return "", "has passed"
}

func readWindows(value string, now time.Time) (_ v1alpha1.Reason, effect string) {
	windows, err := v1alpha1.ParseWindows(value)
	if err != nil {
		return v1alpha1.ReasonOutsideWindow, "cannot be read: " + err.Error()
	}
	open, _ := v1alpha1.InWindows(windows, now) // ParseWindows has loaded each zone.
	if !open {
		return v1alpha1.ReasonOutsideWindow, "is closed now"
	}
	return "", "is open now"
}

// teamKeeps describes the first mark that keeps a pod for a reason, or returns "".
func (g *Guard) teamKeeps(pod *cluster.Pod, reason v1alpha1.Reason) string {
	for _, say := range g.Says(pod) {
		if say.Reason == reason {
			return say.message()
		}
	}
	return ""
}

// outsideWindow does not keep a pod whose node is being evacuated. It does keep one that would only clear the way for such a pod.
func (g *Guard) outsideWindow(pod *cluster.Pod) string {
	if g.spec.Evacuates() {
		node := g.snapshot.Node(pod.Spec.NodeName)
		if node != nil && cluster.Threatened(node.Node, g.spec.Drain.Evacuate) {
			return ""
		}
	}
	return g.teamKeeps(pod, v1alpha1.ReasonOutsideWindow)
}

// CheckMarks is Check with only the opt-outs, windows and freezes. It can be asked of any pod, also of one that is lent.
func (g *Guard) CheckMarks(pod *cluster.Pod) *Refusal {
	for _, r := range g.table() {
		if r.reason != v1alpha1.ReasonOptedOut && r.reason != v1alpha1.ReasonOutsideWindow {
			continue
		}
		if message := r.applies(g, pod); message != "" {
			return &Refusal{r.reason, message}
		}
	}
	return nil
}
