// Cadre runs teams of LLM agents. Start with `cadre demo`.
package main

import (
	"os"

	"github.com/cadre/cadre/internal/cli"
)

func main() { os.Exit(cli.Main()) }
