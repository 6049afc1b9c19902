package snapshot

import (
	"path"
	"slices"
	"strings"
)

// docs/undo.md lists these names.
var (
	dependencyFolders = []string{"node_modules", "bower_components", "vendor", "site-packages", "Pods", ".venv", "venv", ".tox", ".nox", "__pycache__"}
	// dependencyMarks show a folder of any name to be an environment.
	dependencyMarks = []string{"pyvenv.cfg", "conda-meta"}
	buildFolders    = []string{"target", "build", "_build", "dist", ".gradle", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache"}
	buildMarks      = []string{"CACHEDIR.TAG", "CMakeCache.txt"}

	secretNames = []string{
		".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", "credentials", "credentials.json",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk",
	}
	secretExtensions = []string{".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".tfstate"}
	// copySuffixes are what editors and people add to the name of a copy.
	copySuffixes = []string{"~", ".bak", ".backup", ".old", ".orig"}
	exampleWords = []string{"example", "sample", "template", "dist", "defaults"}
)

const gitName = ".git"

// HoldsSecrets reports whether files of this name usually do.
func HoldsSecrets(name string) bool {
	name = strings.ToLower(name)
	for _, suffix := range copySuffixes {
		name = strings.TrimSuffix(name, suffix)
	}
	isEnvironment := strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_")
	return (isEnvironment || slices.Contains(secretExtensions, path.Ext(name)) || slices.Contains(secretNames, name)) && !isExample(name)
}

func isExample(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(exampleWords, word) })
}

func (n *node) isOneOf(names, marks []string) bool {
	return slices.Contains(names, n.Name) || slices.ContainsFunc(marks, func(mark string) bool { return n.child(mark) != nil })
}
