//go:build unix

package stores

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// localFile is a file open for reading. An os.File costs more to set up than a tiny file does to read.
type localFile struct {
	fd   int
	path string
}

func openLocal(path string) (localFile, error) {
	f := localFile{path: path}
	err := f.call("open", func() (err error) {
		// Without O_NONBLOCK a named pipe could hang us.
		f.fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		return err
	})
	return f, err
}

// readAt reads no bytes at the end.
func (f localFile) readAt(p []byte, offset int64) (n int, err error) {
	err = f.call("read", func() (err error) {
		n, err = unix.Pread(f.fd, p, offset)
		return err
	})
	return max(n, 0), err
}

func (f localFile) stat() (localInfo, error) {
	var s unix.Stat_t
	err := f.call("stat", func() error { return unix.Fstat(f.fd, &s) })
	return localInfo{size: s.Size, modified: s.Mtim.Nano(), regular: s.Mode&unix.S_IFMT == unix.S_IFREG}, err
}

func (f localFile) close() error { return unix.Close(f.fd) }

func (f localFile) call(op string, syscall func() error) error {
	for {
		if err := syscall(); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: f.path, Err: err}
		}
	}
}
