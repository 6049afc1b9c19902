package command

import (
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/pflag"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/config/definition"
	"github.com/cadre/cadre/internal/rules/outcome"
)

// OutcomeFlags say what an answer must pass.
type OutcomeFlags struct {
	stated     api.Outcome // the fields that a flag gives as they are
	RubricFile string
	set        *pflag.FlagSet
}

// OutcomeFlagNames lists the flags of OutcomeFlags.
var OutcomeFlagNames = []string{"check", "protect", "rubric", "grader", "max-rounds", "escalate"}

// Register defines the flags.
func (f *OutcomeFlags) Register(set *pflag.FlagSet) {
	f.set = set
	set.StringVar(&f.stated.Check, "check", "", "a `command` that must exit 0 before the work counts as done")
	set.StringArrayVar(&f.stated.Protect, "protect", nil, "the check sees the paths that match this `glob` as they were at the start (repeatable)")
	set.StringVar(&f.RubricFile, "rubric", "", "a `file` of criteria, which a grader must find met")
	set.StringVar(&f.stated.Grader, "grader", "", "the `model` that grades (default: the agent's)")
	set.IntVar(&f.stated.MaxRounds, "max-rounds", 0, "let each model answer `N` times (default 3)")
	set.StringSliceVar(&f.stated.Escalate, "escalate", nil, "the `model` that takes over when the rounds run out (repeatable)")
}

// Read returns the outcome. An empty flag, as an unset variable gives, is refused: the work would go unchecked.
func (f OutcomeFlags) Read() (_ api.Outcome, err error) {
	for _, name := range OutcomeFlagNames {
		if flag := f.set.Lookup(name); flag.Changed && (flag.Value.String() == "" || flag.Value.String() == "[]" || name == "max-rounds" && f.stated.MaxRounds == 0) {
			return f.stated, Usagef("--%s cannot be %q: give it a value, or leave it out", name, strings.Trim(flag.Value.String(), "[]"))
		}
	}
	if f.stated.Rubric, err = LoadRubric(f.RubricFile); err != nil {
		return f.stated, err
	}
	return f.stated, BlameFlag(outcome.Validate(f.stated), WithOutcomeFlags(nil))
}

// LoadRubric reads the file of --rubric, if there is one.
func LoadRubric(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	rubric, err := definition.ReadText(path)
	if err != nil {
		return "", fmt.Errorf("--rubric: %w", err)
	}
	return definition.AsRubric(rubric), nil
}

// WithOutcomeFlags adds the outcome's flags to a map for BlameFlag.
func WithOutcomeFlags(flagByParam map[string]string) map[string]string {
	all := map[string]string{}
	for _, name := range OutcomeFlagNames {
		all["outcome."+strings.ReplaceAll(name, "-", "_")] = "--" + name
	}
	maps.Copy(all, flagByParam)
	return all
}
