package importer

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

// tcpPayload is the packet in which pFabric's files count sizes.
const tcpPayload = 1460

// SizeOptions settle what a CDF file leaves open.
type SizeOptions struct {
	Unit     units.Bytes `key:"size_unit" none:"auto" min:"1" max:"1GB" doc:"The bytes that a size of 1 stands for, such as 1460B for packets."`
	Sampling string      `key:"sampling" of:"auto,linear,step" doc:"Whether sizes between two rows are drawn, or only the rows' own."`
}

// NewSizeOptions returns options that follow the file's family.
func NewSizeOptions() SizeOptions { return SizeOptions{Unit: param.None, Sampling: auto} }

// Sizes is a distribution of flow sizes from a file.
type Sizes struct {
	Report
	CDF workload.CDF
}

// ReadSizes reads a CDF in the form of HPCC, ConWeave, HKUST's generator, pFabric or Homa, or as CSV.
func ReadSizes(path string, options SizeOptions) (*Sizes, error) {
	file, err := text.Open(path, maxTableFile)
	if err != nil {
		return nil, err
	}
	if err := expectKind(file, KindSizes); err != nil {
		return nil, err
	}
	return parseSizes(file, options)
}

// probabilities takes the scale, 1 or 100, from the last row.
func (t *sizeTable) probabilities() ([]float64, float64, error) {
	shares := make([]float64, len(t.shares))
	for i, field := range t.shares {
		// No probability has thousands, so a comma is a decimal mark.
		field.Text = strings.TrimSpace(strings.TrimSuffix(strings.Replace(field.Text, ",", ".", 1), "%"))
		var err error
		if shares[i], err = field.Number("the probability"); err != nil {
			return nil, 0, err
		}
		if strings.HasSuffix(t.shares[i].Text, "%") && !strings.HasSuffix(t.shares[len(shares)-1].Text, "%") && shares[i] > 0 {
			return nil, 0, field.Errorf("this row is in per cent, and the last one is not")
		}
		if i > 0 && shares[i] < shares[i-1] {
			return nil, 0, field.Errorf("the probability falls from %v to %v; it must be cumulative", shares[i-1], shares[i])
		}
	}
	const rounding = 1e-5
	last, lastField := shares[len(shares)-1], t.shares[len(shares)-1]
	scale := 100.0
	if last < 2 && !strings.HasSuffix(lastField.Text, "%") {
		scale = 1
	}
	if math.Abs(last/scale-1) > rounding {
		return nil, 0, lastField.Errorf("the last cumulative probability is %s, and must be 1 or 100; the file may be cut short, or its columns swapped", lastField.Text)
	}
	for i := range shares {
		shares[i] /= last
	}
	return shares, scale, nil
}

func (t *sizeTable) points(shares []float64, unit units.Bytes) ([]workload.Point, error) {
	points := make([]workload.Point, len(shares))
	for i, field := range t.sizes {
		size, err := field.Number("the size")
		size *= float64(unit)
		if field.HasUnit() {
			var exact units.Bytes
			exact, err = field.Bytes("the size", "")
			size = float64(exact)
		}
		switch {
		case err != nil:
			return nil, err
		case unit == 1 && field.HasTwoReadings() && strings.HasSuffix(field.Text, "00"):
			return nil, field.Errorf("the size %s could have a decimal mark or a separator of thousands; write it without either", field.Quoted())
		case size > float64(workload.MaxFlowBytes):
			return nil, field.Errorf("the size %s is above the limit of %v", field.Quoted(), workload.MaxFlowBytes)
		}
		points[i] = workload.Point{Bytes: size, Share: shares[i]}
		if i > 0 && points[i].Bytes < points[i-1].Bytes {
			return nil, field.Errorf("the size falls from %s to %s; rows must be in rising order", t.sizes[i-1].Text, field.Text)
		}
	}
	return points, nil
}

