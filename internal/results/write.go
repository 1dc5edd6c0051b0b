package results

import (
	"encoding/json"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/units"
)

// The columns of the tables. ports.csv goes on with a column for each reason for a drop.
const (
	flowColumns       = "id,src,dst,verb,bytes,status,start_ns,fct_ns,ideal_ns,slowdown,delivered_bytes,retransmissions,timeouts"
	portColumns       = "port,from,to,rate_gbps,delay_ns,frames,bytes,utilisation,peak_queue_bytes,marks,pauses,paused_ns,drops"
	portSeriesColumns = "time_ns,port,from,to,queue_bytes,sent_bytes,utilisation,marks,pauses,drops"
	flowSeriesColumns = "time_ns,flow,sent_gbps,goodput_gbps,allowed_gbps,window_bytes,rtt_ns"
	dropColumnPrefix  = "drops_"
)

// Write stages the summary and every table of a run. A table with nothing to say has its header alone.
func Write(folder *Folder, source *Source, o *outcome.Outcome, summary *Summary) error {
	t := &tables{Source: source, Outcome: o}
	for _, node := range source.Graph.Nodes {
		t.names = append(t.names, nameCell(node.Name))
	}
	var writers errgroup.Group
	for _, file := range []struct {
		name  string
		write func(io.Writer)
	}{
		{flowsFile, t.writeFlows}, {portsFile, t.writePorts}, {portSeriesFile, t.writePortSeries},
		{flowSeriesFile, t.writeFlowSeries}, {fctFile, t.writeFCT}, {pfcFile, t.writePFC},
	} {
		writers.Go(func() error {
			return folder.Write(file.name, func(out io.Writer) error { file.write(out); return nil })
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	return folder.Write(SummaryFile, summary.WriteJSON)
}

// WriteJSON writes the summary as summary.json has it.
func (s *Summary) WriteJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(s)
}

type tables struct {
	*Source
	*outcome.Outcome
	names []string // of the nodes, as cells
}

func (t *tables) writeFlows(out io.Writer) {
	row := newCSVLine()
	row.word(flowColumns).end(out)
	for id := range t.Flows {
		flow, result := &t.Flows[id], &t.Results[id]
		row.whole(int64(id)).word(t.names[flow.Src]).word(t.names[flow.Dst]).word(flow.Verb.String())
		row.whole(int64(flow.Bytes)).word(result.Status.String())
		if result.Released {
			row.whole(nanoseconds(flow.Start))
		} else {
			row.word("")
		}
		if result.Status == outcome.Finished {
			row.whole(nanoseconds(result.FCT)).whole(nanoseconds(result.Ideal)).decimal(Number(slowdown(result)))
		} else {
			row.word("").whole(nanoseconds(result.Ideal)).word("")
		}
		row.whole(int64(result.Delivered)).whole(int64(result.Retransmissions)).whole(int64(result.Timeouts)).end(out)
	}
}

func (t *tables) link(row *line, port topology.Port) *line {
	return row.whole(int64(port)).word(t.names[t.Graph.Owner(port)]).word(t.names[t.Graph.Neighbour(port)])
}

func (t *tables) utilisation(port topology.Port, sent units.Bytes, period units.Time) Number {
	return ratio(8*float64(sent), float64(t.Graph.Link(port).Rate)*period.Seconds())
}

func (t *tables) writePorts(out io.Writer) {
	row, reasons := newCSVLine().word(portColumns), dropReasons()
	for _, reason := range reasons {
		row.word(dropColumnPrefix + reason)
	}
	row.end(out)
	for index, counters := range t.Ports {
		port := topology.Port(index)
		link := t.Graph.Link(port)
		t.link(row, port).decimal(ratio(link.Rate, units.Gbps)).whole(nanoseconds(link.Delay))
		row.whole(counters.Frames).whole(counters.Bytes).decimal(t.utilisation(port, units.Bytes(counters.Bytes), t.Elapsed))
		row.whole(int64(counters.PeakQueue)).whole(counters.Marks).whole(counters.Pauses).whole(nanoseconds(counters.Paused))
		row.whole(total(counters.Drops))
		for _, reason := range reasons {
			row.whole(counters.Drops[reason])
		}
		row.end(out)
	}
}

func (t *tables) writePortSeries(out io.Writer) {
	row := newCSVLine()
	row.word(portSeriesColumns).end(out)
	if t.Series == nil {
		return
	}
	for _, sample := range t.Series.Ports {
		port := topology.Port(sample.Port)
		t.link(row.whole(nanoseconds(sample.At)), port).whole(int64(sample.Queue)).whole(int64(sample.Sent))
		row.decimal(t.utilisation(port, sample.Sent, t.Series.Interval))
		row.whole(int64(sample.Marks)).whole(int64(sample.Pauses)).whole(int64(sample.Drops)).end(out)
	}
}

func (t *tables) writeFlowSeries(out io.Writer) {
	row := newCSVLine()
	row.word(flowSeriesColumns).end(out)
	if t.Series == nil {
		return
	}
	interval := t.Series.Interval.Nanoseconds()
	for _, sample := range t.Series.Flows {
		row.whole(nanoseconds(sample.At)).whole(int64(sample.Flow))
		row.decimal(ratio(8*sample.Sent, interval)).decimal(ratio(8*sample.Delivered, interval)).decimal(ratio(sample.Rate, units.Gbps))
		for _, value := range [...]int64{int64(sample.Window), nanoseconds(sample.RTT)} {
			if value > 0 {
				row.whole(value)
			} else {
				row.word("")
			}
		}
		row.end(out)
	}
}
