package sqlite

import (
	"testing"

	"github.com/cadre/cadre/internal/store/internal/marks"
)

// The library's variable is found by its name, so a new version could leave it unlinked without a word.
func TestNoConnectionKeepsItsPagesInTheSharedCache(t *testing.T) {
	t.Parallel()
	db := openLined(t)
	succeed(t, asOneBatch(db, marks.Write("a"))[0])

	if rows := marks.Stored(t, db); rows != "a" || pageCaches.FisInit == 0 || pageCaches.Fgrp.FnMaxPage != 0 {
		t.Errorf("with rows %q, the variable is linked: %t, and the shared cache has room for %d pages", rows, pageCaches.FisInit != 0, pageCaches.Fgrp.FnMaxPage)
	}
}
