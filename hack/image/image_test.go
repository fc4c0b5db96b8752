package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newTag returns a name in a new registry on loopback, and hides the user's logins.
func newTag(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	logins := t.TempDir()
	must(0, os.WriteFile(filepath.Join(logins, "config.json"), []byte("{}"), 0o600))
	t.Setenv("DOCKER_CONFIG", logins)
	return server.Listener.Addr().String() + "/kube-rebalancer:v1"
}

func untar(t *testing.T, from io.Reader) string {
	dir, archive := t.TempDir(), tar.NewReader(from)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		path, mode := filepath.Join(dir, must(header, err).Name), header.FileInfo().Mode()
		if mode.Perm()&0o004 == 0 || (mode.IsDir() || mode.Perm()&0o100 != 0) && mode.Perm()&0o001 == 0 {
			t.Errorf("%s is %s, so only for root", header.Name, mode)
		}
		if mode.IsDir() {
			must(0, os.MkdirAll(path, mode))
		} else {
			must(0, os.WriteFile(path, must(io.ReadAll(archive)), mode))
		}
	}
}

func pull(t *testing.T, tag, arch string) (root string, config v1.Config) {
	image := must(remote.Image(must(name.NewTag(tag)), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
	return untar(t, mutate.Extract(image)), must(image.ConfigFile()).Config
}

// This builds for one platform and without -trimpath, so that Kubernetes is not compiled again.
func TestEachBinaryOfAPushedImageRuns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the binaries are for Linux")
	}
	tag := newTag(t)
	build := exec.Command("make", "-C", "../..", "image", "IMG="+tag, "VERSION=v1.2.3", "ARCHIVE=",
		"IMAGE_PLATFORMS=linux/"+runtime.GOARCH, "IMAGE_FLAGS=-trimpath=false")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	root, config := pull(t, tag, runtime.GOARCH)
	for _, command := range []string{"rebalance-scheduler", "rebalance-evictor", "rebalance-fallback"} {
		path := filepath.Join(root, "usr/local/bin", command)
		if output, err := exec.Command(path, "--version").CombinedOutput(); !bytes.Contains(output, []byte("v1.2.3")) {
			t.Errorf("%s: %v: %s", command, err, output)
		}
		binary := must(elf.Open(path))
		if binary.Section(".interp") != nil {
			t.Errorf("%s needs a loader, which the image lacks", command)
		}
		must(0, binary.Close())
	}
	if _, err := os.Stat(filepath.Join(root, config.Cmd[0])); err != nil || config.User != "65532:65532" {
		t.Errorf("it runs %v as %q: %v", config.Cmd, config.User, err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(must(os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt")))) {
		t.Error("the image has no CA roots")
	}
}

// smallModule moves into a new copy of a module that compiles in a moment.
func smallModule(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.CopyFS(".", fstest.MapFS{
		"LICENSE": {}, "go.mod": {Data: []byte("module small\ngo 1.26\n")},
		"cmd/rebalance-small/main.go": {Data: []byte("package main\nfunc main() {}\n")},
	}))
}

func TestTwoBuildsForBothPlatformsAreTheSame(t *testing.T) {
	o := options{tag: newTag(t), platforms: "linux/amd64,linux/arm64", trimpath: true}
	smallModule(t)
	must(0, run(o, io.Discard))
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		root, _ := pull(t, o.tag, arch)
		binary := must(elf.NewFile(bytes.NewReader(must(os.ReadFile(filepath.Join(root, "usr/local/bin/rebalance-small"))))))
		if binary.Machine != machine {
			t.Errorf("the image for %s has a binary for %s", arch, binary.Machine)
		}
	}

	smallModule(t)
	o.archive = "image.tar"
	must(0, run(o, io.Discard))
	saved := must(layout.ImageIndexFromPath(untar(t, bytes.NewReader(must(os.ReadFile(o.archive))))))
	must(0, validate.Index(saved))
	got, pushed := must(saved.IndexManifest()).Manifests[0], must(remote.Head(must(name.NewTag(o.tag))))
	if got.Digest != pushed.Digest || got.Annotations["io.containerd.image.name"] != o.tag {
		t.Errorf("the archive holds %+v, and the registry %s", got, pushed.Digest)
	}
}

func TestMistakesAreRefusedBeforeCompiling(t *testing.T) {
	for want, o := range map[string]options{
		"names no registry": {tag: "kube-rebalancer:dev", platforms: "linux/amd64"},
		"is no image name":  {tag: "127.0.0.1/Capitals", platforms: "linux/amd64"},
		"is no platform":    {tag: "127.0.0.1/name", platforms: "darwin/arm64"},
		"archive's folder":  {tag: "name", platforms: "linux/amd64", archive: "absent/image.tar"},
	} {
		if _, _, err := o.parse(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", o, err, want)
		}
	}
}
