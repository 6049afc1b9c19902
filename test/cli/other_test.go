//go:build !linux

package cli_test

// systemCommands are Linux's alone; scripts that use them skip elsewhere.
var systemCommands commands
