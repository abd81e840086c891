package request

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	separators = ",;\t|"
	// noSeparator reads a table of one column, whose commas belong to its values.
	noSeparator = '\x1f'
	// headerLines is how far down the header may be.
	headerLines = 100
)

// ReadTable reads the rows that fill in the template, and returns what the user
// should know about them.
func (t *Template) ReadTable(name string) (notes []string, err error) {
	err = readFile(name, maxTable, func(r io.Reader) error {
		data, err := io.ReadAll(text(r))
		if err == nil {
			notes, err = t.parseTable(string(data))
		}
		return err
	})
	return notes, err
}

func (t *Template) parseTable(data string) (notes []string, err error) {
	if strings.Contains(data, "\x00") {
		return nil, errors.New(`it is not text: save the table as "CSV UTF-8"`)
	}
	data = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data)
	h, err := findHeader(data, t.Columns)
	if err != nil {
		return nil, err
	}

	data = data[h.end:]
	r := newReader(data, h.separator)
	gaps := 0
	for {
		start := r.InputOffset()
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		raw := data[start:r.InputOffset()]
		if errors.Is(err, csv.ErrBareQuote) && !strings.Contains(strings.Trim(raw, "\n"), "\n") {
			cells, err = splitLine(raw, h.separator), nil // as in: 5" disk
		}
		if cells = trim(cells, raw); isTotal(cells) && strings.Trim(data[r.InputOffset():], separators+" \n") == "" {
			notes = append(notes, "The table's last row is a total, and was left out.")
			break
		}
		var row []string
		if err != nil {
			err = errors.New("a quoted cell is not closed, or has a quote that is not doubled")
		} else if row, err = h.values(cells, t.Columns); row != nil {
			err = t.check(row)
		}
		if err != nil {
			blank := len(raw) - len(strings.TrimLeft(raw, "\n"))
			return nil, fmt.Errorf("line %d: %w", h.line+1+strings.Count(data[:start], "\n")+blank, err)
		}
		if row == nil {
			continue
		}
		if err := t.Rows.add(row...); err != nil {
			return nil, err
		}
		if slices.Contains(row, "") {
			gaps++
		}
	}
	if t.Rows.Len() == 0 {
		return nil, fmt.Errorf("it has no rows below its header, on line %d", h.line)
	}
	if gaps > 0 {
		notes = append(notes, fmt.Sprintf("A placeholder's cell is empty in %d of the table's %d rows, and is sent empty.", gaps, t.Rows.Len()))
	}
	return notes, nil
}

func newReader(data string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(data))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

// splitLine returns the cells of one line, whatever its quotes.
func splitLine(line string, separator rune) []string {
	r := newReader(line, separator)
	r.LazyQuotes = true
	cells, _ := r.Read() // fails only for an empty line
	return cells
}

// trim drops the spaces around each cell, unless raw has them in quotes.
func trim(cells []string, raw string) []string {
	for i, cell := range cells {
		if trimmed := strings.TrimSpace(cell); trimmed != cell && !strings.Contains(raw, `"`+strings.ReplaceAll(cell, `"`, `""`)+`"`) {
			cells[i] = trimmed
		}
	}
	return cells
}

// isTotal reports whether a row looks like the one that a spreadsheet adds up in.
func isTotal(cells []string) bool {
	return len(cells) > 1 && slices.Contains([]string{"total", "totals", "grand total"}, strings.ToLower(strings.TrimSuffix(cmp.Or(cells...), ":")))
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// A header is a line of a table, read with one separator.
type header struct {
	line, end int // its number, and the offset after it
	separator rune
	cells     []string
	columns   []int // the cell that each placeholder names, or -1
	found     int   // how many of those are not -1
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
		i := h.index(name, 0)
		if h.columns = append(h.columns, i); i >= 0 {
			h.found++
		}
	}
	return h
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
			return best, fmt.Errorf("no column is named %q: line %d has %.200q", name, best.line, cells)
		case best.index(name, best.columns[i]+1) >= 0:
			return best, fmt.Errorf("line %d: two columns are named %q", best.line, name)
		}
	}
	return best, nil
}

var errEncoding = errors.New(`the text is not UTF-8: save the table as "CSV UTF-8"`)

// values returns the value in a row for each of the names. It returns nil for
// an empty row, and for the header again, as where two tables were joined.
func (h header) values(cells, names []string) (row []string, _ error) {
	if filled(cells) == 0 || len(cells) > 1 && slices.EqualFunc(cells, h.cells, strings.EqualFold) {
		return nil, nil
	}
	if len(cells) > len(h.cells) && filled(cells[len(h.cells):]) > 0 {
		return nil, fmt.Errorf("it has %d cells and the header has %d: put quotes around a cell that has %q", len(cells), len(h.cells), h.separator)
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
