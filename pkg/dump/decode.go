package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/kube-rebalancer/rebalancer/pkg/internal/admission"
)

// item is the text of an object, or of several.
type item struct {
	place
	text []byte
	yaml bool
	// implied is the type that the enclosing list gives its items.
	implied metav1.TypeMeta
}

// decode appends the item's objects to found.
func (it item) decode(found []object) ([]object, error) {
	text, err := it.toJSON()
	if err != nil {
		if it.holdsNothingRead() {
			return found, nil
		}
		return found, err
	}
	found, err = it.decodeValue(found, text, it.implied, 0)
	return found, it.locate(err)
}

func (it item) toJSON() ([]byte, error) {
	if it.yaml {
		return it.yamlToJSON()
	}
	return it.text, nil
}

// checkSyntax returns the item's first syntax error, at its own line.
func (it item) checkSyntax() error {
	text, err := it.toJSON()
	if err != nil {
		return err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		at := it.place
		at.line += bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
		return at.errorf("invalid JSON: %w", syntax)
	}
	return nil
}

func (it item) decodeValue(found []object, text []byte, implied metav1.TypeMeta, depth int) ([]object, error) {
	switch {
	case string(text) == "null":
		return found, nil
	case depth > maxListDepth:
		return found, fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	case text[0] == '[':
		var elements []json.RawMessage
		err := json.Unmarshal(text, &elements)
		if err != nil {
			return found, cmp.Or(it.checkSyntax(), err)
		}
		for i := 0; i < len(elements) && err == nil; i++ {
			found, err = it.decodeValue(found, elements[i], implied, depth+1)
		}
		return found, err
	case text[0] != '{' && isForeign(implied):
		return found, nil
	case text[0] != '{':
		return found, it.notAnObject(fmt.Errorf("expected a Kubernetes object in JSON or YAML, found %.40s", text))
	}

	meta := peekType(text)
	if meta.Kind == "" {
		meta = cmp.Or(implied, bundleType(it.file.name))
	}
	if it.configuresDescheduler(text, meta) {
		return append(found, &Origin{Warnings: []string{it.importHint()}}), it.checkJSON(depth)
	}
	if meta.Kind == "" || strings.HasSuffix(meta.Kind, "List") {
		return it.decodeList(found, text, meta, depth)
	}
	if meta.Kind == "Table" && strings.HasPrefix(meta.APIVersion, metav1.GroupName) {
		return found, errTable
	}
	k, wanted, err := lookUp(meta)
	if err != nil {
		return found, err
	}
	if !wanted {
		// A lost quote or bracket can hide the objects that follow in this one.
		return found, it.checkJSON(depth)
	}
	o, err := decodeObject(text, meta, k)
	if err != nil && k.reads == nil {
		return found, it.checkJSON(depth)
	} else if err != nil {
		return found, cmp.Or(it.checkSyntax(), fmt.Errorf("%s: %w", describe(text, meta), err))
	}
	return append(found, o), nil
}

// checkJSON checks an item that nothing else has parsed.
func (it item) checkJSON(depth int) error {
	if it.yaml || depth > 0 {
		return nil
	}
	return it.checkSyntax()
}

// decodeList decodes a list that could not be split while it was read.
func (it item) decodeList(found []object, text []byte, meta metav1.TypeMeta, depth int) ([]object, error) {
	var list struct {
		Items json.RawMessage `json:"items"`
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, &list); err != nil {
		return found, cmp.Or(it.checkSyntax(), err)
	}
	of := itemType(meta)
	switch _, wanted, _ := lookUp(of); {
	case wanted && (string(list.Items) == "null" || string(list.Items) == "[]"):
		return append(found, &Origin{Kinds: []string{of.Kind}}), nil
	case list.Items != nil:
		return it.decodeValue(found, list.Items, of, depth)
	case meta.Kind == "" && it.file.found && !inBundle(it.file.name) && describe(text, meta) != "":
		warning := it.file.name + `: objects that have no "kind" were skipped; ` +
			"give each its kind, or put them in a NodeList, a PodList and so on"
		return append(found, &Origin{Warnings: []string{warning}}), nil
	case meta.Kind == "":
		return found, it.notAnObject(errors.New(`this object has no "kind", and is not in a list that gives it one`))
	}
	return found, nil
}

func (it item) notAnObject(err error) error {
	if it.file.found {
		return nil
	}
	return err
}

func decodeObject(text []byte, meta metav1.TypeMeta, k kind) (object, error) {
	var o object
	var err error
	if meta.Kind == requestKind {
		o, err = admission.Decode(text)
	} else if o, err = k.unmarshal(text); err != nil {
		o, err = k.salvage(text)
	}
	if err != nil {
		return nil, err
	}
	if o.GetName() == "" && meta.Kind != requestKind {
		return nil, errors.New("metadata.name is missing; is the file cut short?")
	}

	switch o := o.(type) {
	case *corev1.Pod:
		if err := checkPod(o); err != nil {
			return nil, err
		}
	case *policyv1.PodDisruptionBudget:
		// An empty selector matched no pod in v1beta1, and matches all in v1.
		if s := o.Spec.Selector; meta.APIVersion == "policy/v1beta1" && s != nil && len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
			o.Spec.Selector = nil
		}
	}
	if !k.namespaced {
		o.SetNamespace("")
	} else if o.GetNamespace() == "" {
		o.SetNamespace(metav1.NamespaceDefault)
	}
	o.GetObjectKind().SetGroupVersionKind(k.WithKind(meta.Kind))
	defaults.Default(o)
	return o, nil
}

func (k kind) unmarshal(text []byte) (object, error) {
	o := k.new().(object)
	err := checkQuantities(text, k)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(text, o)
	}
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return o, nil
}

// checkPod refuses what no API server would hold, and would understate a load.
func checkPod(pod *corev1.Pod) error {
	if len(pod.Spec.Containers) == 0 {
		return errors.New("spec.containers is missing; is the file cut short?")
	}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		for name, amount := range container.Resources.Requests {
			if amount.Sign() < 0 {
				return fmt.Errorf("container %q requests a negative amount of %s", container.Name, name)
			}
		}
	}
	return nil
}

// describe names an object that did not decode.
func describe(text []byte, meta metav1.TypeMeta) string {
	var named struct {
		Metadata struct{ Namespace, Name string }
	}
	if json.Unmarshal(text, &named) != nil || named.Metadata.Name == "" {
		return meta.Kind
	}
	return meta.Kind + " " + strings.TrimPrefix(named.Metadata.Namespace+"/"+named.Metadata.Name, "/")
}

func (it item) peekType() metav1.TypeMeta {
	text, err := it.toJSON()
	if err != nil {
		return metav1.TypeMeta{}
	}
	return peekType(bytes.TrimLeft(text, "["))
}

// peekType reads no further than it must, which is mostly two keys. What it
// cannot read it leaves empty, for the full decoding to report.
func peekType(text []byte) (meta metav1.TypeMeta) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return meta
	}
	for (meta.Kind == "" || meta.APIVersion == "") && decoder.More() {
		key, err := decoder.Token()
		var into any = &json.RawMessage{}
		switch key {
		case "kind":
			into = &meta.Kind
		case "apiVersion":
			into = &meta.APIVersion
		}
		if err != nil || decoder.Decode(into) != nil {
			break
		}
	}
	return meta
}
