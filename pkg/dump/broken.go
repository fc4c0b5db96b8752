package dump

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// redaction is what troubleshoot.sh puts in place of an address or a password. To YAML it is a malformed alias.
const redaction = "***HIDDEN***"

var (
	redactedValue = regexp.MustCompile(
		`(?m)^( *(?:- +)*(?:[\w./-]+: +)?)(` + regexp.QuoteMeta(redaction) + `[^\s'"]*)(: |:?[ \r]*$)`)
	mentionsKind = regexp.MustCompile(`kind\W+(List|` + strings.Join(slices.Sorted(maps.Keys(kinds)), "|") + `)(List)?\b`)
	openingKey   = regexp.MustCompile(`(?m)^[ -]*[^\s#-]`)
	typeLine     = regexp.MustCompile(`(?m)^([ -]*)(kind|apiVersion): +["']?([\w./-]+)`)
)

func quoteRedactions(text []byte) []byte {
	if !bytes.Contains(text, []byte(redaction)) {
		return text
	}
	return redactedValue.ReplaceAll(text, []byte(`$1'$2'$3`))
}

// holdsNothingRead reports whether YAML that does not parse is no loss. An object that we read can
// hide in another by a slip of indentation, so in a file that the user named, any mention of one counts.
func (it item) holdsNothingRead() bool {
	meta, single := it.outerType()
	if meta.Kind == "" {
		meta = it.implied
	}
	foreign := single && isForeign(meta) && !strings.HasSuffix(meta.Kind, "List")
	if foreign && it.file.found {
		return true
	}
	_, wanted := kinds[it.implied.Kind]
	return (foreign || it.file.found) && !wanted && !mentionsKind.Match(it.text)
}

// outerType finds the type in the lines that are indented like the first key, and so not that of an
// owner. It returns false if there are several.
func (it item) outerType() (meta metav1.TypeMeta, single bool) {
	column := len(openingKey.Find(it.text)) - 1
	for _, match := range typeLine.FindAllSubmatch(it.text, -1) {
		field := &meta.Kind
		if string(match[2]) == "apiVersion" {
			field = &meta.APIVersion
		}
		switch {
		case len(match[1]) > column:
		case *field != "":
			return meta, false
		default:
			*field = string(match[3])
		}
	}
	return meta, true
}
