package basin

import (
	"context"
	"slices"

	"github.com/basin/basin/workpool"
)

type sink struct{ seen [][]int }

func (s *sink) write(_ context.Context, batch []int) error {
	s.seen = append(s.seen, batch)
	return nil
}

func keptBatches(p *workpool.Pool, s *sink, out chan<- []int) (last []int) {
	workpool.NewBatcher(p, workpool.BatchConfig[int]{
		Flush: func(_ context.Context, batch []int) error {
			last = batch[1:] // want `Flush keeps its slice, but the batcher reuses that for a later batch: copy it`
			out <- batch     // want `Flush keeps its slice`
			return nil
		},
	})
	workpool.NewBatcher(p, workpool.BatchConfig[int]{Flush: s.write}) // want `Flush keeps its slice`
	return last
}

func copiedBatches(p *workpool.Pool, s *sink, out chan<- []int) (all []int) {
	workpool.NewBatcher(p, workpool.BatchConfig[int]{
		Flush: func(ctx context.Context, batch []int) error {
			all = append(all, batch...)
			out <- slices.Clone(batch)
			local := sink{seen: [][]int{batch}}
			return local.write(ctx, batch)
		},
	})
	return all
}
