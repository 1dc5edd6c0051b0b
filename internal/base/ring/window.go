package ring

// Window maps sequence numbers at or above a moving base to values, which are zero until set.
// It takes memory for the span from the base to the highest number set. The zero value has the base 0.
type Window[K ~int64, V any] struct {
	slots     []V // a power of two of them
	base, top K
}

// Base returns the lowest number that can be set.
func (w *Window[K, V]) Base() K { return w.base }

// Top returns one more than the highest number set, or the base if that is greater.
func (w *Window[K, V]) Top() K { return w.top }

// Get returns the value at a number, which is zero below the base.
func (w *Window[K, V]) Get(at K) V {
	if at < w.base || at >= w.top {
		var zero V
		return zero
	}
	return w.slots[int(at)&(len(w.slots)-1)]
}

// Set stores a value, unless the number is below the base.
func (w *Window[K, V]) Set(at K, value V) {
	if at < w.base {
		return
	}
	if int(at-w.base) >= len(w.slots) {
		w.grow(int(at-w.base) + 1)
	}
	w.slots[int(at)&(len(w.slots)-1)] = value
	w.top = max(w.top, at+1)
}

func (w *Window[K, V]) grow(span int) {
	size := max(16, len(w.slots))
	for size < span {
		size *= 2
	}
	slots := make([]V, size)
	for at := w.base; at < w.top; at++ {
		slots[int(at)&(size-1)] = w.Get(at)
	}
	w.slots = slots
}

// Advance forgets everything below a new base. It never moves the base back.
func (w *Window[K, V]) Advance(base K) {
	var zero V
	for at := w.base; at < min(base, w.top); at++ {
		w.slots[int(at)&(len(w.slots)-1)] = zero
	}
	w.base, w.top = max(w.base, base), max(w.top, base)
}

// Clear forgets every value and keeps the base.
func (w *Window[K, V]) Clear() {
	clear(w.slots)
	w.top = w.base
}
