package objpool

import "github.com/basin/basin/internal/base/checkmode"

func init() {
	checkmode.ObjectBorrowers = func(pool any) []string {
		if p, ok := pool.(interface{ borrowers() []string }); ok && checkmode.Enabled {
			return p.borrowers()
		}
		return nil
	}
}

func (p *Pool[T]) borrowers() []string {
	p.init()
	return p.ledger.Borrowers()
}

// lend returns x, or under basin test perhaps a new value, which is now in use.
func (p *Pool[T]) lend(x T) T {
	if checkmode.Enabled {
		return p.checkOut(x)
	}
	return x
}

func (p *Pool[T]) checkOut(x T) T {
	if !p.ledger.Reuse(x, p.New != nil) {
		x = p.New()
	}
	p.ledger.Get(x)
	return x
}
