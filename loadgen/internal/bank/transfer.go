// Package bank owns the money of the pipeline pattern: transfers, the accounts
// that stages apply them to, and the balance sheet that judges the outcome. It
// does no I/O.
package bank

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// TransferBytes is the size of an encoded transfer.
	TransferBytes = 24
	// openingBalance is ten of the largest transfers, so that accounts do run dry.
	openingBalance = 1000
	maxAmount      = 100
)

// Transfer moves money between two accounts.
type Transfer struct {
	// ID is that of the message that first asked for it, at every stage.
	ID               history.MessageID
	From, To, Amount uint32
	// Declined is set by the first stage, for want of funds.
	Declined bool
}

// NewTransfer draws a transfer between two of the accounts.
func NewTransfer(id history.MessageID, accounts int, random *rand.Rand) Transfer {
	n := uint32(accounts)
	from := random.Uint32N(n)
	return Transfer{ID: id, From: from, To: (from + 1 + random.Uint32N(n-1)) % n, Amount: 1 + random.Uint32N(maxAmount)}
}

// Put writes TransferBytes bytes.
func (t Transfer) Put(b []byte) {
	var flags uint32
	if t.Declined {
		flags = 1
	}
	binary.LittleEndian.PutUint64(b, uint64(t.ID))
	for i, field := range [...]uint32{t.From, t.To, t.Amount, flags} {
		binary.LittleEndian.PutUint32(b[8+4*i:], field)
	}
}

// Parse undoes Put.
func Parse(b []byte) Transfer {
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(b[8+4*i:]) }
	return Transfer{ID: history.MessageID(binary.LittleEndian.Uint64(b)), From: field(0), To: field(1), Amount: field(2), Declined: field(3) != 0}
}
