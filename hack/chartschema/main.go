// Command chartschema prints the chart's values.schema.json. That is values.json, with a definition of a
// request's spec made from the CRD, so that helm template refuses what the API server would.
package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1/crds"
)

//go:embed values.json
var values []byte

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	text, err := crds.Files.ReadFile("kore.boring.io_rebalancerequests.yaml")
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return fmt.Errorf("reading the CRD: %w", err)
	}
	spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]

	var document, definitions map[string]json.RawMessage
	if err := json.Unmarshal(values, &document); err != nil {
		return fmt.Errorf("reading values.json: %w", err)
	}
	if err := json.Unmarshal(document["definitions"], &definitions); err != nil {
		return fmt.Errorf("reading the definitions in values.json: %w", err)
	}
	definitions["requestSpec"], err = json.Marshal(nullable(convert(&spec)))
	if err != nil {
		return err
	}
	document["definitions"], err = json.Marshal(definitions)
	if err != nil {
		return err
	}
	document["$comment"] = json.RawMessage(`"Generated from hack/chartschema/values.json and the CRD by make manifests. Do not edit."`)
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
