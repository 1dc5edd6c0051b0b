package importer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

// csvReader reads the rows below a header.
type csvReader struct {
	*flowReader
	table
	header []string
	place  [columnCount]int // -1 for a column that the file lacks
	unit   [columnCount]string
	mark   byte // 0 while unknown
	// firstFlow is the number of the first flow below the header, and unstarted counts rows that were left out.
	firstFlow, unstarted int
}

func (r *flowReader) readCSV() error {
	found := findHeader(r.file)
	if found == nil {
		return r.file.Errorf("a CSV flow list needs a header row that names the columns src, dst and size, and may name start, verb, priority and port")
	}
	r.Format, r.layout = "CSV flow list", "csv"
	c := csvReader{flowReader: r, table: *found}
	var note text.Field
	for row, err := range r.file.Rows(c.separator, c.line) {
		switch {
		case err != nil:
		case c.header == nil:
			if err = c.readHeader(row); err == nil {
				c.findDecimalMark()
			}
		case c.isNextHeader(row):
			err = c.readHeader(row)
		case row.IsComment():
		case len(c.Flows) == c.firstFlow && isBlank(c.cell(row, columnSrc)) && isBlank(c.cell(row, columnDst)):
			err = c.readUnits(row)
		case c.isNote(row):
			if note.Line == 0 {
				note = row[0]
			}
		case note.Line > 0:
			err = note.Errorf("this row is not a flow, and flows follow it; start a note with #")
		default:
			err = c.readRow(row)
		}
		if err != nil {
			return err
		}
	}
	if c.unstarted > 0 {
		r.warn("the replay leaves out %s that never started in the recorded run", counted(c.unstarted, "flow"))
	}
	if note.Line > 0 {
		r.warn("the notes or totals from line %d on are ignored", note.Line)
	}
	return nil
}

// isNextHeader finds the header of a further list, in files that were joined.
func (c *csvReader) isNextHeader(row text.Line) bool {
	if row.IsComment() && !strings.HasPrefix(c.header[0], "#") || slices.ContainsFunc(row, text.Field.IsNumber) {
		return false
	}
	var has [columnCount]bool
	for _, title := range row {
		if which, _, known := columnOf(title.Text); known {
			has[which] = true
		}
	}
	return has[columnSrc] && has[columnDst]
}

func (c *csvReader) readHeader(row text.Line) error {
	// The same titles keep what a row of units said.
	if c.firstFlow = len(c.Flows); slices.EqualFunc(row, c.header, func(title text.Field, known string) bool { return title.Text == known }) {
		return nil
	}
	var ignored []string
	c.header, c.unit = nil, [columnCount]string{}
	for i := range c.place {
		c.place[i] = -1
	}
	for i, title := range row {
		c.header = append(c.header, title.Text)
		which, unit, known := columnOf(title.Text)
		name, _ := splitTitle(title.Text)
		switch {
		case known && c.place[which] >= 0:
			return title.Errorf("the columns %s and %s mean the same; remove or rename one", row[c.place[which]].Quoted(), title.Quoted())
		case known:
			c.place[which], c.unit[which] = i, unit
		case name != "" && !slices.ContainsFunc(resultTitles, title.Is):
			ignored = append(ignored, title.Quoted())
		}
	}
	if c.place[columnSize] < 0 {
		return row.Errorf("the header names no column size or bytes")
	}
	if len(ignored) > 0 {
		c.warn("these columns are ignored: %s", strings.Join(ignored[:min(len(ignored), maxTitleLines)], ", "))
	}
	if c.place[columnStart] < 0 {
		if i := slices.IndexFunc(row, mayBeStart); i >= 0 {
			return row[i].Errorf("no column is named start, and %s may be meant; name it like start_us, or remove it", row[i].Quoted())
		}
		c.assume("every flow starts at time zero, since no column is named start")
	}
	if chosen := c.options.TimeUnit; chosen != auto {
		inTitle, _ := units.ParseTime("1" + c.unit[columnStart])
		if inOption, _ := units.ParseTime("1" + chosen); inTitle != 0 && inTitle != inOption {
			return row[c.place[columnStart]].Errorf("the title gives the unit %s, and time_unit gives %s", c.unit[columnStart], chosen)
		}
		c.unit[columnStart] = chosen
	}
	return nil
}

// findDecimalMark takes the option, or else the first size or start that shows the mark.
func (c *csvReader) findDecimalMark() {
	if c.mark = map[string]byte{"point": '.', "comma": ','}[c.options.DecimalMark]; c.mark != 0 {
		return
	}
	ahead := *c
	ahead.flowReader = &flowReader{FlowList: &FlowList{}, options: c.options}
	for row, err := range c.file.Rows(c.separator, c.line) {
		if err != nil || ahead.isNextHeader(row) && ahead.readHeader(row) != nil {
			return // reading the rows reports it
		}
		if row.IsComment() {
			continue
		}
		if c.mark = max(ahead.cell(row, columnSize).DecimalMark(), ahead.cell(row, columnStart).DecimalMark()); c.mark != 0 {
			break
		}
	}
	if c.mark == ',' {
		c.fact("the decimal mark is a comma")
	}
}

// cell is empty if the file lacks the column or the row is short.
func (c *csvReader) cell(row text.Line, which column) text.Field {
	if i := c.place[which]; i >= 0 && i < len(row) {
		return row[i]
	}
	empty := row[len(row)-1]
	empty.Text = ""
	return empty
}

