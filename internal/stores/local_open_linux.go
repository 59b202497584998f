package stores

import (
	"errors"

	"golang.org/x/sys/unix"
)

// openForWriting reports whether a process is known to have the file open for writing, which makes Linux refuse a read lease.
func openForWriting(path string) bool {
	file, err := openLocal(path)
	if err != nil {
		return false
	}
	defer file.close() // This ends the lease.
	var disk unix.Statfs_t
	if unix.Fstatfs(file.fd, &disk) != nil {
		return false
	}
	switch uint32(disk.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false // They refuse leases for reasons of their own.
	}
	_, err = unix.FcntlInt(uintptr(file.fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
