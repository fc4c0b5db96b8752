package cli_test

import (
	"os"
	"strings"
	"testing"
)

func TestObjectsWithoutAKindAreNamedAsTheCause(t *testing.T) {
	workspace(t)
	if err := os.Mkdir("dump", 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, "dump/nodes.json", `{"items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]}`)
	const cause = `dump/nodes.json: objects that have no "kind"`
	for line, fails := range map[string]bool{"plan -f dump": true, "plan -f dump -f cluster.json": false} {
		if _, stderr, err := execute("", line); (err != nil) != fails || strings.Count(stderr, cause) != 1 {
			t.Errorf("%s: %v, and it printed %q", line, err, stderr)
		}
	}
}
