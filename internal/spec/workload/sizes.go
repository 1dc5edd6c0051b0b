package workload

import (
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/rocelab/rocelab/units"
)

// Point says that a share of flows, from 0 to 1, has at most this many bytes.
type Point struct{ Bytes, Share float64 }

// CDF is a distribution of flow sizes. The first point's share all has the first size.
type CDF struct {
	Points []Point
	// Step draws only the sizes of the points. Otherwise sizes are spread evenly between two points.
	Step bool
}

// Fixed returns the distribution that has one size.
func Fixed(size units.Bytes) CDF { return CDF{Points: []Point{{float64(size), 1}}} }

// Check says why the points are no distribution, if they are not.
func (c CDF) Check() error {
	var last Point
	for i, p := range c.Points {
		if rising := p.Bytes >= last.Bytes && p.Share >= last.Share; !rising {
			return fmt.Errorf("point %d of the distribution is below the one before it", i+1)
		}
		last = p
	}
	switch {
	case last.Share != 1:
		return errors.New("the distribution does not end at 100%")
	case last.Bytes > float64(MaxFlowBytes):
		return fmt.Errorf("the distribution's largest size is above the limit of %v", MaxFlowBytes)
	case c.Mean() < 1:
		return errors.New("the distribution's mean size is below one byte")
	}
	return nil
}

// Mean returns the mean size in bytes.
func (c CDF) Mean() float64 {
	var mean float64
	var last Point
	for i, p := range c.Points {
		size := p.Bytes
		if !c.Step && i > 0 {
			size = (last.Bytes + p.Bytes) / 2
		}
		mean, last = mean+size*(p.Share-last.Share), p
	}
	return mean
}

// Quantile returns the size, of at least one byte, that a share of flows stays within.
func (c CDF) Quantile(share float64) units.Bytes {
	i := sort.Search(len(c.Points)-1, func(i int) bool { return c.Points[i].Share > share })
	size := c.Points[i].Bytes
	if !c.Step && i > 0 && share < c.Points[i].Share {
		low, high := c.Points[i-1], c.Points[i]
		size = low.Bytes + (high.Bytes-low.Bytes)*(share-low.Share)/(high.Share-low.Share)
	}
	return max(1, units.Bytes(math.Round(size)))
}

// Distribution is a built-in CDF.
type Distribution struct {
	Name, Source string
	CDF
}

// Distributions holds published measurements, at the resolution that RDMA papers since HPCC use.
var Distributions = []Distribution{
	{"websearch", "a web search cluster (DCTCP, SIGCOMM 2010)", CDF{Points: []Point{
		{0, 0}, {10e3, .15}, {20e3, .2}, {30e3, .3}, {50e3, .4}, {80e3, .53}, {200e3, .6}, {1e6, .7}, {2e6, .8},
		{5e6, .9}, {10e6, .97}, {30e6, 1},
	}}},
	{"hadoop", "Facebook's Hadoop clusters (SIGCOMM 2015)", CDF{Points: []Point{
		{0, 0}, {100, .01}, {200, .02}, {300, .05}, {350, .15}, {400, .2}, {500, .3}, {600, .4}, {700, .5}, {1e3, .6},
		{2e3, .67}, {7e3, .7}, {30e3, .72}, {50e3, .82}, {80e3, .87}, {120e3, .9}, {300e3, .95}, {1e6, .975},
		{2e6, .99}, {10e6, 1},
	}}},
	{"storage", "Alibaba's storage traffic of 2019", CDF{Points: []Point{
		{0, 0}, {4e3, .2293}, {8e3, .6921}, {16e3, .8061}, {32e3, .9047}, {64e3, .9353}, {128e3, .9677},
		{256e3, .9753}, {2e6, 1},
	}}},
}