// isNote reports whether a row is a total or prose. One that has a host in its place is a flow, however it is labelled.
func (c *csvReader) isNote(row text.Line) bool {
	label := row[slices.IndexFunc(row, func(cell text.Field) bool { return cell.Text != "" })]
	src, dst := c.cell(row, columnSrc), c.cell(row, columnDst)
	if isTotal(label) {
		// A total may add up the hosts' numbers too.
		return src.IsNumber() || dst.IsNumber() || !c.isHost(src) || !c.isHost(dst)
	}
	return !label.IsNumber() && strings.ContainsAny(label.Text, " :") && !c.cell(row, columnSize).IsNumber() && !c.isHost(src) && !c.isHost(dst)
}

func (c *csvReader) isHost(cell text.Field) bool {
	if c.graph == nil {
		name := strings.ToLower(cell.Text)
		_, met := c.named[name]
		_, notNumber := strconv.Atoi(strings.TrimPrefix(name, "h"))
		return met || notNumber == nil
	}
	_, err := c.host(cell, "")
	return err == nil
}

func isTotal(label text.Field) bool {
	return slices.Contains([]string{"total", "totals", "grand total", "sum"}, strings.TrimSuffix(strings.ToLower(label.Text), ":"))
}

func isBlank(cell text.Field) bool { return strings.Trim(cell.Text, "-–()[]") == "" }

// readUnits takes a row of units below the header.
func (c *csvReader) readUnits(row text.Line) error {
	for _, which := range []column{columnSize, columnStart} {
		cell := c.cell(row, which)
		_, unit := splitTitle("unit " + cell.Text)
		switch {
		case isBlank(cell):
		case unit == "" || c.unit[which] != "" && !strings.EqualFold(c.unit[which], unit):
			return cell.Errorf("this row has no hosts, so it is taken for units, and %s is not the unit of its column", cell.Quoted())
		default:
			c.unit[which] = unit
		}
	}
	return nil
}

// number returns a cell with a point for its decimal mark.
func (c *csvReader) number(row text.Line, which column) (text.Field, error) {
	cell := c.cell(row, which)
	if cell.Text == "" {
		return cell, cell.Errorf("the cell for %s is empty", c.header[c.place[which]])
	}
	if c.mark != 0 {
		return cell.Plain(c.mark)
	}
	// Where the decimal mark is a comma, spreadsheets separate cells with semicolons.
	wholeBytes := which == columnSize && !cell.HasUnit() && slices.Contains([]string{"", "b", "bytes"}, strings.ToLower(c.unit[which]))
	if cell.HasTwoReadings() && (c.separator != ',' || strings.Contains(cell.Text, ",") || wholeBytes) {
		return cell, cell.Errorf("%s could have a decimal mark or a separator of thousands; set decimal_mark to point or comma", cell.Quoted())
	}
	return cell.Plain('.')
}

func (c *csvReader) readRow(row text.Line) (err error) {
	if extra := row[min(len(row), len(c.header)):]; slices.ContainsFunc(extra, func(cell text.Field) bool { return cell.Text != "" }) {
		return extra.Errorf("the row has more cells than the header's %d; a number with a comma in it needs quotes", len(c.header))
	}
	// A run's flows.csv has no start for a flow that was never posted.
	if c.place[columnStart] >= 0 && c.cell(row, columnStart).Text == "" && c.cell(row, columnStatus).Is("unfinished") {
		c.unstarted++
		return nil
	}
	flow := workload.Flow{Priority: workload.DefaultPriority}
	if flow.Src, err = c.host(c.cell(row, columnSrc), "the source"); err != nil {
		return err
	}
	if flow.Dst, err = c.host(c.cell(row, columnDst), "the destination"); err != nil {
		return err
	}
	size, err := c.number(row, columnSize)
	if err != nil {
		return err
	}
	if flow.Bytes, err = size.Bytes("the size", c.unit[columnSize]); err != nil {
		return err
	}
	if c.place[columnStart] >= 0 {
		if flow.Start, err = c.readStart(row); err != nil {
			return err
		}
	}
	if err := c.readOptional(row, &flow); err != nil {
		return err
	}
	return c.add(row[0], flow)
}

func (c *csvReader) readStart(row text.Line) (units.Time, error) {
	cell, err := c.number(row, columnStart)
	if err != nil {
		return 0, err
	}
	if bare, _ := cell.Number(""); bare > 0 && c.unit[columnStart] == "" {
		return 0, cell.Errorf("the start %s has no unit; name the column like start_us, or set time_unit", cell.Quoted())
	}
	return c.start(cell, c.unit[columnStart])
}

func (c *csvReader) readOptional(row text.Line, flow *workload.Flow) (err error) {
	if cell := c.cell(row, columnVerb); cell.Text != "" {
		verbs := []string{workload.Write: "write", workload.Send: "send", workload.Read: "read"}
		verb, err := knownWord(cell, "verb", verbs)
		if err != nil {
			return err
		}
		flow.Verb = workload.Verb(slices.Index(verbs, verb))
	}
	if cell := c.cell(row, columnPriority); cell.Text != "" {
		if flow.Priority, err = c.priority(cell); err != nil {
			return err
		}
	}
	if cell := c.cell(row, columnPort); cell.Text != "" {
		port, err := cell.Count("the port", maxPort)
		flow.Port = uint16(port)
		return err
	}
	return nil
}
