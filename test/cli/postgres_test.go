package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cadre/cadre/internal/testkit/pgtest"
)

// TestOnPostgres runs the scripts whose server is a node.
func TestOnPostgres(t *testing.T) {
	database := pgtest.Common(t).NewDatabase(t)
	t.Parallel()
	params := paramsOf(true)
	params.Dir = "testdata/postgres"
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("DATABASE", database.URL)
		return setUp(env)
	}
	testscript.Run(t, params)
}
