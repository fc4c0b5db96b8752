// Package monitoring tests the alerts and the dashboard with the parser, the query engine and the rule evaluation
// that promtool uses. It is a module of its own, so that Prometheus stays out of the product's go.mod.
package monitoring
