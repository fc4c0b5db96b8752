package descheduler

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/dump"
)

const (
	policyKind    = "DeschedulerPolicy"
	policyVersion = "descheduler/v1alpha2"
)

// installation is what the files say about one descheduler.
type installation struct {
	// policy is JSON, and origin is where it was found.
	policy   []byte
	origin   string
	schedule schedule
	warnings []string
}

func read(paths []string, stdin io.Reader) (*installation, error) {
	in := &installation{}
	var names []string
	for _, path := range paths {
		name := path
		if path == "-" {
			name = "standard input"
		}
		names = append(names, name)
		if err := dump.Documents(path, stdin, func(text []byte) error { return in.add(name, text) }); err != nil {
			return nil, err
		}
	}
	if in.policy == nil {
		return nil, fmt.Errorf("%s: found no %s, no ConfigMap that holds one, and no chart values with deschedulerPolicy"+
			" (helm get values shows the chart's default policy only with --all)", strings.Join(names, ", "), policyKind)
	}
	return in, nil
}

// add passes over the objects that say nothing about what is evicted, such as roles.
func (in *installation) add(file string, text []byte) error {
	var head struct {
		metav1.TypeMeta
		DeschedulerPolicy json.RawMessage
	}
	if err := json.Unmarshal(text, &head); err != nil {
		return errors.New("kind and apiVersion must be strings")
	}
	switch {
	case head.DeschedulerPolicy != nil:
		return in.addValues(file, text)
	case head.Kind == policyKind, strings.HasPrefix(head.APIVersion, "descheduler/"):
		return in.setPolicy(file, text)
	case head.Kind == "ConfigMap":
		return in.addConfigMap(file, text)
	case head.Kind == "CronJob", head.Kind == "Deployment", head.Kind == "Job":
		return in.addWorkload(text)
	}
	return nil
}

func (in *installation) setPolicy(origin string, text []byte) error {
	if in.policy != nil {
		return fmt.Errorf("this is a second policy, after the one in %s; import one at a time", in.origin)
	}
	in.policy, in.origin = text, origin
	return nil
}

func (in *installation) addConfigMap(file string, text []byte) error {
	var configMap struct {
		Metadata struct{ Name string }
		Data     map[string]string
	}
	if err := json.Unmarshal(text, &configMap); err != nil {
		return fmt.Errorf("ConfigMap: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
		if !strings.Contains(configMap.Data[key], policyKind) {
			continue
		}
		policy, err := yaml.YAMLToJSONStrict([]byte(configMap.Data[key]))
		if err != nil {
			return fmt.Errorf("%s of ConfigMap %s: %w", key, configMap.Metadata.Name, err)
		}
		origin := fmt.Sprintf("%s, %s of ConfigMap %s", file, key, configMap.Metadata.Name)
		if err := in.setPolicy(origin, policy); err != nil {
			return err
		}
	}
	return nil
}

// addWorkload takes the schedule and the flags from what runs descheduler.
func (in *installation) addWorkload(text []byte) error {
	var workload struct {
		Kind string
		Spec struct {
			Schedule    string
			Suspend     bool
			Template    corev1.PodTemplateSpec
			JobTemplate batchv1.JobTemplateSpec
		}
	}
	if !bytes.Contains(text, []byte("--"+policyFlag)) {
		return nil
	}
	if err := json.Unmarshal(text, &workload); err != nil {
		return fmt.Errorf("%s: %w", workload.Kind, err)
	}
	w := workload.Spec
	for _, container := range slices.Concat(w.Template.Spec.Containers, w.JobTemplate.Spec.Template.Spec.Containers) {
		if flags := parseFlags(slices.Concat(container.Command, container.Args)); flags[policyFlag] != "" {
			return in.setSchedule(schedule{cron: w.Schedule, suspended: w.Suspend, flags: flags})
		}
	}
	return nil
}

func (in *installation) setSchedule(s schedule) error {
	if in.schedule.flags != nil {
		return errors.New("this is a second descheduler; import one at a time")
	}
	in.schedule = s
	return nil
}

// values are those of descheduler's chart that bear on what is evicted, and when.
type values struct {
	Kind                        string
	Schedule                    string
	DeschedulingInterval        string
	Suspend                     bool
	CmdOptions                  map[string]any
	DeschedulerPolicyAPIVersion string
	DeschedulerPolicy           map[string]json.RawMessage
}

func (in *installation) addValues(file string, text []byte) error {
	// These are the chart's defaults.
	v := values{
		Kind: "CronJob", Schedule: "*/2 * * * *", DeschedulingInterval: "5m", DeschedulerPolicyAPIVersion: policyVersion,
	}
	if err := errors.Join(json.Unmarshal(text, &v), in.warnOfOtherValues(text)); err != nil {
		return fmt.Errorf("chart values: %w", err)
	}
	if v.DeschedulerPolicy["profiles"] == nil && v.DeschedulerPolicy["strategies"] == nil {
		return errors.New("these values leave deschedulerPolicy.profiles to the chart; " +
			"import the output of helm get values --all, or the ConfigMap")
	}
	s := schedule{cron: v.Schedule, suspended: v.Suspend, flags: map[string]string{}}
	if v.Kind == "Deployment" {
		s = schedule{flags: map[string]string{intervalFlag: v.DeschedulingInterval}}
	} else if v.Kind != "CronJob" {
		return fmt.Errorf("kind: expected CronJob or Deployment, found %q", v.Kind)
	}
	for name, value := range v.CmdOptions {
		if s.flags[name] = fmt.Sprint(value); value == nil || value == "" {
			s.flags[name] = "true" // The chart passes such a flag bare.
		}
	}
	v.DeschedulerPolicy["apiVersion"] = fmt.Appendf(nil, "%q", v.DeschedulerPolicyAPIVersion)
	v.DeschedulerPolicy["kind"] = fmt.Appendf(nil, "%q", policyKind)
	policy, err := json.Marshal(v.DeschedulerPolicy)
	if err != nil {
		return err
	}
	if bytes.Contains(policy, []byte("{{")) {
		return errors.New("deschedulerPolicy holds a Helm template; import the ConfigMap that Helm made of it")
	}
	if err := in.setPolicy(file, policy); err != nil {
		return err
	}
	return in.setSchedule(s)
}

func (in *installation) warnOfOtherValues(text []byte) error {
	var others map[string]any
	if err := json.Unmarshal(text, &others); err != nil {
		return err
	}
	read := []string{
		"kind", "schedule", "deschedulingInterval", "suspend", "cmdOptions",
		"deschedulerPolicyAPIVersion", "deschedulerPolicy",
	}
	maps.DeleteFunc(others, func(key string, value any) bool { return value == nil || slices.Contains(read, key) })
	if len(others) > 0 {
		in.warnings = append(in.warnings, "chart values outside the policy and its schedule are not carried over: "+
			strings.Join(slices.Sorted(maps.Keys(others)), ", "))
	}
	return nil
}
