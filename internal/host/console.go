package host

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
