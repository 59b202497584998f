//go:build !unix

package stores

import (
	"io"
	"os"
)

// localFile is a file open for reading.
type localFile struct {
	file *os.File
	path string
}

func openLocal(path string) (localFile, error) {
	file, err := os.Open(path)
	return localFile{file, path}, err
}

// readAt reads no bytes at the end.
func (f localFile) readAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if err == io.EOF {
		err = nil
	}
	return n, err
}

func (f localFile) stat() (localInfo, error) {
	info, err := f.file.Stat()
	if err != nil {
		return localInfo{}, err
	}
	return infoOf(info), nil
}

func (f localFile) close() error { return f.file.Close() }
