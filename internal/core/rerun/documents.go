package rerun

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/document"
	"github.com/cadre/cadre/internal/store"
)

// documentsOf returns the ids of a rerun's documents. One that replaces another keeps its place.
func documentsOf(r *store.Reader, root *store.Session, names []string, req api.Rerun) (ids []string, err error) {
	if req.OnlyFiles {
		return keepNamed(r, root, names, req.Files)
	}
	given, err := document.Find(r, req.Files)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		file, err := r.RunFile(root.DocumentScope(), name)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(given, func(other api.File) bool { return other.Name == name }); i >= 0 {
			file = given[i]
			given = slices.Delete(given, i, i+1)
		}
		ids = append(ids, file.ID)
	}
	for _, file := range given {
		ids = append(ids, file.ID)
	}
	return ids, nil
}

// keepNamed returns files with an id in place of each of the first run's names.
func keepNamed(r *store.Reader, root *store.Session, names, files []string) ([]string, error) {
	ids := slices.Clone(files)
	for i, name := range files {
		if slices.Contains(names, name) {
			file, err := r.RunFile(root.DocumentScope(), name)
			if err != nil {
				return nil, err
			}
			ids[i] = file.ID
		}
	}
	return ids, nil
}

// noteOtherDocuments marks a rerun whose documents differ from those that the first run's task named.
func noteOtherDocuments(tx *store.Tx, s *store.Session, fileIDs []string, root *store.Session, names []string) error {
	files, err := document.Find(tx.Reader, fileIDs)
	same := len(files) == len(names)
	for i := 0; i < len(files) && same && err == nil; i++ {
		if same = slices.Contains(names, files[i].Name); same {
			var was api.File
			was, err = tx.RunFile(root.DocumentScope(), files[i].Name)
			same = cmp.Or(was.SHA256, was.ID) == cmp.Or(files[i].SHA256, files[i].ID)
		}
	}
	if same || err != nil {
		return err
	}
	return tx.InsertRecord(s, otherDocuments, struct{}{})
}
