package relay

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

var _ interface {
	fs.NodeOpener
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeAccesser
	fs.NodeReadlinker
	fs.NodeStatfser
	fs.NodeIoctler
} = (*node)(nil)

const lockInterval = 20 * time.Millisecond

// file is an open file.
type file struct {
	*fs.LoopbackFile
	fd int
}

func newFile(fd int) *file {
	return &file{fs.NewLoopbackFileFromOS(os.NewFile(uintptr(fd), "")), fd}
}

// Setlkw polls, so that a signal in the guest can end the wait.
func (f *file) Setlkw(ctx context.Context, owner uint64, lock *fuse.FileLock, flags uint32) syscall.Errno {
	for {
		if errno := f.Setlk(ctx, owner, lock, flags); errno != unix.EWOULDBLOCK {
			return errno
		}
		select {
		case <-ctx.Done():
			return unix.EINTR
		case <-time.After(lockInterval):
		}
	}
}

// openFlags keeps O_APPEND, with which the host ignores a write's offset: the
// guest's idea of the end may be out of date.
func openFlags(flags uint32) int {
	return int(flags&(unix.O_ACCMODE|unix.O_APPEND|unix.O_TRUNC|unix.O_SYNC)) | unix.O_NONBLOCK | unix.O_NOCTTY
}

func (n *node) Open(_ context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	fd, err := n.tree.open(n.path(), openFlags(flags), 0)
	if err != nil {
		return nil, 0, fs.ToErrno(err)
	}
	if n.area == 0 {
		return newFile(fd), fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE, fs.OK
	}
	return newFile(fd), fuse.FOPEN_NOFLUSH, fs.OK
}

// use prefers the open file, which may have no path any more.
func (n *node) use(handle fs.FileHandle, use func(fd int) error) syscall.Errno {
	if open, ok := handle.(*file); ok {
		return fs.ToErrno(use(open.fd))
	}
	return fs.ToErrno(n.tree.with(n.path(), use))
}

func (n *node) Getattr(_ context.Context, handle fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	return n.use(handle, func(fd int) error { return n.describe(fd, out) })
}

func (n *node) describe(fd int, out *fuse.AttrOut) error {
	var stat syscall.Stat_t
	err := syscall.Fstat(fd, &stat)
	out.FromStat(&stat)
	if n.area != 0 {
		out.SetTimeout(writableLife)
	}
	return err
}

func (n *node) Setattr(_ context.Context, handle fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	return n.use(handle, func(fd int) (err error) {
		if mode, ok := in.GetMode(); ok {
			if !n.IsDir() {
				mode = withoutSetID(mode)
			}
			err = unix.Chmod(byDescriptor(fd), mode)
		}
		uid, hasUID := in.GetUID()
		gid, hasGID := in.GetGID()
		if err == nil && (hasUID || hasGID) { // the other is -1
			err = unix.Fchownat(fd, "", int(int32(uid)), int(int32(gid)), unix.AT_EMPTY_PATH)
		}
		if size, ok := in.GetSize(); ok && err == nil {
			if handle != nil {
				err = unix.Ftruncate(fd, int64(size))
			} else {
				err = unix.Truncate(byDescriptor(fd), int64(size))
			}
		}
		if err == nil && in.Valid&(fuse.FATTR_ATIME|fuse.FATTR_MTIME) != 0 {
			err = unix.UtimesNano(byDescriptor(fd), []unix.Timespec{
				timeToSet(in.Valid, fuse.FATTR_ATIME, fuse.FATTR_ATIME_NOW, in.Atime, in.Atimensec),
				timeToSet(in.Valid, fuse.FATTR_MTIME, fuse.FATTR_MTIME_NOW, in.Mtime, in.Mtimensec),
			})
		}
		if err != nil {
			return err
		}
		return n.describe(fd, out)
	})
}

func timeToSet(valid, given, now uint32, seconds uint64, nanoseconds uint32) unix.Timespec {
	switch {
	case valid&now != 0:
		return unix.Timespec{Nsec: unix.UTIME_NOW}
	case valid&given != 0:
		return unix.NsecToTimespec(time.Unix(int64(seconds), int64(nanoseconds)).UnixNano())
	}
	return unix.Timespec{Nsec: unix.UTIME_OMIT}
}

func (n *node) Access(_ context.Context, mask uint32) syscall.Errno {
	return n.use(nil, func(fd int) error { return unix.Access(byDescriptor(fd), mask) })
}

func (n *node) Readlink(context.Context) ([]byte, syscall.Errno) {
	target := make([]byte, unix.PathMax)
	errno := n.use(nil, func(fd int) error {
		size, err := unix.Readlinkat(fd, "", target)
		target = target[:max(size, 0)]
		return err
	})
	return target, errno
}

func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	return n.use(nil, func(fd int) error {
		var stat syscall.Statfs_t
		err := syscall.Fstatfs(fd, &stat)
		out.FromStatfsT(&stat)
		return err
	})
}

// Ioctl keeps the library from passing a guest's requests on to the host's kernel.
func (*node) Ioctl(context.Context, fs.FileHandle, uint32, uint64, []byte, []byte) (int32, syscall.Errno) {
	return 0, unix.ENOTTY
}
