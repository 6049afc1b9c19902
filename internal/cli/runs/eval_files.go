package runs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/format/yamlfile"
)

// expectedSuffix ends the name of the file that has a document's expected fields.
const expectedSuffix = ".expected.json"

// holdsExpected also holds for a name that is slightly wrong, so that no agent gets such a file.
func holdsExpected(path string) bool {
	target, _ := filepath.EvalSymlinks(path) // a file that is not there has only its name
	return slices.ContainsFunc([]string{path, target}, func(name string) bool {
		name = strings.ToLower(name)
		return strings.HasSuffix(name, "expected.json") && !strings.HasSuffix(name, "unexpected.json")
	})
}

// pair makes a case of each document, with the expected fields beside it, whether or not CASES names those.
func (s *caseSet) pair(items itemSource, flags eachFlags) error {
	options, err := flags.listOptions()
	if err != nil {
		return err
	}
	used := map[string]bool{} // in lower case, since a file system may ignore it
	for _, document := range items.documents {
		if s.files = append(s.files, document.Path); holdsExpected(document.Path) {
			continue
		}
		expected := expectation{}
		for _, beside := range expectedBeside(document.Path) {
			file := attach.Document{Name: beside, Read: func() ([]byte, error) { return os.ReadFile(beside) }}
			if expected, err = readExpected(attach.Recode([]attach.Document{file}, options.Encoding)[0]); err != nil {
				return items.blame(err)
			}
			s.files, used[strings.ToLower(beside)] = append(s.files, beside), true
		}
		s.documents, s.expected = append(s.documents, document), append(s.expected, expected)
	}
	for _, document := range items.documents {
		if holdsExpected(document.Path) && !used[strings.ToLower(document.Path)] {
			return items.blame(fmt.Errorf("%s belongs to no document: put it beside one, as lease%s is beside lease.pdf", document.Name, expectedSuffix))
		}
	}
	if limit := items.limit; limit > 0 && limit < len(s.documents) {
		s.documents, s.expected = s.documents[:limit], s.expected[:limit]
	}
	s.items = make([]api.BatchItem, len(s.documents))
	return nil
}

// expectedBeside returns those of lease.expected.json and lease.pdf.expected.json that are there. The last one counts.
func expectedBeside(path string) []string {
	return slices.DeleteFunc([]string{strings.TrimSuffix(path, filepath.Ext(path)) + expectedSuffix, path + expectedSuffix}, func(beside string) bool {
		_, err := os.Lstat(beside)
		return errors.Is(err, fs.ErrNotExist)
	})
}

func readExpected(file attach.Document) (expectation, error) {
	data, err := file.Read()
	if err != nil {
		return nil, err
	}
	content, err := yamlfile.Text(file.Name, data)
	if err != nil {
		return nil, err
	}
	expected := expectation{}
	if !expected.addObject(content) || len(expected) == 0 {
		return nil, fmt.Errorf(`%s is not a JSON object with a field: write the expected fields as in {"total": 12}`, file.Name)
	}
	return expected, nil
}

// pathsAt returns the files that are still at an earlier eval's source, which may end in #SHEET.
func pathsAt(source string) []string {
	paths := []string{source}
	if at := strings.LastIndex(source, "#"); at > 0 {
		paths = append(paths, source[:at])
	}
	documents, _ := attach.Each("CASES", source, "", func(string, ...any) {}) // what is gone cannot be replaced
	for _, document := range documents {
		paths = append(paths, document.Path)
	}
	return paths
}

type flagFile struct{ flag, path string }

// written returns the files that an eval writes.
func (f evalFlags) written() []flagFile {
	return slices.DeleteFunc([]flagFile{{"--out", f.run.each.out}, {"--record", f.run.recorder.record}}, func(file flagFile) bool { return file.path == "" })
}

// checkFiles refuses to give the agents a file that has answers, and to write over one that the eval reads.
func checkFiles(flags evalFlags, cases []string, shared []attach.Document) error {
	out, recorder := flags.run.each.out, flags.run.recorder
	answers := statAll(append([]string{out, recorder.record, recorder.replay}, cases...))
	read := statAll(slices.Concat(cases, flags.teams, []string{flags.run.schema, recorder.replay}))
	for _, document := range shared {
		if holdsExpected(document.Path) || answers.has(document.Path) {
			return command.Usagef("--file would show the agents %s, which has cases or answers: move it, or give --file only what every case needs", document.Name)
		}
	}
	for _, file := range flags.written() {
		if holdsExpected(file.path) || read.has(file.path) {
			return command.Usagef("%s would replace %s, which the eval reads: name a file that is apart from the cases", file.flag, file.path)
		}
	}
	if out != "" && slices.ContainsFunc(absolute(flags.run.files), func(pattern string) bool { return attach.Covers(pattern, absolutePath(out)) }) {
		return command.Usagef("--out would put %s, which may have answers, where --file shows it to the next eval's agents: name a file elsewhere", out)
	}
	if out != "" && absolutePath(out) == absolutePath(recorder.record) {
		return command.Usagef("--out and --record both name %s: give each a file of its own", out)
	}
	return nil
}

// fileSet knows its files under any name.
type fileSet []fs.FileInfo

func statAll(paths []string) (set fileSet) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			set = append(set, info)
		}
	}
	return set
}

func (s fileSet) has(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(s, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
}
