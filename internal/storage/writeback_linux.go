package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack asks for part of a file to go to disk without waiting for it. It is only a hint: Sync reports any fault.
func startWriteBack(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
