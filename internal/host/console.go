package host

import (
	"cmp"

	"github.com/cadre/cadre/internal/console"
)

func (f Folder) announceConsole(d *door, held *holding) {
	f.Logger.Info("the console is at this link, which signs in once", "link", cmp.Or(f.Config.PublicURL, d.URL)+held.ConsoleLink(""), "good_for", console.LinkLife)
}

// ConsoleURL returns the address of a page of the holder's console, such as
// "inbox". If this process is the holder, it is a link that signs in once.
func (l *Link) ConsoleURL(page string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		return l.current.URL + "/console/" + page
	}
	return l.current.URL + l.held.ConsoleLink(page)
}
