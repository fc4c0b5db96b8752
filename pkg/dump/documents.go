package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Documents calls visit with the JSON of each mapping in a file, whatever its kind, and of each item of
// a list. It reads the same files as Read, and gives visit's errors the file and the line.
func Documents(path string, stdin io.Reader, visit func(document []byte) error) error {
	r := &reader{emit: func(it item) error {
		if err := it.checkSyntax(); err != nil {
			return err
		}
		text, err := it.toJSON()
		if err != nil {
			return err
		}
		return it.locate(flatten(text, visit, 0))
	}}
	return r.readPath(path, stdin)
}

func flatten(text []byte, visit func([]byte) error, depth int) error {
	var list struct{ Items []json.RawMessage }
	switch {
	case string(text) == "null":
		return nil
	case depth > maxListDepth:
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	case text[0] == '[':
		if err := json.Unmarshal(text, &list.Items); err != nil {
			return err
		}
	case text[0] != '{':
		return fmt.Errorf("expected a mapping in JSON or YAML, found %.40s", text)
	case strings.HasSuffix(peekType(text).Kind, "List"):
		if err := json.Unmarshal(text, &list); err != nil {
			return err
		}
	default:
		return visit(text)
	}
	for _, element := range list.Items {
		if err := flatten(element, visit, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// configuresDescheduler recognises a policy, its ConfigMap and its chart's values. Someone who gives one
// expects it to bear on the plan, unless it is a ConfigMap that came along in a support bundle.
func (it item) configuresDescheduler(text []byte, meta metav1.TypeMeta) bool {
	switch {
	case meta.Kind == "DeschedulerPolicy":
		return true
	case meta.Kind == "ConfigMap":
		return !it.file.found && bytes.Contains(text, []byte("DeschedulerPolicy"))
	case meta.APIVersion != "" || !bytes.Contains(text, []byte(`"deschedulerPolicy"`)):
		return false
	}
	var values map[string]json.RawMessage
	return json.Unmarshal(text, &values) == nil && values["deschedulerPolicy"] != nil
}

func (it item) importHint() string {
	return it.file.name + " holds a descheduler policy, which is not read here; turn it into requests with " +
		"kubectl rebalance import -f POLICY > requests.yaml, and pass those"
}
