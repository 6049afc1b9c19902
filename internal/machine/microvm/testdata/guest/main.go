// This program is only a guest, for tests whose own binary is too slow to emulate.
package main

import _ "github.com/cadre/cadre/internal/machine/microvm/internal/guest"

func main() {}
