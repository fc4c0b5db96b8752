package descheduler

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/kubernetes/pkg/util/parsers"
)

const (
	policyFlag   = "policy-config-file"
	intervalFlag = "descheduling-interval"
	dryRunFlag   = "dry-run"

	defaultIntervalSeconds = 300
)

// schedule is when and how descheduler runs. Its flags are nil if the files hold only the policy.
type schedule struct {
	cron      string
	suspended bool
	flags     map[string]string
}

// parseFlags needs no list of flags, since descheduler takes no other arguments.
func parseFlags(args []string) map[string]string {
	flags, open := map[string]string{}, ""
	for _, arg := range args {
		name, value, whole := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case strings.HasPrefix(arg, "-") && whole:
			flags[name], open = value, ""
		case strings.HasPrefix(arg, "-"):
			flags[name], open = "true", name
		case open != "":
			flags[open], open = arg, ""
		}
	}
	return flags
}

func (s schedule) apply(p place, base *spec) (err error) {
	if s.flags == nil {
		base.IntervalSeconds = defaultIntervalSeconds
		p.warn("a policy does not say how often it runs, nor whether with --dry-run: the requests have intervalSeconds: %d;"+
			" add descheduler's CronJob or Deployment to carry both over", defaultIntervalSeconds)
		return nil
	}
	base.Suspend = s.suspended
	if s.cron != "" {
		if base.IntervalSeconds, err = cronInterval(p.at("schedule"), s.cron); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.flags)) {
		switch flag, value := p.at("--"+name), s.flags[name]; name {
		case policyFlag:
		case intervalFlag:
			if base.IntervalSeconds, err = seconds(flag, value); err != nil {
				return err
			}
		case dryRunFlag:
			if base.DryRun, err = strconv.ParseBool(value); err != nil {
				return flag.errorf("expected true or false, found %q", value)
			}
		default:
			flag.warn("this flag of descheduler's process is not carried over")
		}
	}
	return nil
}

// seconds reads a duration, and rounds it up.
func seconds(p place, text string) (int32, error) {
	span, err := time.ParseDuration(text)
	if err != nil || span < 0 || span.Seconds() > math.MaxInt32 {
		return 0, p.errorf("expected a duration such as 5m, found %q", text)
	}
	return int32(math.Ceil(span.Seconds())), nil
}

// cronInterval returns the shortest time between two runs.
func cronInterval(p place, text string) (int32, error) {
	cron, err := parsers.ParseCronScheduleWithPanicRecovery(text)
	if err != nil {
		return 0, p.errorf("%q is not a cron schedule: %v", text, err)
	}
	start := cron.Next(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC))
	if start.IsZero() {
		return 0, p.errorf("%q never comes", text)
	}
	// The rarest pause that a frequent schedule can have is in one month of the year.
	shortest, longest := time.Duration(math.MaxInt64), time.Duration(0)
	for at, end := start, start.AddDate(1, 0, 0); at.Before(end) && shortest >= time.Minute; {
		next := cron.Next(at)
		shortest, longest, at = min(shortest, next.Sub(at)), max(longest, next.Sub(at)), next
	}
	if longest > time.Hour {
		p.warn("the times of %q are not carried over: a run starts when you apply the request, and %s after the last;"+
			" set windows to keep evictions to certain hours", text, shortest)
	} else if longest != shortest {
		p.warn("%q is uneven; the requests use its shortest gap, %s", text, shortest)
	}
	return int32(min(shortest.Seconds(), math.MaxInt32)), nil
}
