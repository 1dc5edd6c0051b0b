package fabric

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
)

// crew runs each shard once in a window, on the caller's thread and its helpers'.
//
// A thread starts with the shards that it ran last time, whose memory is in its cache, and then takes any that is left.
// So the caller never waits for a helper that is asleep or has lost its processor, but only for a shard under way.
type crew struct {
	work    func(shard int)
	threads int
	// claims has the last window in which each shard was taken.
	claims  []paddedCount
	helpers []*helper
	// shuffle, if set, gives the order in which the caller alone runs the shards.
	shuffle *rand.Rand

	window, unfinished paddedCount
	dismissed          atomic.Bool
	ended              sync.WaitGroup
}

type paddedCount struct {
	_ [56]byte
	atomic.Int64
}

type helper struct {
	asleep atomic.Bool
	wake   chan struct{}
}

// Some tens of microseconds of spinning cover the gap between two windows, and cost less than falling asleep.
const spinsPerYield, yieldsBeforeSleep = 256, 200

func (c *crew) hire(shards, threads int, work func(shard int)) {
	c.work, c.threads, c.claims = work, min(threads, shards, runtime.GOMAXPROCS(0)), make([]paddedCount, shards)
	for thread := 1; thread < c.threads; thread++ {
		h := &helper{wake: make(chan struct{}, 1)}
		c.helpers = append(c.helpers, h)
		c.ended.Go(func() { c.help(h, thread) })
	}
}

func (c *crew) dismiss() {
	c.dismissed.Store(true)
	c.window.Add(1)
	c.wakeHelpers()
	c.ended.Wait()
}

func (c *crew) wakeHelpers() {
	for _, h := range c.helpers {
		if h.asleep.Load() && h.asleep.Swap(false) {
			h.wake <- struct{}{}
		}
	}
}

// run returns when every shard has run. Unless the window is to be shared, the caller runs them all.
func (c *crew) run(share bool) {
	switch {
	case c.shuffle != nil:
		for _, shard := range c.shuffle.Perm(len(c.claims)) {
			c.work(shard)
		}
	case !share || len(c.helpers) == 0:
		for shard := range c.claims {
			c.work(shard)
		}
	default:
		c.unfinished.Store(int64(len(c.claims)))
		window := c.window.Add(1)
		c.wakeHelpers()
		c.take(0, window)
		for spins := 1; c.unfinished.Load() > 0; spins++ {
			if spins%spinsPerYield == 0 {
				runtime.Gosched()
			}
		}
	}
}

// take runs a thread's own shards, and then from the other end those that nobody has begun.
func (c *crew) take(thread int, window int64) {
	shards := len(c.claims)
	from, to := thread*shards/c.threads, (thread+1)*shards/c.threads
	try := func(shard int) {
		if claim := &c.claims[shard]; claim.Load() == window-1 && claim.CompareAndSwap(window-1, window) {
			c.work(shard)
			c.unfinished.Add(-1)
		}
	}
	for shard := from; shard < to; shard++ {
		try(shard)
	}
	for i := 1; i <= shards-(to-from) && c.unfinished.Load() > 0; i++ {
		try((from - i + shards) % shards)
	}
}

func (c *crew) help(h *helper, thread int) {
	for seen := int64(0); ; {
		if seen = c.await(h, seen); c.dismissed.Load() {
			return
		}
		c.take(thread, seen)
	}
}

// await returns the number of a window after the one seen.
func (c *crew) await(h *helper, seen int64) int64 {
	for spins := 1; ; spins++ {
		switch window := c.window.Load(); {
		case window != seen:
			return window
		case spins%(spinsPerYield*yieldsBeforeSleep) == 0:
			// Whoever clears the flag decides whether a wake-up is sent.
			if h.asleep.Store(true); c.window.Load() == seen || !h.asleep.Swap(false) {
				<-h.wake
			}
		case spins%spinsPerYield == 0:
			runtime.Gosched()
		}
	}
}
