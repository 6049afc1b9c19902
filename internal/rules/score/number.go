package score

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
)

// Mark is what stands before a number's decimals.
type Mark string

// The marks.
const (
	Point Mark = "."
	Comma Mark = ","
)

const currency = `(?:[A-Z]{0,2}\$|\p{Sc}|USD|EUR|GBP|CHF)`

var (
	currencyAtAnEnd = regexp.MustCompile(`^([-+]?)` + currency + ` ?| ?` + currency + `$`)
	bare            = regexp.MustCompile(`^\s*[-+]?[\d.eE]+\s*$`)
	currencySign    = regexp.MustCompile(currency)
	inBrackets      = regexp.MustCompile(`^\((.*\D.*)\)$`) // a negative amount, which "(1)" is not
	typography      = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'", "−", "-")
	numerals        = map[Mark]*regexp.Regexp{Point: numeral(`\.`, `,`), Comma: numeral(`,`, `\.`)}
)

// numeral matches a sign, a whole part, decimals and an exponent. Digits after a leading zero are a code, and no number.
func numeral(mark, separator string) *regexp.Regexp {
	grouped := `[1-9]\d{0,2}(?:[ '` + separator + `]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}` // the second is as in India
	return regexp.MustCompile(`^(?:\+|(-))?(0|[1-9]\d*|` + grouped + `)(?:` + mark + `(\d+))?([eE][-+]?\d{1,3})?$`)
}

// Read returns the number that a text spells with that mark, or "". It may have a currency, and separators between thousands.
func Read(text string, mark Mark) json.Number {
	text = inBrackets.ReplaceAllString(strings.TrimSpace(typography.Replace(text)), "-$1")
	parts := numerals[mark].FindStringSubmatch(currencyAtAnEnd.ReplaceAllString(text, "$1"))
	if parts == nil {
		return ""
	}
	whole := strings.NewReplacer(" ", "", "'", "", ",", "", ".", "").Replace(parts[2])
	return json.Number(parts[1] + strings.TrimSuffix(whole+"."+parts[3], ".") + parts[4])
}

// ReadSure is Read for a text that has one meaning whatever the mark, which "1,250" has not.
func ReadSure(text string) json.Number {
	switch point, comma := Read(text, Point), Read(text, Comma); {
	case point == "":
		return comma
	case comma == "" || comma == point:
		return point
	}
	return ""
}

// MarkOf returns the one mark that some texts show, or else "" and whether they show both.
func MarkOf(texts []string) (mark Mark, both bool) {
	var point, comma bool
	for _, text := range texts {
		byPoint, byComma := Read(text, Point) != "", Read(text, Comma) != ""
		point, comma = point || byPoint && !byComma, comma || byComma && !byPoint
	}
	switch {
	case point == comma:
		return "", point
	case point:
		return Point, false
	}
	return Comma, false
}

// sameAmount reports whether two texts spell one number, with a currency or separators in either.
// Bare digits are left to be compared as texts, since the versions 1.10 and 1.1 differ.
func sameAmount(want, got string) bool {
	a, b := currencySign.FindString(want), currencySign.FindString(got)
	return (a == b || a == "" || b == "") && (!bare.MatchString(want) || !bare.MatchString(got)) && sameValue(ReadSure(want), answered(got))
}

// numberIn reads a text as the number that it stands for, unless that would drop the zero of a version such as 1.10.
func numberIn(text string) json.Number {
	if bare.MatchString(text) && strings.Contains(text, ".") && strings.HasSuffix(strings.TrimSpace(text), "0") {
		return ""
	}
	return answered(text)
}

// answered reads a text that has no table around it to show its mark.
func answered(text string) json.Number { return cmp.Or(Read(text, Point), Read(text, Comma)) }

func sameValue(a, b json.Number) bool {
	x, isX := new(big.Rat).SetString(a.String())
	y, isY := new(big.Rat).SetString(b.String())
	return isX && isY && x.Cmp(y) == 0
}
