// Package declared keeps the requests of an installation as its file says. A chart cannot hold them
// as objects: on a first install their CRD does not exist yet.
package declared

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/admission"
)

// Load reads a file that maps names to specs. A name with no value declares nothing, as is usual in a chart.
func Load(path string) ([]*v1alpha1.RebalanceRequest, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var specs map[string]json.RawMessage
	if err := yaml.UnmarshalStrict(text, &specs); err != nil {
		return nil, fmt.Errorf("%s must map names to specs: %w", path, err)
	}
	var requests []*v1alpha1.RebalanceRequest
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if string(specs[name]) == "null" {
			continue
		}
		if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 {
			return nil, fmt.Errorf("%q is no request's name: %s", name, strings.Join(faults, "; "))
		}
		request, err := admission.Decode(fmt.Appendf(nil, `{"spec":%s}`, specs[name]))
		if err != nil {
			return nil, fmt.Errorf("request %s: %w", name, err)
		}
		request.Name, request.Annotations = name, map[string]string{v1alpha1.DeclaredAnnotation: string(specs[name])}
		requests = append(requests, request)
	}
	return requests, nil
}
