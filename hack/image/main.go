// Command image compiles the servers of the module in the current folder, and pushes an image of them
// or writes it to an archive. It needs no container engine and no base image, and the same source and Go
// give the same digest. Run it with `make image`.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

type options struct {
	tag, archive, platforms, ldflags string
	trimpath                         bool
}

func main() {
	var o options
	flag.StringVar(&o.tag, "tag", "", "the image's name, such as registry.example/kube-rebalancer:v1")
	flag.StringVar(&o.archive, "archive", "", "write an OCI archive to this `file`, and push nothing")
	flag.StringVar(&o.platforms, "platforms", "linux/amd64,linux/arm64", "what to compile for")
	flag.StringVar(&o.ldflags, "ldflags", "", "flags for the linker")
	flag.BoolVar(&o.trimpath, "trimpath", true, "keep this machine's paths out of the binaries")
	flag.Parse()
	if err := run(o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(o options, out io.Writer) error {
	tag, platforms, err := o.parse()
	if err != nil {
		return err
	}
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		fmt.Fprintf(out, "Compiling for %s. The first time, that takes minutes.\n", platform)
		image, err := o.build(platform)
		if err != nil {
			return fmt.Errorf("building for %s: %w", platform, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if o.archive != "" {
		err = writeArchive(o.archive, tag, index)
	} else {
		err = remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err == nil {
		fmt.Fprintf(out, "%s@%s\n", o.tag, digest)
	}
	return err
}

// parse finds what it can of the mistakes that would otherwise show after a long build.
func (o options) parse() (tag name.Tag, platforms []*v1.Platform, err error) {
	if tag, err = name.NewTag(o.tag); err != nil {
		return tag, nil, fmt.Errorf("%q is no image name: %w", o.tag, err)
	}
	if given, _ := name.NewTag(o.tag, name.WithDefaultRegistry("")); given.RegistryStr() == "" && o.archive == "" {
		return tag, nil, fmt.Errorf("%q names no registry; set IMG=REGISTRY/NAME:TAG to push, or ARCHIVE=FILE", o.tag)
	}
	if _, err := os.Stat(filepath.Dir(o.archive)); err != nil {
		return tag, nil, fmt.Errorf("the archive's folder: %w", err)
	}
	for text := range strings.SplitSeq(o.platforms, ",") {
		arch, linux := strings.CutPrefix(strings.TrimSpace(text), "linux/")
		if !linux || arch == "" || strings.Contains(arch, "/") {
			return tag, nil, fmt.Errorf("%q is no platform such as linux/arm64", text)
		}
		platforms = append(platforms, &v1.Platform{OS: "linux", Architecture: arch})
	}
	return tag, platforms, nil
}

func (o options) build(platform *v1.Platform) (_ v1.Image, err error) {
	binaries, err := os.MkdirTemp("", "image-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(binaries)) }()
	compile := exec.Command("go", "build", fmt.Sprint("-trimpath=", o.trimpath), "-buildvcs=false",
		"-ldflags=-s -w "+o.ldflags, "-o", binaries+"/", "./cmd/rebalance-...")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return nil, err
	}
	return assemble(binaries, platform)
}
