package checkmode

// These let pooltest reach a pool's [Ledger.Borrowers] without that becoming
// public API. objpool and bufpool set them during initialization. They return
// nil outside checked mode.
var (
	ObjectBorrowers func(pool any) []string
	BufferBorrowers func(pool any) []string
)
