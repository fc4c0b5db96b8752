package webhook

import "github.com/prometheus/client_golang/prometheus"

var reached = prometheus.NewDesc("rebalancer_webhook_reached",
	"1 if the API server reached the webhook when it was last probed, and else 0. Surge is there while such a request is in force.",
	[]string{"webhook"}, nil)

// Describe makes a Webhook a prometheus.Collector.
func (*Webhook) Describe(out chan<- *prometheus.Desc) { out <- reached }

// Collect gives the verdicts that there are. Only the leader probes, so a standby has none.
func (w *Webhook) Collect(out chan<- prometheus.Metric) {
	gauge := func(webhook string, fault error) {
		value := 1.0
		if fault != nil {
			value = 0
		}
		out <- prometheus.MustNewConstMetric(reached, prometheus.GaugeValue, value, webhook)
	}
	known, down := w.Health()
	if known {
		gauge("steering", down)
	}
	fault := w.evictionsFault.Load()
	if fault != nil && w.registrar.surgeInForce() {
		gauge("surge", *fault)
	}
}
