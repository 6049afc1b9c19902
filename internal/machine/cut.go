package machine

import "strings"

// CutMarginBytes is how much of each end of the omitted output a Cut holds:
// enough for the rest of any secret that the vault takes.
const CutMarginBytes = 64 << 10

// Cut says where a Result's output was cut, and what lay just beyond.
type Cut struct {
	// Output[From:To] is the note that stands for what is omitted.
	From, To int
	// After follows the start of the output, and Before leads up to its end.
	After, Before string
}

// Redacted returns the output as redact leaves it, less any part of a secret
// that the cut has split. Such a part is where the text that was kept reads
// differently once redact sees how it goes on.
func (r Result) Redacted(redact func(string) string) string {
	c := r.Cut
	if c.From <= 0 || c.From > c.To || c.To > len(r.Output) {
		return redact(r.Output)
	}
	start, end := r.Output[:c.From], r.Output[c.To:]
	start = commonPrefix(redact(start), redact(start+c.After))
	end = commonSuffix(redact(end), redact(c.Before+end))
	return strings.ToValidUTF8(start+r.Output[c.From:c.To]+end, "")
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func commonSuffix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return a[len(a)-n:]
}