func parseSizes(file *text.File, options SizeOptions) (*Sizes, error) {
	s := &Sizes{}
	table, err := readSizeTable(file, &s.Report)
	if err != nil {
		return nil, err
	}
	shares, scale, err := table.probabilities()
	if err != nil {
		return nil, err
	}
	statedMean := 0.0
	if table.lone != nil {
		if statedMean, err = table.lone.Number("the mean"); err != nil {
			return nil, err
		}
	}
	isHoma := table.lone != nil && (statedMean != float64(len(shares)) || strings.Contains(table.lone.Text, "."))
	unit, err := s.chooseFamily(file, table, isHoma, options)
	if err != nil {
		return nil, err
	}
	s.Format += map[float64]string{1: ", from 0 to 1", 100: ", in per cent"}[scale]
	points, err := table.points(shares, unit)
	if err != nil {
		return nil, err
	}
	linear, step := workload.CDF{Points: points}, workload.CDF{Points: points, Step: true}
	switch {
	case options.Sampling == "step":
		s.CDF = step
	case options.Sampling == "linear":
		s.CDF = linear
	case isHoma:
		s.CDF = step
		s.assume("only the rows' own sizes are drawn, as in Homa; with sampling: linear the mean is %.1f bytes", linear.Mean())
	default:
		s.CDF = linear
		s.assume("sizes between rows are drawn by linear interpolation; with sampling: step the mean is %.1f bytes", step.Mean())
	}
	if err := s.CDF.Check(); err != nil {
		return nil, file.Errorf("%w", err)
	}
	s.fact("%s, largest %d bytes, mean %.1f bytes", counted(len(points), "row"), int64(points[len(points)-1].Bytes), s.CDF.Mean())
	// A first row that lost a column looks like a mean, so the number must be near the rows' own.
	const slack = 1.1
	if least, most := linear.Mean()/float64(unit), step.Mean()/float64(unit); isHoma && (statedMean < least/slack || statedMean > most*slack) {
		return nil, table.lone.Errorf("a number alone on the first line is the mean, as in Homa's files, but the rows' mean is %.1f; correct or remove the line", most)
	}
	return s, nil
}

// chooseFamily names the format, and returns the bytes that a size of 1 stands for.
func (s *Sizes) chooseFamily(file *text.File, table *sizeTable, isHoma bool, options SizeOptions) (units.Bytes, error) {
	s.Format = "CDF of flow sizes"
	if table.width == 3 {
		s.Format += " in pFabric's three columns"
	} else if isHoma {
		s.Format += " in Homa's form, with the mean first"
	}
	switch {
	case !slices.ContainsFunc(table.sizes, isBareSize):
		if options.Unit != param.None {
			s.warn("size_unit has no effect, since every size has a unit")
		}
		return 1, nil
	case options.Unit != param.None:
		return options.Unit, nil
	case table.titleUnit != "":
		unit, _ := units.ParseBytes("1" + table.titleUnit)
		s.assume("sizes are in units of %v, as the column's title says; size_unit chooses", unit)
		return unit, nil
	case table.width == 3:
		return s.unitOfThreeColumns(file, table)
	case isHoma && strings.HasPrefix(strings.ToLower(filepath.Base(file.Path)), "dctcp_msgsizedist"):
		s.assume("sizes count packets, as in Homa's file of this name, and a packet has %d bytes; size_unit chooses", tcpPayload)
		return tcpPayload, nil
	}
	s.assume("sizes are bytes, which two columns cannot show; for packets, set size_unit")
	return 1, nil
}

// isBareSize reports whether a size depends on the file's unit.
func isBareSize(field text.Field) bool {
	size, err := field.Number("")
	return !field.HasUnit() && (size > 0 || err != nil)
}

// unitOfThreeColumns settles the unit where only one is plausible. pFabric's files count packets, and run from 1 or
// 6 up to 666,667. ConWeave's have the same columns, count bytes, and run from 70 or more.
func (s *Sizes) unitOfThreeColumns(file *text.File, table *sizeTable) (units.Bytes, error) {
	const fewPackets, leastFrame, longFlow, tooManyPackets = 10, 64, 1e5, 1e6
	least, most := math.Inf(1), 0.0
	for _, field := range table.sizes {
		if !isBareSize(field) {
			continue
		}
		size, err := field.Number("the size")
		if err != nil {
			return 0, err
		}
		least, most = min(least, size), max(most, size)
	}
	switch {
	case least <= fewPackets && most < tooManyPackets:
		s.assume("sizes count packets of %d bytes, as in pFabric, since they start at %v; size_unit chooses", tcpPayload, least)
		return tcpPayload, nil
	case least >= leastFrame && most >= longFlow:
		s.assume("sizes are bytes, as in ConWeave, since they run from %.0f to %.0f; size_unit chooses", least, most)
		return 1, nil
	}
	return 0, file.Errorf("sizes from %.0f to %.0f could be bytes, as in ConWeave's files of three columns, or packets, as in pFabric's; set size_unit to 1B or %dB",
		least, most, tcpPayload)
}
