package relay

import (
	"context"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

var _ interface {
	fs.NodeLookuper
	fs.NodeOpendirHandler
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeMknoder
	fs.NodeSymlinker
	fs.NodeLinker
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
} = (*node)(nil)

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (entry *fs.Inode, _ syscall.Errno) {
	n.limitLife(out)
	child, err := n.child(name)
	if err == nil {
		err = n.tree.with(child, func(fd int) (err error) {
			entry, err = n.enter(ctx, child, fd, out)
			return err
		})
	}
	return entry, fs.ToErrno(err)
}

func (n *node) OpendirHandle(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	if n.isKernelFolder() {
		return fs.NewListDirStream(nil), 0, fs.OK
	}
	fd, err := n.tree.open(n.path(), unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, 0, fs.ToErrno(err)
	}
	entries, errno := fs.NewLoopbackDirStreamFd(fd)
	return entries, 0, errno
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	child, err := n.child(name)
	if err != nil {
		return nil, nil, 0, fs.ToErrno(err)
	}
	fd, err := n.tree.open(child, openFlags(flags)|unix.O_CREAT|int(flags&unix.O_EXCL), withoutSetID(mode))
	if err != nil {
		return nil, nil, 0, fs.ToErrno(err)
	}
	entry, err := n.enter(ctx, child, fd, out)
	if err != nil {
		unix.Close(fd)
		return nil, nil, 0, fs.ToErrno(err)
	}
	return entry, newFile(fd), fuse.FOPEN_NOFLUSH, fs.OK
}

// add makes an entry, and describes it.
func (n *node) add(ctx context.Context, name string, out *fuse.EntryOut, create func(dir int) error) (*fs.Inode, syscall.Errno) {
	if err := n.in(name, create); err != nil {
		return nil, fs.ToErrno(err)
	}
	return n.Lookup(ctx, name, out)
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(ctx, name, out, func(dir int) error { return unix.Mkdirat(dir, name, mode) })
}

func (n *node) Mknod(ctx context.Context, name string, mode, _ uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	kind := mode & unix.S_IFMT
	if kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return nil, unix.EPERM
	}
	return n.add(ctx, name, out, func(dir int) error { return unix.Mknodat(dir, name, kind|withoutSetID(mode), 0) })
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(ctx, name, out, func(dir int) error { return unix.Symlinkat(target, dir, name) })
}

func (n *node) Link(ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.add(ctx, name, out, func(dir int) error {
		return n.tree.with(target.(*node).path(), func(fd int) error {
			return unix.Linkat(unix.AT_FDCWD, byDescriptor(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
		})
	})
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return fs.ToErrno(n.in(name, func(dir int) error { return unix.Unlinkat(dir, name, 0) }))
}

func (n *node) Rmdir(_ context.Context, name string) syscall.Errno {
	return fs.ToErrno(n.in(name, func(dir int) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) }))
}

func (n *node) Rename(_ context.Context, name string, newParent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return unix.EINVAL
	}
	return fs.ToErrno(n.in(name, func(from int) error {
		return newParent.(*node).in(newName, func(to int) error { return unix.Renameat2(from, name, to, newName, uint(flags)) })
	}))
}
