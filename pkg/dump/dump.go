// Package dump reads Kubernetes objects from files as people save them, and
// writes a file that it can read back.
//
// Reading is a pipeline whose memory does not depend on the size of a file:
//
//	files, folders ─► unpack ─► split into items ─► decode ─► visit
//	   source.go     source.go   json.go, yaml.go   decode.go (on every core)
package dump

import (
	"errors"
	"fmt"
	"io"
	goruntime "runtime"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
)

// A cluster at Kubernetes' limits has about 300,000 objects of the kinds read
// here, in 3 GiB of indented JSON, and etcd stores none over 1.5 MiB.
const (
	maxTotalBytes = 32 << 30
	maxItems      = 10_000_000
	maxItemBytes  = 64 << 20
	maxDepth      = 10_000 // the JSON and YAML libraries' own limit
	maxListDepth  = 8

	// Dumps shrink to between a 10th and a 150th; a bomb needs far more.
	maxCompression   = 300
	compressionGrace = 32 << 20
)

// batchBytes is enough work to be worth a goroutine.
const batchBytes = 256 << 10

// Read calls visit, on the calling goroutine, for each object in paths that
// bears on scheduling or eviction. A path is a file, a folder, an archive, or
// "-" for stdin. Objects of other kinds are skipped. An *Origin may be among
// those visited.
//
// Objects are typed, at their current API version, and have the API server's
// defaults. They may lack a UID. One that is present twice is visited again
// unless the later copy has the older resourceVersion, so keep the last.
//
// A malformed value is left out if planning does not read it.
//
// Errors in the input start with the file and the line.
func Read(paths []string, stdin io.Reader, visit func(runtime.Object) error) error {
	r := &reader{visit: visit, versions: map[objectKey]uint64{}}
	r.emit = r.add
	var err error
	for _, path := range paths {
		if err = r.readPath(path, stdin); err != nil {
			break
		}
	}
	// Items still being decoded come before the place where splitting stopped,
	// and their fault may be the cause of it.
	if earlier := r.drain(); earlier != nil {
		return earlier
	}
	return err
}

// reader decodes items in parallel and visits their objects in input order.
type reader struct {
	visit    func(runtime.Object) error
	versions map[objectKey]uint64
	// emit takes each item as it is split off.
	emit func(item) error

	filling batch
	running []*batch
	failure error

	items int
	bytes int64
}

type objectKey struct{ kind, namespace, name string }

type batch struct {
	items []item
	bytes int

	done    chan struct{}
	objects []object
	err     error
}

func (r *reader) add(it item) error {
	if r.items++; r.items > maxItems {
		return it.errorf("more than the limit of %d objects", maxItems)
	}
	r.filling.items = append(r.filling.items, it)
	if r.filling.bytes += len(it.text); r.filling.bytes < batchBytes {
		return nil
	}
	r.start()
	return r.deliver(2 * goruntime.GOMAXPROCS(0))
}

func (r *reader) drain() error {
	if r.failure == nil {
		r.start()
	}
	return r.deliver(0)
}

func (r *reader) start() {
	b := r.filling
	b.done = make(chan struct{})
	r.filling, r.running = batch{}, append(r.running, &b)
	go func() {
		defer close(b.done)
		for _, it := range b.items {
			if b.objects, b.err = it.decode(b.objects); b.err != nil {
				return
			}
		}
	}()
}

// deliver visits the oldest batches until only keep are left running.
func (r *reader) deliver(keep int) error {
	for len(r.running) > keep {
		b := r.running[0]
		r.running[0], r.running = nil, r.running[1:]
		<-b.done
		if r.failure == nil {
			r.failure = r.visitAll(b)
		}
	}
	return r.failure
}

func (r *reader) visitAll(b *batch) error {
	if b.err != nil {
		return b.err
	}
	for _, o := range b.objects {
		if r.superseded(o) {
			continue
		}
		if err := r.visit(o); err != nil {
			return err
		}
	}
	return nil
}

// superseded reports whether a newer copy of o has been visited.
func (r *reader) superseded(o object) bool {
	version, err := strconv.ParseUint(o.GetResourceVersion(), 10, 64)
	if err != nil {
		return false
	}
	key := objectKey{o.GetObjectKind().GroupVersionKind().Kind, o.GetNamespace(), o.GetName()}
	if version < r.versions[key] {
		return true
	}
	r.versions[key] = version
	return false
}

// place is where something starts in the input.
type place struct {
	file *file
	line int
}

// inputError is a fault in the input, with its place.
type inputError struct {
	place
	cause error
}

func (e *inputError) Error() string { return fmt.Sprintf("%s:%d: %v", e.file.name, e.line, e.cause) }
func (e *inputError) Unwrap() error { return e.cause }

func (p place) errorf(format string, args ...any) error {
	return p.locate(fmt.Errorf(format, args...))
}

// locate gives err this place, unless it has one.
func (p place) locate(err error) error {
	if _, located := errors.AsType[*inputError](err); located || err == nil {
		return err
	}
	return &inputError{p, err}
}
