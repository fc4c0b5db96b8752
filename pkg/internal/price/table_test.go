package price

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func load(t *testing.T, text string) (Lookup, error) {
	path := filepath.Join(t.TempDir(), "prices.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func node(options ...fixture.NodeOption) *corev1.Node {
	return new(fixture.Cluster).Node("n", append(options, fixture.NodeLabel(corev1.LabelInstanceTypeStable, "m5.large"))...)
}

func TestATableAsASpreadsheetSavesItGivesTheSamePrices(t *testing.T) {
	const clean = "instance type,capacity type,price\nm5.large,on-demand,0.096\nm5.large,spot,0.035\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":           clean,
		"from Windows":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          utf16,
		"no header":       "m5.large,on-demand,0.096\nm5.large,spot,3.5E-02",
		"any capacity":    "m5.large,,0.096\nm5.large,spot,0.035",
		"empty cells":     ",,,\nm5.large,on-demand,0.096,\n,,,\nm5.large,spot,0.035,\n",
		"quotes and case": "\"M5.Large \", \"ON_DEMAND\",\" 0.096\"\nm5.large,Spot,0.035\nm5.large,spot,0.035",
		"other columns":   "Hourly price,Note,Capacity type,Instance type\n0.096,\"a, b\",On Demand,m5.large\n0.035,,spot,m5.large",
	} {
		table, err := load(t, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		usual, _ := Of(node(), table)
		spot, _ := Of(node(fixture.NodeLabel("eks.amazonaws.com/capacityType", "SPOT")), table)
		own, _ := Of(node(fixture.Price("1.5")), table)
		if usual != 0.096 || spot != 0.035 || own != 1.5 {
			t.Errorf("%s: got %v, %v and %v", name, usual, spot, own)
		}
	}
}

func TestABadTableIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "no prices",
		"instance type;capacity type;price\n":   "with commas between them",
		"m5.large\tspot\t0.035\n":               "with commas between them",
		"m5.large,spot,0,035\n":                 "a decimal point",
		"a,spot,1\nm5.large,spot,\"0,035\"\n":   `line 2: "0,035" is not a price`,
		"m5.large,spot,$0.035\n":                "no currency sign",
		"m5.large,spot,-1\n":                    "not a price",
		"instance,capacity,price\ra,spot,1\r":   "carriage return",
		"Our nodes,,\na,spot,1\n":               "is a title",
		"m5.large,spot,NaN\n":                   "not a price",
		"a,spot,1\na,spot,2\n":                  "another price on an earlier line",
		"instance,capacity,price,monthly price": "once each",
		strings.Repeat("a,spot,1\n", 1<<20):     "limit of 8 MiB",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestSavingsNameTheNodesWithNoPrice(t *testing.T) {
	garbled := node(fixture.Price("cheap"))
	saved := Saved([]*corev1.Node{node(fixture.Price("0.1")), node(fixture.Price("0.2")), garbled}, nil)
	if saved.Hourly != 0.3 || saved.Monthly != 219 || len(saved.Unpriced) != 1 || Fault(garbled) == nil {
		t.Errorf("got %+v", saved)
	}
}
