package comm

import "slices"

// A queue is a list that is cheap to take from at the front, and allocates
// nothing once it has grown to its working size.
type queue[T any] struct {
	all   []T
	first int
}

func (q *queue[T]) len() int { return len(q.all) - q.first }

// items returns the contents, oldest first, until the queue next changes.
func (q *queue[T]) items() []T { return q.all[q.first:] }

func (q *queue[T]) push(v T) {
	if len(q.all) == cap(q.all) && q.first > len(q.all)/2 {
		q.all, q.first = slices.Delete(q.all, 0, q.first), 0
	}
	q.all = append(q.all, v)
}

// take removes and returns item i, in time proportional to i.
func (q *queue[T]) take(i int) T {
	items := q.items()
	v := items[i]
	if i > 0 {
		copy(items[1:], items[:i])
	}
	var zero T
	items[0] = zero
	if q.first++; q.first == len(q.all) {
		q.all, q.first = q.all[:0], 0
	}
	return v
}

// drop removes the items for which remove returns true. That function sees
// each item once, in order, and must not change the queue.
func (q *queue[T]) drop(remove func(T) bool) {
	q.all = q.all[:q.first+len(slices.DeleteFunc(q.items(), remove))]
}
