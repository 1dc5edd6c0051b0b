package sweep

import "testing"

func TestRunsAndWorkersShareTheCPUs(t *testing.T) {
	for _, c := range []struct{ cpus, mostJobs, cells, jobs, processors int }{
		{8, 0, 100, 8, 1}, {8, 0, 3, 3, 2}, {8, 1, 100, 1, 8}, {8, 16, 100, 16, 1}, {8, 0, 0, 1, 8},
	} {
		if jobs, processors := share(c.cpus, c.mostJobs, c.cells); jobs != c.jobs || processors != c.processors {
			t.Errorf("%+v: got %d jobs of %d CPUs", c, jobs, processors)
		}
	}
}
