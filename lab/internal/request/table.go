package request

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	separators = ",;\t|"
	// noSeparator reads a table of one column, whose commas belong to its values.
	noSeparator = '\x1f'
	// headerLines is how far down the header may be.
	headerLines = 100
	// readAhead is how far a csv.Reader may have read past its row.
	readAhead = 4096
)

// ReadTable reads the rows that fill in the template, and returns what the user
// should know about them.
func (t *Template) ReadTable(name string) (notes []string, err error) {
	err = readFile(name, maxTable, func(r io.Reader, _ int64) error {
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
	find := findHeader
	if !slices.ContainsFunc(t.Columns, func(name string) bool { return position(name) < 0 }) {
		find = withoutHeader
	}
	h, err := find(data, t.Columns)
	if err != nil {
		return nil, err
	}

	data = data[h.end:]
	if err := h.checkFirstRow(data); err != nil {
		return nil, err
	}
	in := &limited{r: strings.NewReader(data)}
	r := newReader(in, h.separator)
	gaps := 0
	for {
		start := r.InputOffset()
		in.limit = start + maxLine + readAhead
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if _, long := errors.AsType[overLimit](err); long || len(cells) > maxCells {
			return nil, fmt.Errorf("line %d: %w", h.lineAt(data, start), errWide)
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
			return nil, fmt.Errorf("line %d: %w", h.lineAt(data, start), err)
		}
		if row == nil {
			continue
		}
		t.Rows.add(row...)
		if err := checkHeld(&t.Rows, &Rows{}); err != nil {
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

var errWide = fmt.Errorf("the row is over the limit of %d cells or %d MiB, or has a quote that is not closed", maxCells, maxLine>>20)

func newReader(in io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

// splitLine returns the cells of one line, whatever its quotes.
func splitLine(line string, separator rune) []string {
	r := newReader(strings.NewReader(line), separator)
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
