// Package terminal writes text for people: tables, bars, colour and progress.
//
// Names and messages come from the cluster or from a stranger's dump, and may
// hold escape sequences. Everything written here is escaped first, and styled
// after that.
package terminal

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// Style is the parameter of an ANSI graphics sequence.
type Style string

// The styles. Colour never carries a meaning that the text lacks.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Text is a run of styled pieces on one line.
type Text []span

type span struct {
	style Style
	text  string
}

// Of returns text in this style.
func (s Style) Of(text string) Text { return Text{{s, Escape(text)}} }

// Sprintf formats text in this style.
func (s Style) Sprintf(format string, args ...any) Text { return s.Of(fmt.Sprintf(format, args...)) }

func (t Text) width() (columns int) {
	for _, s := range t {
		columns += utf8.RuneCountInString(s.text)
	}
	return columns
}

// Escape spells out each character that a terminal would obey or hide.
func Escape(text string) string { return escape(text, func(rune) bool { return false }) }

// EscapeJSON is Escape for encoded JSON, which stays valid. It spares the characters that would need a
// surrogate pair, since the YAML parser knows none.
func EscapeJSON(text string) string {
	return escape(text, func(r rune) bool { return r == '\n' || utf16.RuneLen(r) > 1 })
}

func escape(text string, spared func(rune) bool) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsGraphic(r) || spared(r):
			out.WriteRune(r)
		case r == unicode.MaxASCII:
			out.WriteString(`\u007f`) // the only one that JSON allows and Go spells with \x
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Escaping returns a writer that escapes all but newlines and tabs.
func Escaping(out io.Writer) io.Writer { return escaping{out} }

type escaping struct{ out io.Writer }

func (e escaping) Write(p []byte) (int, error) {
	_, err := io.WriteString(e.out, escape(string(p), func(r rune) bool { return r == '\n' || r == '\t' }))
	return len(p), err
}

// Interactive reports whether out is a terminal that understands ANSI sequences.
func Interactive(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Printer buffers lines until Flush, which reports the first write error.
type Printer struct {
	out    *bufio.Writer
	colour bool
}

// NewPrinter uses colour only on a terminal, and not under NO_COLOR.
func NewPrinter(out io.Writer) *Printer {
	return &Printer{out: bufio.NewWriter(out), colour: Interactive(out) && os.Getenv("NO_COLOR") == ""}
}

// Line writes one line.
func (p *Printer) Line(parts ...Text) {
	var line strings.Builder
	for _, part := range parts {
		for _, s := range part {
			if p.colour && s.style != Plain {
				line.WriteString("\x1b[" + string(s.style) + "m" + s.text + "\x1b[0m")
			} else {
				line.WriteString(s.text)
			}
		}
	}
	_, _ = p.out.WriteString(strings.TrimRight(line.String(), " ") + "\n") // bufio keeps the error for Flush
}

// Linef writes one plain line.
func (p *Printer) Linef(format string, args ...any) { p.Line(Plain.Sprintf(format, args...)) }

// Table writes rows under a header, spaced as kubectl spaces them.
func (p *Printer) Table(header []string, rows [][]Text) {
	const gap = 3
	titles, widths := make([]Text, len(header)), make([]int, len(header))
	for i, title := range header {
		titles[i] = Bold.Of(title)
	}
	rows = append([][]Text{titles}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], cell.width())
		}
	}
	for _, row := range rows {
		var line []Text
		for i, cell := range row {
			line = append(line, cell, Text{{Plain, strings.Repeat(" ", widths[i]-cell.width()+gap)}})
		}
		p.Line(line...)
	}
}

// Flush writes what is buffered.
func (p *Printer) Flush() error { return p.out.Flush() }

// Count returns a number with its noun, such as "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Row returns plain cells for a table.
func Row(cells ...string) []Text {
	row := make([]Text, len(cells))
	for i, cell := range cells {
		row[i] = Plain.Of(cell)
	}
	return row
}

// Some lists the first few of a list.
func Some[T any](list []T, few int) string { return strings.Join(FirstFew(list, few), ", ") }

// FirstFew words the first few of a list, and then how many more there are.
func FirstFew[T any](list []T, few int) (words []string) {
	for _, item := range list[:min(len(list), few)] {
		words = append(words, fmt.Sprint(item))
	}
	if len(list) > few {
		words = append(words, fmt.Sprintf("and %d more", len(list)-few))
	}
	return words
}
