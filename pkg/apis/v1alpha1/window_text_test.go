package v1alpha1

import (
	"strings"
	"testing"
	"time"
)

func TestWindowsInTextOpenAsThoseOfASpecDo(t *testing.T) {
	const nights = "Mon-Fri 22:00-06:00 Europe/Berlin; Sat 08:00-20:00"
	for _, c := range []struct {
		text, at string
		open     bool
	}{
		// 1 June 2026 is a Monday, and Berlin is two hours ahead in summer and one in winter.
		{nights, "2026-06-01T19:59:59Z", false},
		{nights, "2026-06-01T20:00:00Z", true},
		{nights, "2026-01-05T20:30:00Z", false},
		{nights, "2026-06-01T01:00:00Z", false}, // Sunday's night
		{nights, "2026-06-06T03:59:00Z", true},  // Friday's night
		{nights, "2026-06-06T04:00:00Z", false},
		{nights, "2026-06-06T07:00:00Z", false}, // The second window has no zone of its own, and so is in UTC.
		{nights, "2026-06-06T19:00:00Z", true},
		{"Fri-Mon 00:00-24:00", "2026-06-07T23:59:59Z", true},
		{"Fri-Mon 00:00-24:00", "2026-06-02T00:00:00Z", false},
		{"Mon,Wed-Thu 10:00-11:00", "2026-06-02T10:30:00Z", false},
		{" Mon, Wed - Thu \t10:00 - 11:00  UTC ;\n", "2026-06-04T10:30:00Z", true},
		{"10:00-11:00 Etc/GMT-3", "2026-06-04T07:30:00Z", true},
	} {
		windows, err := ParseWindows(c.text)
		if err != nil {
			t.Fatalf("%q: %v", c.text, err)
		}
		at, err := time.Parse(time.RFC3339, c.at)
		if err != nil {
			t.Fatal(err)
		}
		if open, err := InWindows(windows, at); open != c.open || err != nil {
			t.Errorf("%q at %s: open is %t (%v)", c.text, c.at, open, err)
		}
	}
}

func TestTextThatASpecWouldRefuseIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "no window",
		" ; ":                              "no window",
		"nights":                           "not of the form",
		"Mon-Fri":                          "not of the form",
		"10:00-11:00, 12:00-13:00":         "not of the form",
		"00:00-24:00; later":               `"later" is not of the form`,
		"mon 10:00-11:00":                  `"mon" is not one of Mon,`,
		"Mon, 10:00-11:00":                 `"" is not one of Mon,`,
		"9:00-11:00":                       `the start "9:00"`,
		"24:00-01:00":                      `the start "24:00"`,
		"10:00-24:01":                      `the end "24:01"`,
		"10:00-10:00":                      "must differ",
		"10:00-11:00 Europe/Berlim":        `"Europe/Berlim" is not an IANA time zone`,
		"10:00-11:00 Local":                "not an IANA time zone",
		"10:00-11:00 ../UTC":               "not an IANA time zone",
		strings.Repeat("10:00-11:00;", 33): "more than 32",
	} {
		if _, err := ParseWindows(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
