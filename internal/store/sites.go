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

const workspacePlacements = "FROM placements JOIN machines ON id = machine_id WHERE mounted = ''"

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

// place notes where a new machine is. A user's folder is known only to the node that was shown it.
func (tx *Tx) place(m Machine) (err error) {
	s := tx.conn.node
	if s == nil {
		return nil
	}
	siteID := s.volume.ID
	if m.Mounted != "" {
		siteID = s.home.ID
	} else if m.Beside != "" { // and so there, whichever node this is
		if siteID, err = tx.siteOf(m.Beside); err != nil {
			return err
		}
	}
	return tx.conn.exec(insert("placements", "machine_id, site_id"), m.ID, siteID)
}

func (r *Reader) siteOf(machineID string) (string, error) {
	if machineID == "" {
		return "", nil
	}
	return orZero(one(r.conn, scalar[string], "SELECT site_id FROM placements WHERE machine_id = ?", machineID))
}

// Elsewhere returns the site of a machine that this node does not have, and else "".
func (r *Reader) Elsewhere(machineID string) (siteID string, err error) {
	s := r.conn.node
	if s == nil {
		return "", nil
	}
	if siteID, err = r.siteOf(machineID); siteID == s.home.ID || siteID == s.volume.ID {
		return "", err
	}
	return siteID, err
}

// PlaceOf says where a site was last seen, as HOST:FOLDER.
func (r *Reader) PlaceOf(siteID string) (string, error) {
	return one(r.conn, scalar[string], "SELECT place FROM sites WHERE id = ?", siteID)
}

// OtherPlaces is PlaceOf for each site that has a machine, and is not this node's volume.
func (r *Reader) OtherPlaces() ([]string, error) {
	if r.conn.node == nil {
		return nil, nil
	}
	return all(r.conn, scalar[string], "SELECT place FROM sites WHERE id <> ? AND id IN (SELECT site_id "+workspacePlacements+") ORDER BY place", r.conn.node.volume.ID)
}
