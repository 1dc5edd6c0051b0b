package ring

// Coverage is a set of numbers from 0 that mostly fills in order.
type Coverage struct {
	next  int64
	ahead *Window[int64, bool]
}

// Next returns the first number missing.
func (c *Coverage) Next() int64 { return c.next }

// Has reports whether the set has a number.
func (c *Coverage) Has(i int64) bool { return i < c.next || c.ahead != nil && c.ahead.Get(i) }

// Add reports whether the number is new.
func (c *Coverage) Add(i int64) bool {
	switch {
	case i == c.next:
		for c.next++; c.Has(c.next); {
			c.next++
		}
		return true
	case c.Has(i):
		return false
	case c.ahead == nil:
		c.ahead = &Window[int64, bool]{}
	}
	c.ahead.Advance(c.next)
	c.ahead.Set(i, true)
	return true
}
