package batch

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
)

func TestShortVarintsReadAsTheStandardLibraryReadsThem(t *testing.T) {
	for pair := range 1 << 16 {
		whole := []byte{byte(pair), byte(pair >> 8), 1}
		for n := range len(whole) + 1 {
			want, size := binary.Varint(whole[:n])
			c := cursor{data: whole[:n]}
			if got := c.varint(); c.bad != (size <= 0) || !c.bad && (int64(got) != want || c.at != size) {
				t.Fatalf("% x: got %d in %d bytes, refused: %v; want %d in %d", whole[:n], got, c.at, c.bad, want, size)
			}
		}
	}
}

func BenchmarkAdmit(b *testing.B) {
	for _, size := range []int{100, 1024} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			data := batchtest.Encode(batchtest.Values(100, slices.Repeat([]string{strings.Repeat("x", size)}, 128<<10/size)...))
			inspector := NewInspector(1 << 20)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := inspector.Admit(data, rules); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
