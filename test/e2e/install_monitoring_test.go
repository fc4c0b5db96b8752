package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

func testMonitoring(e *env) {
	tokens := map[string]string{}
	for _, name := range []string{"prometheus", "stranger"} {
		e.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name}})
		token, err := e.Token(e.ctx, e.Namespace, name)
		e.must(err)
		tokens[name] = token
	}
	e.helmInstall(sandbox.Chart, "--set", "fallback.enabled=true,monitoring.readers[0].name=prometheus,monitoring.readers[0].namespace="+e.Namespace)
	scraper := e.scraperToken()
	processes := []*sandbox.Process{e.startReleased(sandbox.Scheduler), e.startReleased(sandbox.Evictor), e.startReleased(sandbox.Fallback)}
	e.saveMoney()
	e.moveTwice()
	e.exerciseEveryMetric()

	e.eventually(func() error {
		var all strings.Builder
		for _, process := range processes {
			status, text := e.scrape(process, tokens["prometheus"])
			if status != http.StatusOK {
				return fmt.Errorf("a listed reader got %d from %s", status, process.MetricsURL)
			}
			all.WriteString(text)
		}
		for _, want := range []string{
			`rebalancer_webhook_reached{webhook="steering"} 1`, `rebalancer_webhook_reached{webhook="surge"} 1`,
			`rebalancer_repeated_moves{workload="StatefulSet/restless",workload_namespace="` + e.Namespace + `"} 2`,
			`rebalancer_request_moves_total{goal="Drain",outcome="Succeeded",request="` + e.Namespace + `-1"} 2`,
			`rebalancer_drain_nodes{phase="Emptied"} 1`,
		} {
			if !strings.Contains(all.String(), want+"\n") {
				return fmt.Errorf("no process serves %s", want)
			}
		}
		return e.seriesExist(all.String(), "manifests/monitoring/alerts.yaml", "manifests/monitoring/dashboard.json", "docs/operations.md")
	})
	for _, process := range processes {
		if status, _ := e.scrape(process, scraper); status != http.StatusOK {
			e.t.Errorf("%s answers %d to the ServiceMonitor's token", process.MetricsURL, status)
		}
		for who, token := range map[string]string{"no token": "", "a token without the role": tokens["stranger"]} {
			if status, _ := e.scrape(process, token); status != http.StatusUnauthorized && status != http.StatusForbidden {
				e.t.Errorf("%s answers %d to %s", process.MetricsURL, status, who)
			}
		}
	}
}

// exerciseEveryMetric brings about a move, a pod that cannot move, and a SpotFallback.
func (e *env) exerciseEveryMetric() {
	e.t.Helper()
	full, stuck := e.node("full"), e.node("stuck")
	e.node("empty")
	e.ReplicaSet("web", fixture.Times(8, full))
	e.Bare("immovable", stuck, fixture.CPU("3900m"))
	e.load()
	spec := above75
	spec.IntervalSeconds = 1
	e.request(spec)
	e.request(v1alpha1.RebalanceRequestSpec{Surge: &v1alpha1.SurgeGoal{}})
	e.awaitMove(v1alpha1.MoveSucceeded)

	group := func(name string) v1alpha1.NodeGroup {
		return v1alpha1.NodeGroup{
			MachineDeployment: &v1alpha1.MachineDeployment{Namespace: e.Namespace, Name: name},
			NodeSelector:      v1alpha1.Selector{MatchLabels: v1alpha1.Labels{"group": v1alpha1.LabelValue(name)}},
		}
	}
	fallback := &v1alpha1.SpotFallback{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}, Spec: v1alpha1.SpotFallbackSpec{Spot: group("spot"), OnDemand: group("on-demand")}}
	e.create(fallback)
	e.t.Cleanup(func() { e.must(e.Client.Delete(e.ctx, fallback)) })
}

// saveMoney has two priced nodes emptied, and removes one of them.
func (e *env) saveMoney() {
	e.t.Helper()
	nodes := []string{e.node("gone", costly), e.node("going", costly)}
	e.node("spot", cheap)
	e.ReplicaSet("dear", nodes)
	e.load()
	for _, node := range nodes {
		e.annotateNode(node, v1alpha1.PriceAnnotation, "1")
	}
	e.awaitPhase(e.request(gathering(backToSpot())), v1alpha1.RequestCompleted)
	e.awaitDrainEvents(nodes[0])
	e.must(e.Client.Delete(e.ctx, e.getNode(nodes[0])))
}

// awaitDrainEvents waits until kubectl describe node says that the node's drain has started and finished.
func (e *env) awaitDrainEvents(node string) {
	e.t.Helper()
	e.eventually(func() error {
		text, err := e.asAdmin(e.kubectlPath(), "describe", "node", node)
		told := strings.Contains(text, "DrainStarted") && strings.Contains(text, "DrainFinished")
		return expect(told, "kubectl describe node lacks the drain's events (error: %v):\n%s", err, text)
	})
}

// moveTwice moves one replica to another node and back.
func (e *env) moveTwice() {
	e.t.Helper()
	here, there := e.node("here"), e.node("there")
	e.StatefulSet("restless", []string{here, here})
	e.load()
	for _, target := range []string{there, here} {
		move := e.moveByHand("restless-0", target, "")
		e.eventually(func() error {
			e.get(move)
			return expect(move.Status.Phase == v1alpha1.MoveSucceeded, "the move is at %+v", move.Status)
		})
		e.must(e.Client.Delete(e.ctx, move))
		e.eventually(func() error {
			return expect(e.Client.Get(e.ctx, client.ObjectKeyFromObject(move), move) != nil, "the move is still there")
		})
	}
}

// seriesExist checks that each metric that the files name was scraped, with the label value that they ask for.
func (e *env) seriesExist(scraped string, files ...string) error {
	e.t.Helper()
	for _, file := range files {
		text, err := os.ReadFile(e.inCheckout(file))
		e.must(err)
		mentions := regexp.MustCompile(`(rebalancer_\w+)(?:\{([^}]*)\})?`).FindAllStringSubmatch(strings.ReplaceAll(string(text), `\"`, `"`), -1)
		if len(mentions) == 0 {
			e.t.Fatalf("%s names no metric", file)
		}
		for _, mention := range mentions {
			series := `(?m)^` + mention[1] + `(_count)?[{ ].*` + regexp.QuoteMeta(mention[2])
			if !regexp.MustCompile(series).MatchString(scraped) {
				return fmt.Errorf("%s names %s, which no process serves", file, mention[0])
			}
		}
	}
	return nil
}

// scrape returns status 0 if the process does not answer.
func (e *env) scrape(process *sandbox.Process, token string) (status int, text string) {
	e.t.Helper()
	request, err := http.NewRequestWithContext(e.ctx, http.MethodGet, process.MetricsURL, nil)
	e.must(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// Each process makes its own certificate.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	e.must(err)
	return response.StatusCode, string(body)
}
