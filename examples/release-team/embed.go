// Package releaseteam holds the example's agent files for `cadre demo board`.
package releaseteam

import "embed"

// Files holds the *.agent.yaml files of this folder.
//
//go:embed *.agent.yaml
var Files embed.FS
