// Package admission judges a RebalanceRequest without an API server, by running the API server's
// own validation on the generated schema.
package admission

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1/crds"
)

type rules struct {
	structure *schema.Structural
	openAPI   validation.SchemaValidator
	cel       *cel.Validator
}

var loadRules = sync.OnceValues(func() (*rules, error) {
	text, err := crds.Files.ReadFile("kore.boring.io_rebalancerequests.yaml")
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, err
	}
	structure, err := schema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	return &rules{structure, openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, err
})

// Decode returns the request in a JSON or YAML document, with its defaults. It refuses what
// kubectl apply would refuse in the spec, unknown fields included, and names the field.
func Decode(document []byte) (*v1alpha1.RebalanceRequest, error) {
	r, err := loadRules()
	if err != nil {
		return nil, fmt.Errorf("loading the embedded schema: %w", err)
	}
	if document, err = toJSON(document); err != nil {
		return nil, err
	}
	var object map[string]any
	if err := json.Unmarshal(document, &object); err != nil {
		return nil, err
	}
	if object == nil {
		return nil, errors.New("the document is empty")
	}
	keepBareGoals(object)
	if err := r.check(object); err != nil {
		return nil, err
	}
	request := &v1alpha1.RebalanceRequest{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, request); err != nil {
		return nil, err
	}
	return request, nil
}

// toJSON refuses a key that is given twice, and writes whole numbers as integers. JSON does not go
// through the YAML parser, which knows neither \/ nor surrogate pairs.
func toJSON(document []byte) ([]byte, error) {
	if !stdjson.Valid(document) {
		return yaml.YAMLToJSONStrict(document)
	}
	var value any
	duplicates, err := kjson.UnmarshalStrict(document, &value, kjson.DisallowDuplicateFields)
	if err := errors.Join(append(duplicates, err)...); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// keepBareGoals reads "load:" as "load: {}". Pruned like any other null, it would leave another goal.
func keepBareGoals(object map[string]any) {
	spec, _ := object["spec"].(map[string]any)
	for key, value := range spec {
		if value != nil {
			continue
		}
		var alone v1alpha1.RebalanceRequestSpec
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{key: map[string]any{}}, &alone)
		if err == nil && alone.Goal() != v1alpha1.GoalPodCounts {
			spec[key] = map[string]any{}
		}
	}
	drain, _ := spec["drain"].(map[string]any)
	if value, given := drain["evacuate"]; given && value == nil {
		drain["evacuate"] = map[string]any{}
	}
}

// Admit is Decode for a request that was built in Go.
func Admit(request *v1alpha1.RebalanceRequest) (*v1alpha1.RebalanceRequest, error) {
	document, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return Decode(document)
}

func (r *rules) check(object map[string]any) error {
	// Status is kept but not judged: a stored request may come from another release.
	if status, ok := object["status"]; ok {
		delete(object, "status")
		defer func() { object["status"] = status }()
	}
	if unknown := pruning.PruneWithOptions(object, r.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}); len(unknown) > 0 {
		return fmt.Errorf("unknown field %s", strings.Join(unknown, ", "))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, r.structure)
	defaulting.Default(object, r.structure)
	faults := validation.ValidateCustomResource(nil, object, r.openAPI)
	faults = append(faults, listtype.ValidateListSetsAndMaps(nil, r.structure, object)...)
	if len(faults) == 0 {
		faults, _ = r.cel.Validate(context.Background(), nil, r.structure, object, nil, celconfig.RuntimeCELCostBudget)
	}
	return faults.ToAggregate()
}
