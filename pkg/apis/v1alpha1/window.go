package v1alpha1

import (
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // The image has no time zone database.
)

// Window is a daily span of time. One that ends before it starts runs past midnight.
//
// +kubebuilder:validation:XValidation:rule="self.start != self.end",message="end must differ from start; for a whole day write 00:00 to 24:00",fieldPath=".end"
type Window struct {
	// days are the days on which the window opens. Empty means every day.
	// +kubebuilder:validation:items:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
	// +listType=set
	// +optional
	Days []string `json:"days,omitempty"`
	// start is HH:MM.
	// +kubebuilder:validation:MaxLength=5
	// +kubebuilder:validation:Pattern=`^([01][0-9]|2[0-3]):[0-5][0-9]$`
	Start string `json:"start"`
	// end is HH:MM, up to 24:00.
	// +kubebuilder:validation:MaxLength=5
	// +kubebuilder:validation:Pattern=`^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$`
	End string `json:"end"`
	// timeZone is an IANA name such as Europe/Berlin. Absent means UTC.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9_+/]*$`
	// +kubebuilder:validation:XValidation:rule="self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",message="must be an IANA time zone such as Europe/Berlin"
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// InWindow reports whether the spec allows evictions at the given time.
func (s *RebalanceRequestSpec) InWindow(now time.Time) (bool, error) {
	return InWindows(s.Windows, now)
}

// InWindows reports whether any of the windows is open at the given time, or there are none.
func InWindows(windows []Window, now time.Time) (bool, error) {
	for i, w := range windows {
		zone, err := time.LoadLocation(w.TimeZone)
		if err != nil {
			return false, fmt.Errorf("spec.windows[%d].timeZone: %w", i, err)
		}
		if w.contains(now.In(zone)) {
			return true, nil
		}
	}
	return len(windows) == 0, nil
}

// contains compares wall-clock readings, so a window keeps its local hours across daylight saving.
func (w Window) contains(local time.Time) bool {
	opensOn := func(day time.Weekday) bool {
		return len(w.Days) == 0 || slices.Contains(w.Days, day.String()[:3])
	}
	clock, today := local.Format("15:04"), local.Weekday()
	if w.Start < w.End {
		return opensOn(today) && w.Start <= clock && clock < w.End
	}
	return opensOn(today) && w.Start <= clock || opensOn((today+6)%7) && clock < w.End
}
