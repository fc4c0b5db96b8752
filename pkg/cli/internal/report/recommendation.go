package report

import (
	"encoding/json"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

// Recommendation is the requests that report would add to a cluster.
type Recommendation struct {
	Requests []NewRequest
	// Besides names the requests that the cluster has already.
	Besides []string
}

// NewRequest is one of them, with the lines that go above it in a file.
type NewRequest struct {
	*v1alpha1.RebalanceRequest
	Comments []string
}

// Objects returns the requests alone.
func (r Recommendation) Objects() []*v1alpha1.RebalanceRequest {
	objects := []*v1alpha1.RebalanceRequest{}
	for _, request := range r.Requests {
		objects = append(objects, request.RebalanceRequest)
	}
	return objects
}

// MarshalJSON writes the requests alone.
func (r Recommendation) MarshalJSON() ([]byte, error) { return json.Marshal(r.Objects()) }

// YAML returns the requests as one file. The same cluster gives the same file, so it has no date in it.
func (r Recommendation) YAML() (string, error) {
	var file strings.Builder
	comment := func(text string) { fmt.Fprintf(&file, "# %s\n", terminal.Escape(text)) }
	if len(r.Requests) == 0 {
		comment("There is nothing more to recommend.")
	} else {
		comment("Recommended by kubectl rebalance report. To see their moves: kubectl rebalance plan --request THIS-FILE")
	}
	if len(r.Besides) > 0 {
		comment("The cluster has these already, so they are not in this file: " + strings.Join(r.Besides, ", ") + ".")
	}
	if len(r.Requests) == 0 { // A file of comments alone would be refused as empty when it is read back.
		file.WriteString("apiVersion: v1\nkind: List\nitems: []\n")
	}
	for _, request := range r.Requests {
		document, err := yaml.Marshal(request.RebalanceRequest)
		if err != nil {
			return "", err
		}
		file.WriteString("---\n")
		for _, line := range request.Comments {
			comment(line)
		}
		file.Write(document)
	}
	return file.String(), nil
}
