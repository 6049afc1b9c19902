package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"
)

// growth compares what a step stores in a short session and in a long one.
func (l *lab) growth(ctx context.Context) (row, error) {
	short := max(l.count(250), 25) // fewer would measure the size of a page
	long := 4 * short
	var sizes []int64
	for _, steps := range []int{1, 1 + short, 1 + long} {
		size, err := l.storedAfter(ctx, steps)
		if err != nil {
			return row{}, err
		}
		sizes = append(sizes, size)
	}
	early, overall := (sizes[1]-sizes[0])/int64(short), (sizes[2]-sizes[0])/int64(long)
	return row{
		measure: fmt.Sprintf("Bytes stored for a session of %s steps", humanize.Comma(int64(long))),
		result: fmt.Sprintf("%.1f MiB: %s a step, and %s for one of %d steps",
			mib(sizes[2]-sizes[0]), humanize.Comma(overall), humanize.Comma(early), short),
		target:  "linear in its length",
		verdict: metIf(float64(overall) <= 1.1*float64(early)),
	}, nil
}

// storedAfter returns the size of a data folder that holds one session of some steps.
func (l *lab) storedAfter(ctx context.Context, steps int) (int64, error) {
	task := strconv.Itoa(steps)
	s, err := l.serve(ctx, task)
	if err != nil {
		return 0, err
	}
	result, err := s.result(ctx, wanderer, task)
	if err == nil && result != task {
		err = fmt.Errorf("a session of %d steps ended with %.80q", steps, result)
	}
	if err = errors.Join(err, s.stop()); err != nil {
		return 0, err
	}
	return folderBytes(s.data)
}

func folderBytes(dir string) (total int64, err error) {
	err = eachFile(dir, func(file *os.File) error {
		info, err := file.Stat()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}

// copyFolder returns once the copy is on the disk, so that no server pays for writing it.
func copyFolder(to, from string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return eachFile(to, (*os.File).Sync)
}

func eachFile(dir string, visit func(*os.File) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(file)
	})
}
