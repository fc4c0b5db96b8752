package usage

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// window is short, so that a test need not wait for a new pod to be in the readings.
var window = metav1.Duration{Duration: time.Second}

// API serves metrics.k8s.io to the API server's aggregator.
func API(client kubernetes.Interface) http.Handler {
	mux, version := http.NewServeMux(), metrics.SchemeGroupVersion.String()
	mux.HandleFunc("GET /apis/"+version, func(w http.ResponseWriter, _ *http.Request) {
		verbs := []string{"get", "list"}
		reply(w, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: version,
			APIResources: []metav1.APIResource{
				{Name: "nodes", Kind: "NodeMetrics", Verbs: verbs},
				{Name: "pods", Kind: "PodMetrics", Verbs: verbs, Namespaced: true},
			},
		})
	})
	for _, path := range []string{"/nodes", "/nodes/{name}"} {
		mux.Handle("GET /apis/"+version+path, serve(client, "NodeMetrics", func(r *report) []metav1.Object {
			r.node.Timestamp, r.node.Window = metav1.Now(), window
			return []metav1.Object{&r.node}
		}))
	}
	for _, path := range []string{"/pods", "/namespaces/{namespace}/pods", "/namespaces/{namespace}/pods/{name}"} {
		mux.Handle("GET /apis/"+version+path, serve(client, "PodMetrics", func(r *report) (pods []metav1.Object) {
			for _, pod := range r.pods {
				pod.Timestamp, pod.Window = metav1.Now(), window
				pods = append(pods, &pod)
			}
			return pods
		}))
	}
	return mux
}

func serve(client kubernetes.Interface, kind string, readings func(*report) []metav1.Object) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		wanted, err := filter(request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reports, err := measure(request.Context(), client)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		items := []metav1.Object{}
		for _, r := range reports {
			for _, reading := range readings(r) {
				if wanted(reading) {
					items = append(items, reading)
				}
			}
		}
		switch gv := metrics.SchemeGroupVersion; {
		case request.PathValue("name") == "":
			reply(w, map[string]any{"apiVersion": gv.String(), "kind": kind + "List", "items": items})
		case len(items) == 0:
			http.NotFound(w, request)
		default:
			items[0].(runtime.Object).GetObjectKind().SetGroupVersionKind(gv.WithKind(kind))
			reply(w, items[0])
		}
	}
}

func filter(request *http.Request) (func(metav1.Object) bool, error) {
	byLabel, labelErr := labels.Parse(request.FormValue("labelSelector"))
	byField, fieldErr := fields.ParseSelector(request.FormValue("fieldSelector"))
	return func(o metav1.Object) bool {
		namespace, name := request.PathValue("namespace"), request.PathValue("name")
		return (namespace == "" || namespace == o.GetNamespace()) && (name == "" || name == o.GetName()) &&
			byLabel.Matches(labels.Set(o.GetLabels())) &&
			byField.Matches(fields.Set{"metadata.namespace": o.GetNamespace(), "metadata.name": o.GetName()})
	}, errors.Join(labelErr, fieldErr)
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
