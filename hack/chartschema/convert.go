package main

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// schema is the part of JSON Schema that is needed. A CRD's own type for it can hold no list of types.
type schema struct {
	Type       []string           `json:"type,omitempty"`
	Enum       []json.RawMessage  `json:"enum,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Minimum    *float64           `json:"minimum,omitempty"`
	Maximum    *float64           `json:"maximum,omitempty"`
	MinLength  *int64             `json:"minLength,omitempty"`
	MaxLength  *int64             `json:"maxLength,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	MinItems   *int64             `json:"minItems,omitempty"`
	MaxItems   *int64             `json:"maxItems,omitempty"`
	Unique     bool               `json:"uniqueItems,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	// Open is false for an object with fixed fields. Values is for a map, whose every key matches "".
	Open   *bool              `json:"additionalProperties,omitempty"`
	Values map[string]*schema `json:"patternProperties,omitempty"`
	AllOf  []*schema          `json:"allOf,omitempty"`
	AnyOf  []*schema          `json:"anyOf,omitempty"`
	Not    *schema            `json:"not,omitempty"`
	Keys   *schema            `json:"propertyNames,omitempty"`
}

// convert returns a schema that accepts all that the API server does, and as little more as it can.
func convert(from *apiextensionsv1.JSONSchemaProps) *schema {
	to := &schema{
		Type: []string{from.Type}, Pattern: from.Pattern, Minimum: from.Minimum, Maximum: from.Maximum,
		MinLength: from.MinLength, MaxLength: from.MaxLength, MinItems: from.MinItems, MaxItems: from.MaxItems,
		Unique: from.XListType != nil && *from.XListType == "set",
	}
	if from.XIntOrString {
		to.Type = []string{"integer", "string"}
	}
	for _, value := range from.Enum {
		to.Enum = append(to.Enum, value.Raw)
	}
	switch {
	case from.Items != nil:
		to.Items = convert(from.Items.Schema)
	case from.AdditionalProperties != nil:
		to.Values = map[string]*schema{"": nullable(convert(from.AdditionalProperties.Schema))}
	case from.Type == "object":
		to.Open, to.Properties = new(false), map[string]*schema{}
		for name, field := range from.Properties {
			to.Properties[name] = nullable(convert(&field))
		}
	}
	for _, name := range from.Required {
		if from.Properties[name].Default == nil {
			to.Required = append(to.Required, name)
		}
	}
	for _, validation := range from.XValidations {
		to.translate(validation.Rule)
	}
	return to
}

// nullable allows a field with no value, which the API server takes as absent.
func nullable(s *schema) *schema {
	s.Type = append(s.Type, "null")
	if s.Enum != nil {
		s.Enum = append(s.Enum, json.RawMessage("null"))
	}
	return s
}

var (
	integerRange = regexp.MustCompile(`^type\(self\) != int \|\| \(self >= (\d+) && self <= (\d+)\)$`)
	allowedKeys  = regexp.MustCompile(`^self\.all\(k, k in \['(.*)'\] \|\| k\.startsWith\('(.*)'\) \|\| k\.contains\('(.*)'\)\)$`)
	presence     = regexp.MustCompile(`^(!?)has\(self\.(\w+)\)$`)
)

// translate adds a CEL rule of a form that JSON Schema can express: the range of a percentage, the names of
// resources, or a choice among fields that are present or absent. The chart's requests.yaml counts the goals,
// and the evictor checks the rest.
func (s *schema) translate(rule string) {
	bounds := integerRange.FindStringSubmatch(rule)
	if bounds != nil {
		low, _ := strconv.ParseFloat(bounds[1], 64) // Both are digits.
		high, _ := strconv.ParseFloat(bounds[2], 64)
		s.Minimum, s.Maximum = &low, &high
		return
	}
	keys := allowedKeys.FindStringSubmatch(rule)
	if keys != nil {
		names, prefix, part := strings.ReplaceAll(keys[1], "', '", "|"), keys[2], keys[3]
		s.Keys = &schema{Pattern: "^(" + names + ")$|^" + prefix + "|" + part}
		return
	}
	choice, null := &schema{}, &schema{Type: []string{"null"}}
	for term := range strings.SplitSeq(rule, " || ") {
		match := presence.FindStringSubmatch(term)
		if match == nil {
			return
		}
		negated, field := match[1] != "", match[2]
		option := &schema{Required: []string{field}, Properties: map[string]*schema{field: {Not: null}}}
		if negated {
			option = &schema{Properties: map[string]*schema{field: null}}
		}
		choice.AnyOf = append(choice.AnyOf, option)
	}
	s.AllOf = append(s.AllOf, choice)
}
