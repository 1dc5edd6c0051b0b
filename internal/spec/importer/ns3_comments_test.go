package importer

import "testing"

func TestASettingInACommentIsRefusedIfTheSimulatorObeysIt(t *testing.T) {
	for _, c := range []struct{ lines, want string }{
		{"HAS_WIN 1\n# HAS_WIN 0", "config.txt:15:3: HAS_WIN 0 is in a comment"},
		{"// HAS_WIN 0", "write #HAS_WIN"},
		{"CC_MODE 1 # CC_MODE 7 is TIMELY", "config.txt:14:13: CC_MODE 7"},
		{"U_TARGET 0.9 {try RP_TIMER 55 too}", "RP_TIMER 55 is in a comment or a note"},
		{"was RP_TIMER 55", "RP_TIMER 55 is in a comment or a note"},
		{"#\tFLOW_FILE mix/old.txt", "FLOW_FILE mix/old.txt is in a comment"},
		{"# PMAX_MAP 2 100000000000 0.2 400000000000 0.9", "PMAX_MAP 2 is in a comment"},
	} {
		_, err := ReadScenario(simulator(t, sampleHPCC+c.lines, sampleTopology, sampleFlows))
		wantError(t, err, c.want)
	}
}

func TestCommentsThatChangeNothingInTheSimulatorPass(t *testing.T) {
	for _, lines := range []string{
		"#HAS_WIN 0", "# HAS_WIN 0\nHAS_WIN 1", "HAS_WIN 1 # HAS_WIN 1 is the default", "# has_win 0", "# HAS_WIN is on, and the FLOW_FILE is new",
		"# LB_MODE 2", "# FCT_OUTPUT_FILE mix/old.txt", "# MY_FORKS_KNOB 1",
	} {
		wantKeys(t, must(ReadScenario(simulator(t, sampleHPCC+lines, sampleTopology, sampleFlows)))(t).Root, "nic.window=104KB")
	}
	config := simulator(t, sampleHPCC+"# HAS_WIN 0", sampleTopology, sampleFlows)
	wantKeys(t, must(ReadScenario(config, settingsOf("HAS_WIN=1")...))(t).Root, "nic.window=104KB")
}

func TestALineMayHaveSeveralSettings(t *testing.T) {
	config := simulator(t, sampleHPCC+"HAS_WIN 0 RATE_AI 7Mb/s RP_TIMER 55 {a note}", sampleTopology, sampleFlows)
	wantKeys(t, must(ReadScenario(config))(t).Root, "nic.window=none", "congestion.rate_ai=7Mbps", "congestion.increase_period=55us")
}
