package sheet_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/format/sheet"
)

// records returns what a file holds, a record to a line, and then any error.
func records(t *testing.T, name, content string, headerLine int) string {
	t.Helper()
	return recordsWith(t, name, content, sheet.Options{HeaderLine: headerLine})
}

func recordsWith(t *testing.T, name, content string, options sheet.Options) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	list, err := sheet.Open(path, options)
	if err != nil {
		return err.Error()
	}
	defer list.Close()
	var out strings.Builder
	for {
		record, err := list.Next()
		if errors.Is(err, io.EOF) {
			return out.String()
		} else if err != nil {
			return out.String() + err.Error()
		}
		out.WriteString(string(record) + "\n")
	}
}

func table(t *testing.T, format api.ExportFormat, header []string, lines ...[]string) []byte {
	t.Helper()
	columns := make([]sheet.Column, len(header))
	for i, name := range header {
		columns[i].Name = name
	}
	return typedTable(t, format, columns, lines...)
}

func typedTable(t *testing.T, format api.ExportFormat, columns []sheet.Column, lines ...[]string) []byte {
	t.Helper()
	var out bytes.Buffer
	err := sheet.Formats[format].Write(&out, columns, func(yield func(api.BatchRow, error) bool) {
		for _, cells := range lines {
			yield(api.BatchRow{Cells: cells}, nil)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestAListReadsTheSameHoweverItWasSaved(t *testing.T) {
	const want = `{"name":"Café, Ltd","fee":"1,5","zip":"007"}` + "\n" + `{"name":"Bolt","fee":"2,5","zip":""}` + "\n"
	workbook := table(t, api.ExportXLSX, []string{"Suppliers"}, nil, []string{"name", "fee", "zip"}, []string{"Café, Ltd", "1,5", "007"}, []string{"Bolt", "2,5"})
	for name, content := range map[string]string{
		"clean.csv":     "name,fee,zip\n\"Café, Ltd\",\"1,5\",007\nBolt,\"2,5\",\n",
		"excel.CSV":     "\uFEFFSuppliers, 2026;;\r\n;;\r\nname;fee;zip\r\nCafé, Ltd;1,5;007\r\n;;\r\nBolt;2,5;\r\n;;\r\n",
		"titles.csv":    "Suppliers\nExported:;today\n\nname;fee;zip\nCafé, Ltd;1,5;007\n\nBolt;2,5\n",
		"declared.csv":  "sep=|\nname|fee|zip\nCafé, Ltd|1,5|007\nBolt|2,5|",
		"old-mac.tsv":   "name\tfee\tzip\rCaf\xe9, Ltd\t1,5\t007\rBolt\t2,5\t\r",
		"margins.csv":   ";;;;\n;name; fee ;zip;\n;Café, Ltd ; 1,5;007;\n;Bolt;2,5;;\n",
		"joined.csv":    "name;fee;zip\nCafé, Ltd;1,5;007\n\uFEFFname;fee;zip\nBolt;2,5;\n",
		"pasted.csv":    "```csv\nname;fee;zip\nCafé, Ltd\x00;1,5;007\nBolt;2,5;\n```\n",
		"workbook.xlsx": string(workbook),
		"spaced.jsonl":  "\uFEFF{\"name\": \"Café, Ltd\", \"fee\": \"1,5\", \"zip\": \"007\"}\r\n\r\n {\"name\":\"Bolt\",\"fee\":\"2,5\",\"zip\":\"\"}",
	} {
		if got := records(t, name, content, 0); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestAnOddListIsReadOrRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct {
		name, content string
		headerLine    int
		want          string
	}{
		{"a.csv", "name\nAcme, Inc\nBolt\nCog\n", 0, `{"name":"Acme, Inc"}`},
		{"a.csv", ",a,a\n0,x,y\n1,z,w\n", 0, `{"column_1":"0","a":"x","a_2":"y"}`},
		{"a.csv", "a,b\n\"two\nlines\",\"5\"\"\"\n", 0, `{"a":"two\nlines","b":"5\""}`},
		{"a.csv", "part,size\nScreen,24\" wide\nHose,1/2\"\n", 0, `{"part":"Screen","size":"24\" wide"}` + "\n" + `{"part":"Hose","size":"1/2\""}`},
		{"a.csv", "a,b\n\"Big\" Co,\"x\" \n", 0, `{"a":"\"Big\" Co","b":"x"}`},
		{"a.csv", "a,b\n\"1,2\n3,4\" wide\n", 0, "line 2 has a stray or unclosed quotation mark"},
		{"a.csv", "a,b\n1,\"" + strings.Repeat("x\n", 1<<20), 0, "line 2 is over 128 KiB"},
		{"a.csv", "a,b\n1,2\n" + strings.Repeat("x", 1<<20), 0, "line 3 is over 128 KiB"},
		{"a.csv", "name,fee\nAcme,n/a\nBolt,2\nCog,3\n", 0, `{"name":"Acme","fee":"n/a"}`},
		{"a.csv", "Stock,,\nmade,by,us\nfor,,you\nPart,Bin,Count\nNut,A,1\nBolt,B,2\n", 0, "line 2 or line 4"},
		{"a.csv", "made,by,us\nPart,Bin,Count\nNut,A,1\nBolt,B,2\n", 0, "line 1 or line 2"},
		{"a.csv", "Staff,,\nmade,by,us\n,,\nName,Town,Role\nAda,Bonn,Chair\n", 0, "line 2 or line 4"},
		{"a.csv", "Suppliers\n\nname\nAcme\n", 0, sheet.ErrNoHeader.Error()},
		{"a.csv", "Suppliers\n\nname\nAcme\n", 3, `{"name":"Acme"}`},
		{"a.csv", "a,b\n1,2\n3,4,5\n", 0, "line 3 has 3 cells"},
		{"a.csv", "a,b\n1,2,9\n3,4,5\n6,7,8\n", 0, sheet.ErrNoHeader.Error()},
		{"a.csv", "a,b\n1,2\n\"3,4\n5,6\n", 0, "line 3 has a stray or unclosed quotation mark"},
		{"a.csv", "a,b\n1," + strings.Repeat("x", sheet.MaxRecordBytes), 0, "line 2 is over 128 KiB"},
		{"a.csv", "\n,,\n", 0, "it has no rows"},
		{"a.csv", "PK\x03\x04\x14\x00\x00\x00", 0, "it is not text"},
		{"a.xlsx", "a,b\n", 0, "cannot be read as a workbook"},
		{"a.jsonl", "{}\n\n{\"a\":\n", 0, "line 3 is not JSON"},
		{"a.jsonl", "[1]\n", 0, "line 1 is not an object"},
		{"a.jsonl", "{}\n" + strings.Repeat("x", 1<<20), 0, "line 2 is over 128 KiB"},
	} {
		if got := records(t, c.name, c.content, c.headerLine); !strings.Contains(got, c.want) {
			t.Errorf("%.40q: want %q in:\n%.300s", c.content, c.want, got)
		}
	}
}

func TestAHeaderInDoubtIsAskedForAndThenRead(t *testing.T) {
	const acme = `{"name":"Acme","fee":"1"}` + "\n"
	column := func(cells ...string) string { return `{"name":"` + strings.Join(cells, "\"}\n{\"name\":\"") + "\"}\n" }
	for _, c := range []struct {
		content    string
		headerLine int
		want       string
	}{
		{"name\nSmith, John\nDoe, Jane\nRoe, Jim", 1, column("Smith, John", "Doe, Jane", "Roe, Jim")},
		{"name\n\nSmith, John\nDoe, Jane\n", 1, column("Smith, John", "Doe, Jane")},
		{"name\nCher\nSmith,John\nDoe,Jane\nRoe,Jim", 1, column("Cher", "Smith,John", "Doe,Jane", "Roe,Jim")},
		{"name\na;b\nc;d\n", 1, column("a;b", "c;d")},
		{"name\n1,5\n2,5\n", 1, column("1,5", "2,5")},
		{"Staff\nname\nSmith, John\nDoe, Jane\n", 2, column("Smith, John", "Doe, Jane")},
		{"# Exported today\n# By me\nname\nCher\n", 3, column("Cher")},
		{"Source: payroll\nname\nCher\n", 2, column("Cher")},
		{";Suppliers\nname;fee\nAcme;1", 2, acme},
		{";fee\nAcme;none\nBolt;2", 1, `{"column_1":"Acme","fee":"none"}` + "\n" + `{"column_1":"Bolt","fee":"2"}` + "\n"},
		{";Suppliers\nname;city\nAcme;Bonn", 2, `{"name":"Acme","city":"Bonn"}` + "\n"},
		{"Exported:;today\n\nname;city\nAcme;Bonn", 3, `{"name":"Acme","city":"Bonn"}` + "\n"},
		{"Exported;today\nBy;me\n\nname;fee\nAcme;1", 4, acme},
		{"Our suppliers;Europe\nname;city\nAcme;Bonn", 2, `{"name":"Acme","city":"Bonn"}` + "\n"},
		{"Lieferanten;Süd;Entwurf\nFirma;Ort;Ware\nAcme;Bonn;Salz", 2, `{"Firma":"Acme","Ort":"Bonn","Ware":"Salz"}` + "\n"},
		{"Suppliers;2026\nname;fee\nAcme;1", 2, acme},
	} {
		if got := records(t, "a.csv", c.content, 0); got != sheet.ErrNoHeader.Error() {
			t.Errorf("%q was guessed at:\n%s", c.content, got)
		}
		if got := records(t, "a.csv", c.content, c.headerLine); got != c.want {
			t.Errorf("%q from line %d:\n%s", c.content, c.headerLine, got)
		}
	}
}

func TestAClearHeaderIsFoundInANarrowTable(t *testing.T) {
	const fee, city = `{"name":"Acme","fee":"1"}` + "\n", `{"name":"Acme","city":"Bonn"}` + "\n"
	for content, want := range map[string]string{
		"Exported:;today\n\nname;fee\nAcme;1":       fee,
		"Exported:;today\nBy:;me\nname;fee\nAcme;1": fee,
		"Suppliers\nname,fee\nAcme,1":               fee,
		"name;fee\n\nAcme;1\nAcme;1":                fee + fee,
		"name;fee\nAcme;1\n\nname;fee\nAcme;1":      fee + fee,
		"name,city\n\nAcme,Bonn\nAcme,Bonn":         city + city,
		"Suppliers\n\nname,city\nAcme,Bonn":         city,
		"Suppliers,\nname,city\nAcme,Bonn":          city,
		"Suppliers 2026\nname,city\nAcme,Bonn":      city,
		"List of suppliers\nname;city\nAcme;Bonn":   city,
		"Suppliers\nname\tcity\nAcme\tBonn":         city,
		"Suppliers\nname,city\n\"Acme\",Bonn":       city,
		",name\n0,Acme":                             `{"column_1":"0","name":"Acme"}` + "\n",
	} {
		if got := records(t, "a.csv", content, 0); got != want {
			t.Errorf("%q:\n%s", content, got)
		}
	}
}

func TestNoCellIsAFormulaWhereLinesAreSplitAtSemicolons(t *testing.T) {
	for cell, want := range map[string]string{
		"ok;+1+1;": "ok;'+1+1;", "ok;-2+3;": "ok;'-2+3;", "ok;@SUM(A1);": "ok;'@SUM(A1);", "ok; =1": "ok; '=1",
		"ok;\u00a0\"＝1": "ok;\u00a0\"'＝1", "ok\t+1\n-1;=1": "ok\t'+1\n'-1;'=1", "ok; a-b": "ok; a-b",
	} {
		got, err := csv.NewReader(bytes.NewReader(table(t, api.ExportCSV, []string{"a"}, []string{cell}))).ReadAll()
		if err != nil || got[1][0] != want {
			t.Errorf("%q: %q, %v", cell, got, err)
		}
	}
}

var formulas = []string{"=1+1", "+A1", "-2+3", "@SUM(A1)", " \t=1", "a;=1", "-12.5", "007", "a=b"}

func TestNoCellOfACSVFileIsAFormula(t *testing.T) {
	content, marked := bytes.CutPrefix(table(t, api.ExportCSV, formulas, formulas), []byte("\uFEFF"))
	got, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	want := []string{"'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", " \t'=1", "a;'=1", "-12.5", "007", "a=b"}
	if diff := cmp.Diff([][]string{want, want}, got); diff != "" || err != nil || !marked {
		t.Errorf("marked %v, %v\n%s", marked, err, diff)
	}
}

func TestEveryCellOfAWorkbookIsItsText(t *testing.T) {
	book, err := excelize.OpenReader(bytes.NewReader(table(t, api.ExportXLSX, formulas, formulas)))
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	for i, want := range formulas {
		cell := string(rune('A'+i)) + "2"
		got, _ := book.GetCellValue("Sheet1", cell)
		kind, _ := book.GetCellType("Sheet1", cell)
		if formula, _ := book.GetCellFormula("Sheet1", cell); got != want || formula != "" || kind != excelize.CellTypeInlineString {
			t.Errorf("%q is %q, of type %v, with formula %q", want, got, kind, formula)
		}
	}
}
