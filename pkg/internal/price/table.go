package price

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
)

// maxTableBytes is room for every instance type of every cloud, many times over.
const maxTableBytes = 8 << 20

// row is the key of a price. An empty capacity type stands for any.
type row struct{ instanceType, capacityType string }

// columns are the words by which a header names the three columns, in their order without one.
var columns = [...]string{"instance", "capacity", "price"}

// Load reads a price table from a CSV file. An empty path gives no table.
func Load(path string) (Lookup, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the prices: %w", err)
	}
	defer func() { _ = file.Close() }() // It was only read.
	limited := &io.LimitedReader{R: file, N: maxTableBytes + 1}
	prices, err := read(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if limited.N == 0 {
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxTableBytes>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("price table %s: %w", path, err)
	}
	return func(node *corev1.Node) (float64, bool) {
		name := strings.ToLower(cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType]))
		if hourly, ok := prices[row{name, CapacityType(node)}]; ok {
			return hourly, true
		}
		hourly, ok := prices[row{name, ""}]
		return hourly, ok
	}, nil
}

func read(text io.Reader) (map[row]float64, error) {
	reader, prices := csv.NewReader(text), map[row]float64{}
	reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.Comment = -1, true, '#'
	var layout *table
	for {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && len(prices) > 0:
			return prices, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it has no prices")
		case err != nil:
			return nil, fmt.Errorf("it is not CSV with commas between the columns: %w", err)
		case strings.TrimSpace(strings.Join(cells, "")) == "":
			continue
		case layout == nil:
			layout, err = begin(prices, cells)
		default:
			err = layout.add(prices, cells)
		}
		if line, _ := reader.FieldPos(0); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// table is where the columns are.
type table struct {
	at    [len(columns)]int
	width int
}

const wantedColumns = "the columns instance type, capacity type and price per hour, with commas between them"

// begin reads the first row, which is a header if it names a price.
func begin(prices map[row]float64, cells []string) (*table, error) {
	if strings.Contains(strings.Join(cells, ""), "\r") {
		return nil, errors.New(`lines end in a bare carriage return; save the file as "CSV UTF-8"`)
	}
	t := &table{at: [...]int{0, 1, 2}, width: len(columns)}
	named := func(word string) func(string) bool {
		return func(cell string) bool { return strings.Contains(strings.ToLower(cell), word) }
	}
	if !slices.ContainsFunc(cells, named("price")) {
		if err := t.add(prices, cells); err != nil {
			return nil, fmt.Errorf("%w; if this line is a title, remove it", err)
		}
		return t, nil
	}
	t.width = len(cells)
	for i, word := range columns {
		t.at[i] = slices.IndexFunc(cells, named(word))
		if t.at[i] < 0 || slices.Contains(t.at[:i], t.at[i]) || slices.ContainsFunc(cells[t.at[i]+1:], named(word)) {
			return nil, fmt.Errorf("the header %.80q must name, once each, %s", strings.Join(cells, ","), wantedColumns)
		}
	}
	return t, nil
}

func (t *table) add(prices map[row]float64, cells []string) error {
	// A cell too many is most likely the rest of a price with a decimal comma.
	if len(cells) <= slices.Max(t.at[:]) || strings.TrimSpace(strings.Join(cells[min(t.width, len(cells)):], "")) != "" {
		return fmt.Errorf("%.80q does not have %s, and a decimal point in the price", strings.Join(cells, ","), wantedColumns)
	}
	key := row{strings.ToLower(strings.TrimSpace(cells[t.at[0]])), capacityWord(strings.TrimSpace(cells[t.at[1]]))}
	hourly, err := parse(cells[t.at[2]])
	switch earlier, known := prices[key]; {
	case err != nil:
		return err
	case key.instanceType == "":
		return errors.New("the instance type is empty")
	case known && earlier != hourly:
		return fmt.Errorf("%.40q has another price on an earlier line", key.instanceType+" "+key.capacityType)
	}
	prices[key] = hourly
	return nil
}
