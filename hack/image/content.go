package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	binDir    = "usr/local/bin"
	rootsFile = "etc/ssl/certs/ca-certificates.crt"
)

// assemble makes an image that is laid out like the Dockerfile's.
func assemble(binaries string, platform *v1.Platform) (v1.Image, error) {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{
		"LICENSE": {Data: license, Mode: 0o644},
		rootsFile: {Data: roots(), Mode: 0o644},
		"tmp":     {Mode: fs.ModeDir | fs.ModeSticky | 0o777},
	}
	if err := add(files, binaries, binDir, 0o755); err != nil {
		return nil, err
	}
	content, err := pack(files)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", // A number, so that the kubelet can check runAsNonRoot.
			Env:  []string{"PATH=/" + binDir}, Cmd: []string{"/" + binDir + "/rebalance-evictor"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// roots returns Mozilla's authorities, less those that it trusts on terms which a PEM file cannot state.
func roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// add copies a folder's files without their times and owners, which would change the digest.
func add(files fstest.MapFS, from, to string, mode fs.FileMode) error {
	folder := os.DirFS(from)
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		files[path.Join(to, name)] = &fstest.MapFile{Data: data, Mode: mode}
		return err
	})
}

func pack(files fstest.MapFS) ([]byte, error) {
	for name := range maps.Clone(files) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			files[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o755} // Left implied, it would be read-only.
		}
	}
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	err := errors.Join(archive.AddFS(files), archive.Close())
	return content.Bytes(), err
}

func writeArchive(file string, tag name.Tag, index v1.ImageIndex) (err error) {
	dir, err := os.MkdirTemp("", "image-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	err = folder.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": tag.TagStr(),
		// containerd imports it under this name, and spells Docker Hub its own way.
		"io.containerd.image.name": strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1),
	}))
	files := fstest.MapFS{}
	if err := errors.Join(err, add(files, dir, "", 0o644)); err != nil {
		return err
	}
	content, err := pack(files)
	if err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o644)
}
