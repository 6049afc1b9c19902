package machine_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/machine"
)

func TestCheckAllowNamesTheBadEntry(t *testing.T) {
	for _, entry := range []string{"", "*", "*.com", "*.com:443", "golang", "https://a.test", "a.test/x", "a.test:0", "a.test:http", "a.*.test", "a b.test", "*.10.0.0.1"} {
		if err := machine.CheckAllow([]string{"go", entry}); err == nil || !strings.Contains(err.Error(), strconv.Quote(entry)) {
			t.Errorf("CheckAllow(%q) = %v", entry, err)
		}
	}
}

func TestAllows(t *testing.T) {
	list, err := machine.ParseAllow([]string{"pypi", "Exact.test", "*.wild.test", "db:5432", "[2001:db8:0::1]:8080"})
	if err != nil {
		t.Fatal(err)
	}
	for destination, want := range map[[2]string]bool{
		{"files.pythonhosted.org", "443"}: true,
		{"proxy.golang.org", "443"}:       false,
		{"EXACT.test.", "80"}:             true,
		{"exact.test", "22"}:              false,
		{"sub.exact.test", "443"}:         false,
		{"a.b.wild.test", "443"}:          true,
		{"wild.test", "443"}:              false,
		{"notwild.test", "443"}:           false,
		{"::1%.wild.test", "443"}:         false,
		{"db", "5432"}:                    true,
		{"db", "443"}:                     false,
		{"2001:db8::1", "8080"}:           true,
	} {
		if got := list.Allows(destination[0], destination[1]); got != want {
			t.Errorf("Allows(%v) = %v", destination, got)
		}
	}
}

func TestCovers(t *testing.T) {
	list, err := machine.ParseAllow([]string{"pypi", "proxy.golang.org", "any.exact.test", "*.wild.test", "tls.test:443", "both.test:80", "both.test:443"})
	if err != nil {
		t.Fatal(err)
	}
	for entry, want := range map[string]bool{
		"pypi": true, "pypi.org:443": true, "a.wild.test": true, "*.wild.test": true, "*.a.wild.test:80": true, "both.test": true,
		"go": false, "pypi.org:22": false, "wild.test": false, "*.wild.test:22": false, "*.exact.test": false, "tls.test": false, "*": false,
	} {
		if got := list.Covers(entry); got != want {
			t.Errorf("Covers(%q) = %v", entry, got)
		}
	}
}
