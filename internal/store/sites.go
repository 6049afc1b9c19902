package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// SiteFile marks a folder as a site.
const SiteFile = "site.json"

// Site is a folder that holds workspaces of a deployment on PostgreSQL. Its id is
// kept in the folder itself, so nodes that mount one volume have one site, and an
// empty disk in its place is another.
type Site struct {
	ID         string `json:"id"`
	Deployment string `json:"deployment"`
	dir        string
}

func readSite(dir string) (Site, error) {
	site, path := Site{dir: dir}, filepath.Join(dir, SiteFile)
	data, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(data, &site) != nil || site.ID == "") {
		err = fmt.Errorf("%s is damaged; restore it from a backup", path)
	}
	return site, err
}

// markSite returns the site that a folder is, and makes it one if need be.
func markSite(dir, deployment string) (Site, error) {
	site, err := readSite(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = writeSite(Site{ID: "site_" + strings.ToLower(rand.Text()), Deployment: deployment, dir: dir}); err == nil {
			site, err = readSite(dir)
		}
	}
	if err == nil && site.Deployment != deployment {
		err = fmt.Errorf("%s belongs to a deployment on another PostgreSQL database; check the URL, or name an empty folder", dir)
	}
	return site, err
}

// writeSite leaves the file whole or absent, and leaves alone one that another node has written first.
func writeSite(site Site) error {
	draft, err := os.CreateTemp(site.dir, ".site-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(site), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), filepath.Join(site.dir, SiteFile)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.Open(site.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// refuseSite keeps a node's folder from gaining an embedded database, which would know nothing of its workspaces.
func refuseSite(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, SiteFile)); err != nil {
		return nil //nolint:nilerr // no site, and opening the database says what else is wrong
	}
	if _, err := os.Stat(filepath.Join(dir, FileName)); err == nil {
		return fmt.Errorf("the move of %s to PostgreSQL was cut short; run `cadre migrate --to URL` again", dir)
	}
	return fmt.Errorf("%s is the folder of a node on PostgreSQL, which is not running; start `cadre serve --database-url URL` on it, or name another node with --api-base-url", dir)
}

func refuseEmbedded(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, FileName)); err == nil {
		return fmt.Errorf("%s holds an embedded deployment; move that to PostgreSQL with `cadre migrate --to URL`, or name an empty folder", dir)
	}
	return nil
}

// settle marks the node's sites.
func (s *shared) settle(ctx context.Context, home, volume string) (err error) {
	if s.home, err = markSite(home, s.deployment); err != nil || volume == "" {
		s.volume = s.home
		return err
	}
	if info, err := os.Stat(volume); err != nil || !info.IsDir() {
		return fmt.Errorf("the volume %s is not a folder; mount or create it", volume)
	}
	if err := refuseEmbedded(volume); err != nil {
		return err
	}
	if err := s.refuseMountPoint(ctx, volume); err != nil {
		return err
	}
	if s.volume, err = markSite(volume, s.deployment); err != nil || s.volume.ID == s.home.ID {
		return err
	}
	return s.snapshot(ctx, func(c *conn) error {
		stranded, err := one(c, scalar[bool], "SELECT EXISTS (SELECT 1 "+workspacePlacements+" AND site_id = ?)", s.home.ID)
		if stranded {
			return fmt.Errorf("%s has workspaces of its own, which a volume would hide; make that folder the volume, and name an empty one with --data", home)
		}
		return err
	})
}

// refuseMountPoint keeps the empty folder under a volume that is not mounted from becoming a site.
func (s *shared) refuseMountPoint(ctx context.Context, volume string) error {
	return s.snapshot(ctx, func(c *conn) error {
		known, err := one(c, scalar[bool], "SELECT EXISTS (SELECT 1 FROM sites WHERE substring(place FROM ':(.*)') = ?)", volume)
		if _, readErr := readSite(volume); known && errors.Is(readErr, fs.ErrNotExist) {
			return fmt.Errorf("%s was a volume, and has no %s now; mount it, or name a new folder", volume, SiteFile)
		}
		return err
	})
}

func putSite(c *conn, site Site) error {
	host, _ := os.Hostname() // only people read it
	return c.exec("INSERT INTO sites (id, place) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET place = excluded.place", site.ID, host+":"+site.dir)
}

// CheckSites fails if a folder of this node is no longer the site that it was, as when a volume is unmounted.
func (db *DB) CheckSites() error {
	if s := db.shared(); s != nil {
		for _, known := range []Site{s.home, s.volume} {
			if site, err := readSite(known.dir); err != nil || site.ID != known.ID {
				return fmt.Errorf("%s has lost its %s; mount its volume again", known.dir, SiteFile)
			}
		}
	}
	return nil
}
