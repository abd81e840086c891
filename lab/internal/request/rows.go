package request

import (
	"encoding/binary"
	"fmt"
)

// Rows holds rows of strings without a pointer for each, so that a million of
// them do not keep the collector busy while a trial is measured.
type Rows struct {
	Data []byte // each string follows its length
	Ends []byte // of the rows, in endSize bytes each: JSON is slow with lists of numbers
}

const endSize = 4

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.Ends) / endSize }

// start returns where row i begins in Data, and so where the one before it ends.
func (r *Rows) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return binary.LittleEndian.Uint32(r.Ends[(i-1)*endSize:])
}

func (r *Rows) endRow() { r.Ends = binary.LittleEndian.AppendUint32(r.Ends, uint32(len(r.Data))) }

func (r *Rows) add(row ...string) {
	for _, s := range row {
		r.Data = append(binary.AppendUvarint(r.Data, uint64(len(s))), s...)
	}
	r.endRow()
}

// checkHeld returns an error if rows, with those that they refer to, are too much to hold.
func checkHeld(rows, shared *Rows) error {
	if len(rows.Data)+len(shared.Data) > maxHeld || rows.Len() > maxRows {
		return fmt.Errorf("it is over the limit of %d requests, or %d MiB of them: use a part of it", maxRows, maxHeld>>20)
	}
	return nil
}

func (r *Rows) packed(i int) []byte { return r.Data[r.start(i):r.start(i+1)] }

// at returns row n. After the last row it starts again.
func (r *Rows) at(n int64) (row []string) {
	for data := r.packed(int(n % int64(r.Len()))); len(data) > 0; {
		size, skip := binary.Uvarint(data)
		data = data[skip:]
		row, data = append(row, string(data[:size])), data[size:]
	}
	return row
}

// pick returns the given rows, in the given order.
func (r *Rows) pick(order []int) Rows {
	picked := Rows{make([]byte, 0, len(r.Data)), make([]byte, 0, len(r.Ends))}
	for _, i := range order {
		picked.Data = append(picked.Data, r.packed(i)...)
		picked.endRow()
	}
	return picked
}
