package cli_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryNamespaceThatIsGivenIsInScope(t *testing.T) {
	workspace(t)
	want := decode[plan](t, "plan -f cluster.json -n shop").Moves
	if len(want) == 0 {
		t.Fatal("nothing in shop moves")
	}
	for _, flags := range []string{"-n shop -n blog", "-n shop,blog", "--namespace=shop,blog -n shop"} {
		got := decode[plan](t, "plan -f cluster.json "+flags)
		if diff := cmp.Diff(want, got.Moves); diff != "" || !strings.HasSuffix(got.Policy.Scope, "in shop, blog") {
			t.Errorf("%s: the scope is %q, and the moves differ by:\n%s", flags, got.Policy.Scope, diff)
		}
		if request := succeed(t, "run --dry-run -o yaml "+flags); !strings.Contains(request, "namespaces:\n  - shop\n  - blog\n") {
			t.Errorf("%s would run:\n%s", flags, request)
		}
	}
}

func TestNamespacesThatCannotBeMeantAreRefused(t *testing.T) {
	workspace(t)
	writeFile(t, "mine.yaml", authored("mine", "{namespaces: [shop, blog]}"))
	const file = " -f cluster.json "
	for line, want := range map[string]string{
		"plan" + file + "-n Shop":                      `"Shop" is no namespace's name`,
		"plan" + file + "-n shop,":                     `"" is no namespace's name`,
		"plan" + file + "-f mine.yaml -n bank -n shop": "can only narrow",
		"explain pod/db-0" + file + "-n blog,shop":     "a pod is in one namespace, but --namespace names blog and shop",
		"explain pod/db-0" + file + "-n blog -n shop":  "a pod is in one namespace",
	} {
		if _, stderr, err := execute("", line); err == nil || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %q, want %q", line, stderr, want)
		}
	}
}
