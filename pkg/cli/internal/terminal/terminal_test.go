package terminal

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
)

func printed(t *testing.T, colour bool, print func(*Printer)) string {
	t.Helper()
	var out strings.Builder
	p := &Printer{out: bufio.NewWriter(&out), colour: colour}
	print(p)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestColourAndControlCharactersDoNotShiftColumns(t *testing.T) {
	got := printed(t, true, func(p *Printer) {
		p.Table([]string{"A", "B"}, [][]Text{{Red.Of("é"), Plain.Of("x")}, {Plain.Of("\x1b[2J"), Plain.Of("a\n\u202eb\u009b")}})
	})
	want := "\x1b[1mA\x1b[0m         \x1b[1mB\x1b[0m\n" +
		"\x1b[31mé\x1b[0m         x\n" +
		`\x1b[2J   a\n\u202eb\u009b` + "\n"
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestEscapedJSONMeansTheSame(t *testing.T) {
	const text = "a\n\x1b\x7f\u009b\u202e\U000e0041é"
	encoded, _ := json.Marshal(text)
	escaped, got := EscapeJSON(string(encoded)), ""
	err := json.Unmarshal([]byte(escaped), &got)
	if err != nil || got != text || strings.ContainsAny(escaped, "\x1b\x7f\u009b\u202e") {
		t.Errorf("%q reads as %q: %v", escaped, got, err)
	}
}

func TestBar(t *testing.T) {
	for _, c := range []struct {
		load, line float64
		over       bool
		want       string
	}{
		{0, 0.5, false, "··········|··········"},
		{0.25, 0.5, false, "█████·····|··········"},
		{0.75, 0.5, true, "██████████|█████·····"},
		{0.51, 0.5, true, "█████████|█··········"},
		{1.4, 1, true, "███████████████████|█"},
		{0.5, 1.1, false, "██████████··········|"},
		{0.5, -1, false, "██████████··········"},
	} {
		if got := printed(t, false, func(p *Printer) { p.Line(Bar(c.load, c.line, c.over)) }); got != c.want+"\n" {
			t.Errorf("load %v, line %v: got %s want %s", c.load, c.line, got, c.want)
		}
	}
}
