package closing

import (
	"net"
	"sync"
)

type tile struct{ data [512]byte }

var tiles sync.Pool

type keptList struct{ rows []*tile }

func (l *keptList) Close() error {
	for _, t := range l.rows {
		tiles.Put(t) // want `Close puts l.rows\[i\] back here but keeps it, so .*: empty the list`
	}
	return nil
}

type keptMap struct{ byName map[string]*tile }

func (m *keptMap) Close() {
	for _, t := range m.byName {
		tiles.Put(t) // want `Close puts m.byName\[i\] back`
	}
}

type emptiedMap struct{ byName map[string]*tile }

func (m *emptiedMap) Close() {
	for name, t := range m.byName {
		tiles.Put(t)
		delete(m.byName, name)
	}
}

type cutList struct{ rows []*tile }

func (l *cutList) Close() {
	for _, t := range l.rows {
		tiles.Put(t)
	}
	l.rows = l.rows[:0]
}

type clearedList struct{ rows [4]*tile }

func (l *clearedList) Close() {
	for i := range l.rows {
		tiles.Put(l.rows[i])
		l.rows[i] = nil
	}
}

type wrapped struct{ net.Conn }

var wrappers sync.Pool

func (w *wrapped) Close() error {
	defer wrappers.Put(w) // want `Close puts its own connection back here, but a net.Conn may be closed twice`
	return w.Conn.Close()
}

func (t *tile) Close() { tiles.Put(t) }
