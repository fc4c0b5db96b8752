package v1alpha1

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file reads windows from one line of text. It accepts the values that the schema accepts in spec.windows.

// maxWindows is the limit of spec.windows.
const maxWindows = 32

var (
	weekdays = []string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}

	windowText = regexp.MustCompile(`^([^0-9]*?)\s*([0-9:]+)\s*-\s*([0-9:]+)(?:\s+(\S+))?$`)
	clockText  = regexp.MustCompile(`^([01][0-9]|2[0-3]):[0-5][0-9]$`)
	zoneText   = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_+/]{0,63}$`)
)

// ParseWindows reads the value of WindowsAnnotation, such as "Mon-Fri 22:00-06:00 Europe/Berlin; Sat 08:00-20:00".
// It returns at least one window, or an error.
func ParseWindows(text string) (windows []Window, _ error) {
	for part := range strings.SplitSeq(text, ";") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		if len(windows) == maxWindows {
			return nil, fmt.Errorf("it has more than %d windows", maxWindows)
		}
		window, err := parseWindow(part)
		if err != nil {
			return nil, err
		}
		windows = append(windows, window)
	}
	if len(windows) == 0 {
		return nil, errors.New("it has no window")
	}
	return windows, nil
}

func parseWindow(text string) (Window, error) {
	parts := windowText.FindStringSubmatch(text)
	if parts == nil {
		return Window{}, fmt.Errorf("%.60q is not of the form [DAYS] HH:MM-HH:MM [ZONE], with ; between windows", text)
	}
	days, err := parseDays(parts[1])
	w := Window{Days: days, Start: parts[2], End: parts[3], TimeZone: parts[4]}
	switch {
	case err != nil:
		return w, err
	case !clockText.MatchString(w.Start):
		return w, fmt.Errorf("the start %.20q is not a time from 00:00 to 23:59", w.Start)
	case !clockText.MatchString(w.End) && w.End != "24:00":
		return w, fmt.Errorf("the end %.20q is not a time from 00:00 to 24:00", w.End)
	case w.Start == w.End:
		return w, errors.New("the end must differ from the start; for a whole day write 00:00-24:00")
	case w.TimeZone != "" && !isZone(w.TimeZone):
		return w, fmt.Errorf("%.64q is not an IANA time zone such as Europe/Berlin", w.TimeZone)
	}
	return w, nil
}

// parseDays reads a list of days and ranges, such as "Mon,Wed-Fri". A range may run past Sunday.
func parseDays(text string) (days []string, _ error) {
	if text == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		from, to := slices.Index(weekdays, strings.TrimSpace(first)), slices.Index(weekdays, strings.TrimSpace(last))
		if from < 0 || to < 0 {
			return nil, fmt.Errorf("%.20q is not one of %s, or a range such as Mon-Fri", item, strings.Join(weekdays, ", "))
		}
		if to < from {
			to += len(weekdays)
		}
		for i := from; i <= to; i++ {
			if day := weekdays[i%len(weekdays)]; !slices.Contains(days, day) {
				days = append(days, day)
			}
		}
	}
	return days, nil
}

// isZone refuses Local, which would mean one thing to the evictor and another to the CLI.
func isZone(name string) bool {
	if name == "Local" || !zoneText.MatchString(name) {
		return false
	}
	_, err := time.LoadLocation(name)
	return err == nil
}
