package request

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A header is a line of a table, read with one separator.
type header struct {
	absent    bool // the table has none, and cells is its first row
	line, end int  // its number, and the offset after it
	separator rune
	cells     []string
	columns   []int // the cell that each placeholder names, or -1
	found     int   // how many of the names it has
}

func newHeader(line string, separator rune, names []string) header {
	h := header{separator: separator, cells: splitLine(line, separator)}
	for i, cell := range h.cells {
		h.cells[i] = strings.TrimSpace(cell)
	}
	if len(h.cells) == 1 {
		h.separator = noSeparator
	}
	for _, name := range names {
		i := position(name)
		if i < 0 {
			if i = h.index(name, 0); i >= 0 {
				h.found++
			}
		}
		h.columns = append(h.columns, i)
	}
	return h
}

// position returns the index of the column that a placeholder like {{1}} stands
// for, or -1 if it is a name. A year is a name.
func position(name string) int {
	if n, err := strconv.Atoi(name); err == nil && n < 1000 && name[0] >= '1' {
		return n - 1
	}
	return -1
}

// lineAt returns the number of the first line with text at or after an offset
// in rows, which is all that follows the header.
func (h header) lineAt(rows string, offset int64) int {
	start := len(rows) - len(strings.TrimLeft(rows[offset:], "\n"))
	return h.line + 1 + strings.Count(rows[:start], "\n")
}

// index returns the first cell from some cell on that has the name, or -1.
func (h header) index(name string, from int) int {
	for i := from; i < len(h.cells); i++ {
		if strings.EqualFold(h.cells[i], name) {
			return i
		}
	}
	return -1
}

// findHeader returns the first line that has all the names, under any
// separator. A line of one cell gives way to a wider one, since it may be a title.
func findHeader(data string, names []string) (best header, _ error) {
	number, end := 0, 0
	for line := range strings.Lines(data) {
		if number, end = number+1, end+len(line); number > headerLines {
			break
		}
		if end > maxLine {
			if best.found == 0 {
				return best, fmt.Errorf("line %d: %w", number, errWide)
			}
			break
		}
		for _, separator := range separators {
			h := newHeader(line, separator, names)
			h.line, h.end = number, end
			wider := filled(best.cells) <= 1 && filled(h.cells) > filled(best.cells)
			if h.found > best.found || h.found == best.found && wider {
				best = h
			}
		}
	}
	if best.line == 0 {
		return best, errors.New("the table is empty")
	}
	for i, name := range names {
		switch cells := strings.Join(best.cells, ", "); {
		case best.columns[i] < 0 && !utf8.ValidString(cells):
			return best, fmt.Errorf("line %d: %w", best.line, errEncoding)
		case best.columns[i] < 0:
			return best, fmt.Errorf("no column is named %q: line %d has %.200q; if there is no header, {{1}} is the first column", name, best.line, cells)
		case position(name) < 0 && best.index(name, best.columns[i]+1) >= 0:
			return best, fmt.Errorf("line %d: two columns are named %q", best.line, name)
		}
	}
	return best, nil
}

// withoutHeader describes a table whose columns are known by position. Its
// separator is the one that splits most of its first rows, unless it begins with
// a line like "sep=;", as spreadsheets allow.
func withoutHeader(data string, names []string) (header, error) {
	choices, skipped := separators, ""
	if line, _, _ := strings.Cut(data, "\n"); len(line) == len("sep=;") && strings.HasPrefix(line, "sep=") && strings.Contains(separators, line[4:]) {
		choices, skipped = line[4:], data[:min(len(data), len(line)+1)]
	}
	start := data[len(skipped):min(len(data), maxLine)]
	rows := strings.TrimLeft(start, " \n")
	if strings.Trim(rows, separators+" \n") == "" {
		return header{}, errors.New("the table is empty")
	}
	h := newHeader("", noSeparator, names)
	h.cells = []string{""}
	for _, separator := range choices {
		first, _ := firstRows(rows, separator)
		splits := first != nil && 2*count(first, func(cells []string) bool { return len(cells) > 1 }) >= len(first)
		if splits && h.separator != noSeparator {
			return h, fmt.Errorf(`both %q and %q could part its cells: say which in a first line like "sep=%c"`, h.separator, separator, separator)
		} else if splits {
			h.separator, h.cells = separator, first[0]
		}
	}
	h.absent, h.line, h.end = true, strings.Count(skipped, "\n"), len(skipped)
	return h, nil
}

// firstRows returns the first rows that have a value, and the line of the very first.
func firstRows(data string, separator rune) (rows [][]string, line int) {
	r := newReader(strings.NewReader(data[:min(len(data), maxLine)]), separator)
	r.LazyQuotes = true
	for range headerLines {
		cells, err := r.Read()
		if err != nil {
			break
		} else if filled(cells) == 0 {
			continue
		}
		if rows = append(rows, cells); line == 0 {
			line, _ = r.FieldPos(0)
		}
	}
	return rows, line
}

func count(rows [][]string, f func(cells []string) bool) (n int) {
	for _, cells := range rows {
		if f(cells) {
			n++
		}
	}
	return n
}

// isNumber reports whether a cell is an amount, a date or a time.
var isNumber = regexp.MustCompile(`^\s*[-+]?\d[\d.,:/ -]*$`).MatchString

// checkFirstRow returns an error if the first of the rows seems to describe the
// others: it has only words where they have numbers, or stands alone as a title
// does. It could also be odd data, so it is neither sent nor dropped on a guess.
func (h header) checkFirstRow(data string) error {
	rows, line := firstRows(data, h.separator)
	if rows == nil || slices.ContainsFunc(rows[0], isNumber) {
		return nil
	}
	most := func(f func(cells []string) bool) bool { return 2*count(rows, f) > len(rows) }
	describes := h.absent && filled(rows[0]) == 1 && most(func(cells []string) bool { return filled(cells) > 1 })
	for i, cell := range rows[0] {
		describes = describes || cell != "" && most(func(cells []string) bool { return i < len(cells) && isNumber(cells[i]) })
	}
	if describes {
		return fmt.Errorf("line %d: %.200q looks like a title, a header or units: delete it, or move it down if it is data",
			h.line+line, strings.Join(rows[0], ", "))
	}
	return nil
}

var errEncoding = errors.New(`the text is not UTF-8: save the table as "CSV UTF-8"`)

// values returns the value in a row for each of the names. It returns nil for
// an empty row, and for the header again, as where two tables were joined.
func (h header) values(cells, names []string) (row []string, _ error) {
	if filled(cells) == 0 || !h.absent && len(cells) > 1 && slices.EqualFunc(cells, h.cells, strings.EqualFold) {
		return nil, nil
	}
	if len(cells) > len(h.cells) && filled(cells[len(h.cells):]) > 0 || h.absent && len(cells) == 1 && len(h.cells) > 1 {
		first := map[bool]string{false: "header", true: "first row"}[h.absent]
		return nil, fmt.Errorf("it has %d cells and the %s has %d: put quotes around a cell that has %q", len(cells), first, len(h.cells), h.separator)
	}
	for i, column := range h.columns {
		if column >= len(cells) {
			return nil, fmt.Errorf("it ends before the column %q", names[i])
		}
		if !utf8.ValidString(cells[column]) {
			return nil, errEncoding
		}
		row = append(row, cells[column])
	}
	return row, nil
}
