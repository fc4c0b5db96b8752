package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

var (
	forecastRate = prometheus.NewDesc("rebalancer_forecast_savings_per_hour",
		"What removing the nodes that a request is emptying, has emptied or in a dry run would empty, would save.", []string{"request"}, nil)
	realizedRate = prometheus.NewDesc("rebalancer_realized_savings_per_hour",
		"Price of the nodes that a request emptied and that went, less that of the nodes that took their place.", []string{"request"}, nil)
	// It is no counter, since it falls while the nodes that joined are dearer.
	realizedTotal = prometheus.NewDesc("rebalancer_realized_savings",
		"Money that a request has saved so far, in the currency of the prices.", []string{"request"}, nil)
)

// savings reads each request's status at each scrape. A finished request goes on saving, so it counts until it is deleted.
type savings gauges

func (savings) Describe(out chan<- *prometheus.Desc) {
	out <- forecastRate
	out <- realizedRate
	out <- realizedTotal
}

func (s savings) Collect(out chan<- prometheus.Metric) {
	if !leads(s.leading) {
		return
	}
	for _, request := range s.store.Snapshot().Requests {
		gauge := func(desc *prometheus.Desc, value float64) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, request.Name)
		}
		if forecast := request.Status.Savings; forecast != nil {
			gauge(forecastRate, v1alpha1.Amount(forecast.Hourly))
		}
		if realized := request.Status.RealizedSavings; realized != nil {
			gauge(realizedRate, v1alpha1.Amount(realized.Hourly))
			gauge(realizedTotal, realized.TotalAt(time.Now()))
		}
	}
}
