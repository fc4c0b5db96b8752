package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Root returns the checkout's top folder.
func Root() (string, error) {
	gomod, err := output(exec.Command("go", "env", "GOMOD"))
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(gomod)))
	if _, err := os.Stat(filepath.Join(root, "test", "sandbox")); err != nil {
		return "", fmt.Errorf("the sandbox runs only inside a checkout: %w", err)
	}
	return root, nil
}

// Binary returns the path of a current build of one of the commands in cmd/.
func Binary(ctx context.Context, name string) (string, error) {
	if dir := os.Getenv("SANDBOX_BIN"); dir != "" {
		return filepath.Abs(filepath.Join(dir, name))
	}
	return build(ctx, "./cmd/"+name, "")
}

// Tool returns the path of helm or kubectl, which the Makefile builds.
func Tool(ctx context.Context, name string) (string, error) {
	tool := filepath.Join("bin", "tools", name)
	return produce(ctx, tool, "make", tool)
}

// ControlPlane returns the path of a current build of etcd and Kubernetes, which Start would make too.
// It is stamped with its version, as a release is. Helm asks for that.
func ControlPlane(ctx context.Context) (string, error) {
	version, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes"))
	if err != nil {
		return "", err
	}
	return build(ctx, "./test/sandbox/internal/controlplane", "-X k8s.io/component-base/version.gitVersion="+string(bytes.TrimSpace(version)))
}

// build compiles a package into bin/sandbox. The go command skips the link if the binary there is current.
func build(ctx context.Context, pkg, ldflags string) (string, error) {
	binary := filepath.Join("bin", "sandbox", path.Base(pkg))
	return produce(ctx, binary, "go", "build", "-buildvcs=false", "-ldflags=-s -w "+ldflags, "-o", binary, pkg)
}

// produced holds the files that this process has brought up to date.
var produced sync.Map

// produce runs the command that makes a file, given from the root, and returns the file's full path.
func produce(ctx context.Context, file string, command ...string) (_ string, err error) {
	if path, ok := produced.Load(file); ok {
		return path.(string), nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// Test packages run side by side, and must not start a binary that another is writing.
	lock, err := os.Open(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Name(), err)
	}

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as in the Makefile, to share its cache
	if _, err := output(cmd); err != nil {
		return "", err
	}
	produced.Store(file, path)
	return path, nil
}

// output runs a command and returns what it prints. An error includes its complaints.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout, nil
}
