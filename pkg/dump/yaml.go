package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// A YAML parser holds a whole document, at some fifty times its size, and a
// List is one document. So its items are cut apart by their indentation, and
// parsed one by one. A list in any other style than kubectl's is parsed whole.

var (
	itemsKey   = regexp.MustCompile(`^items:\s*(#.*)?\s*$`)
	anchorLike = regexp.MustCompile(`&[\w-]+(\s|$)`)
	yamlLine   = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?(?:line (\d+): )?`)
)

// yamlSplit is the state of splitting one document.
type yamlSplit struct {
	items   list
	header  item
	current item // the item being read, if it has text
	inItems bool
	indent  int // of the items' dashes
	// anchored is set once an item defines an anchor. Later items may use it,
	// so the rest of the list stays in one piece.
	anchored bool
}

func (s *splitter) yamlDocument() error {
	doc := &yamlSplit{items: list{emit: s.emit}, header: item{place: s.place, yaml: true}}
	var firstKey string
	for {
		if ended, err := s.yamlEnds(firstKey); err != nil {
			return err
		} else if ended {
			return doc.finish(s.place)
		}
		at := s.place
		line, err := s.readLine()
		if err != nil {
			return err
		}
		if at == doc.header.place {
			doc.inItems = isDash(line)
			if hasPrefix(line, "apiVersion:") || hasPrefix(line, "kind:") {
				firstKey = string(line[:bytes.IndexByte(line, ':')+1])
			}
		}
		if err := doc.addLine(at, line); err != nil {
			return err
		}
		if at == s.place { // the last line had no newline
			return doc.finish(s.place)
		}
	}
}

// yamlEnds reports whether the document ends before the next line. When the
// output of two kubectl commands goes to one file, nothing parts them but that
// the first key comes again.
func (s *splitter) yamlEnds(firstKey string) (bool, error) {
	head, err := s.in.Peek(len(dumpEnd))
	if len(head) == 0 {
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		return false, err
	}
	return isMarker(head) || hasPrefix(head, logsStart) || hasPrefix(head, dumpEnd) || hasPrefix(head, byteOrderMark) ||
		firstKey != "" && (hasPrefix(head, firstKey) || head[0] == '{'), nil
}

func isDash(text []byte) bool {
	return hasPrefix(text, "-") && (len(text) == 1 || isSpace(text[1]))
}

func (d *yamlSplit) addLine(at place, line []byte) error {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	blank := len(bytes.TrimSpace(content)) == 0 || content[0] == '#'
	reading := len(d.current.text) > 0

	switch {
	case reading && (blank || indent > d.indent):
		return d.current.extend(line)
	case d.inItems && isDash(content) && (!reading || indent == d.indent):
		if d.anchored = d.anchored || definesAnchor(d.current.text); d.anchored {
			return d.current.extend(line)
		}
		if err := d.flush(); err != nil {
			return err
		}
		d.current, d.indent = item{place: at, yaml: true}, indent
		return d.current.extend(line)
	case !blank:
		if reading && indent > 0 {
			return at.errorf("invalid YAML: this line is indented less than the list's items, but more than the list")
		}
		if err := d.flush(); err != nil {
			return err
		}
		d.inItems = hasPrefix(line, "items:") && itemsKey.Match(line) && !definesAnchor(d.header.text)
	}
	return d.header.extend(line)
}

func (d *yamlSplit) flush() error {
	it := d.current
	if d.current = (item{}); len(it.text) == 0 {
		return nil
	}
	return d.items.add(it, func() item { return d.header })
}

func (d *yamlSplit) finish(end place) error {
	// kubectl sorts keys, so "kind: List" follows the items. Without that, a
	// list that was cut between two lines would pass for a whole one.
	if d.inItems {
		if meta := d.header.peekType(); meta.APIVersion != "" && meta.Kind == "" {
			return end.errorf("%w: the list's closing \"kind:\" line is missing", errTruncated)
		}
	}
	if err := d.flush(); err != nil {
		return err
	}
	return d.items.finish(d.header)
}

func (it *item) extend(line []byte) error {
	if it.text = append(it.text, line...); len(it.text) > maxItemBytes {
		return it.errorf("%w (a YAML list with anchors or in flow style counts as one; save it as JSON)", errTooLarge)
	}
	return nil
}

// parseAnchored parses text if it might define an anchor, which is rare.
func parseAnchored(text []byte) (*yamlnode.Node, error) {
	var root yamlnode.Node
	if bytes.IndexByte(text, '&') < 0 {
		return &root, nil
	}
	return &root, yamlnode.Unmarshal(text, &root)
}

func definesAnchor(text []byte) bool {
	if !anchorLike.Match(text) {
		return false
	}
	root, err := parseAnchored(text)
	return err == nil && hasAnchor(root)
}

func hasAnchor(node *yamlnode.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// expandedSize estimates node's size as JSON, up to just over maxItemBytes.
// The parser's own guard counts nodes, so misses many aliases of a long string.
func expandedSize(node *yamlnode.Node, known map[*yamlnode.Node]int) int {
	if node.Alias != nil {
		node = node.Alias
	}
	if size, ok := known[node]; ok {
		return size
	}
	if node.Anchor != "" {
		known[node] = maxItemBytes + 1 // for an alias inside its own anchor
	}
	size := len(node.Value) + len(`"",`)
	for _, child := range node.Content {
		size = min(size+expandedSize(child, known), maxItemBytes+1)
	}
	if node.Anchor != "" {
		known[node] = size
	}
	return size
}

// yamlToJSON converts as kubectl does, but refuses a key that is given twice,
// since one of the two would be dropped unseen.
func (it item) yamlToJSON() ([]byte, error) {
	it.text = quoteRedactions(it.text)
	root, err := parseAnchored(it.text)
	if err != nil {
		return nil, it.yamlError(err)
	}
	if expandedSize(root, map[*yamlnode.Node]int{}) > maxItemBytes {
		return nil, it.errorf("YAML aliases expand to more than the limit of %d MiB", maxItemBytes>>20)
	}
	convert := yaml.YAMLToJSONStrict
	if hasAnchor(root) {
		convert = yaml.YAMLToJSON // overriding a merged key is no mistake
	}
	text, err := convert(it.text)
	if err != nil {
		return nil, it.yamlError(err)
	}
	return text, nil
}

// yamlError turns the line within the item into the line within the file.
func (it item) yamlError(err error) error {
	at, message := it.place, err.Error()
	if match := yamlLine.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if line, err := strconv.Atoi(match[1]); err == nil {
			at.line += line - 1
		}
	}
	return at.locate(fmt.Errorf("invalid YAML: %.200s", message))
}
