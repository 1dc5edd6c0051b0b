package importer

import (
	"maps"
	"slices"
	"strings"
)

// dialect is the simulator that a config was written for. ns3-datacenter's and ASTRA-sim's configs are HPCC's.
type dialect string

const (
	anyDialect dialect = ""
	hpcc       dialect = "HPCC"
	conWeave   dialect = "ConWeave"
	ns3RDMA    dialect = "ns3-rdma"
	simAI      dialect = "SimAI"
)

// keyGroup is keys that have the same fate unless the translation applies them.
type keyGroup struct {
	// only is the dialect that these keys give away.
	only   dialect
	reason string
	keys   string
}

const (
	toResults     = "outputs go to the results folder"
	monitoring    = "it only steers the simulator's monitoring"
	tracing       = "--pcap captures every link in place of the binary trace"
	otherControl  = "the chosen congestion control does not use it"
	unusedThere   = "it has no effect in the simulator either"
	ns3Generation = "it only steers the script that wrote the flow file"
)

var keyGroups = []keyGroup{
	{anyDialect, unusedThere, `TOPOLOGY_FILE FLOW_FILE PACKET_PAYLOAD_SIZE ENABLE_QCN CC_MODE BUFFER_SIZE SIMULATOR_STOP_TIME
		ERROR_RATE_PER_LINK LINK_DOWN L2_ACK_INTERVAL L2_BACK_TO_ZERO RATE_BOUND HAS_WIN ACK_HIGH_PRIO
		USE_DYNAMIC_PFC_THRESHOLD DATA_RATE LINK_DELAY NIC_TOTAL_PAUSE_TIME`},
	{anyDialect, "PFC is off", `PAUSE_TIME`},
	{anyDialect, "there is no window", `VAR_WIN GLOBAL_T`},
	{anyDialect, "ENABLE_QCN is 0, so nothing is marked", `KMIN_MAP KMAX_MAP PMAX_MAP`},
	{anyDialect, "it matters only with L2_BACK_TO_ZERO 1", `L2_CHUNK_SIZE`},
	{anyDialect, otherControl, `ALPHA_RESUME_INTERVAL RATE_DECREASE_INTERVAL CLAMP_TARGET_RATE RP_TIMER EWMA_GAIN
		FAST_RECOVERY_TIMES RATE_AI RATE_HAI MIN_RATE DCTCP_RATE_AI U_TARGET MI_THRESH FAST_REACT INT_MULTI MULTI_RATE
		SAMPLE_FEEDBACK PINT_LOG_BASE PINT_PROB`},
	{anyDialect, toResults, `FCT_OUTPUT_FILE PFC_OUTPUT_FILE QLEN_MON_FILE`},
	{anyDialect, tracing, `TRACE_FILE TRACE_OUTPUT_FILE ENABLE_TRACE`},
	{anyDialect, monitoring, `QLEN_MON_START QLEN_MON_END`},

	{conWeave, unusedThere, `LB_MODE ENABLE_PFC ENABLE_IRN FLOWGEN_STOP_TIME RANDOM_SEED`},
	{conWeave, "it only times LINK_DOWN and the simulator's monitoring", `FLOWGEN_START_TIME`},
	{conWeave, ns3Generation, `LOAD`},
	{conWeave, "only LB_MODE 9 uses it", `CONWEAVE_TX_EXPIRY_TIME CONWEAVE_REPLY_TIMEOUT_EXTRA CONWEAVE_PATH_PAUSE_TIME
		CONWEAVE_EXTRA_VOQ_FLUSH_TIME CONWEAVE_DEFAULT_VOQ_WAITING_TIME`},
	{conWeave, toResults, `FLOW_INPUT_FILE CNP_OUTPUT_FILE VOQ_MON_FILE VOQ_MON_DETAIL_FILE UPLINK_MON_FILE CONN_MON_FILE EST_ERROR_MON_FILE`},
	{conWeave, monitoring, `SW_MONITORING_INTERVAL`},

	{ns3RDMA, unusedThere, `PACKET_LEVEL_ECMP FLOW_LEVEL_ECMP TCP_FLOW_FILE SEND_IN_CHUNKS L2_WAIT_FOR_ACK L2_TEST_READ`},
	{ns3RDMA, "each flow has its own start, and none starts or is cut off outside these times", `APP_START_TIME APP_STOP_TIME`},
	{ns3RDMA, "ENABLE_QCN is 0, so nothing is marked", `KMIN KMAX PMAX`},
	{ns3RDMA, otherControl, `CNP_INTERVAL NP_SAMPLING_INTERVAL CLAMP_TARGET_RATE_AFTER_TIMER BYTE_COUNTER DCTCP_GAIN`},

	{simAI, toResults, `BW_MON_FILE RATE_MON_FILE CNP_MON_FILE`},
	{simAI, monitoring, `MON_START MON_END QP_MON_INTERVAL QLEN_MON_INTERVAL BW_MON_INTERVAL`},
}

var configKeys = func() map[string]keyGroup {
	keys := map[string]keyGroup{}
	for _, group := range keyGroups {
		for key := range strings.FieldsSeq(group.keys) {
			keys[key] = group
		}
	}
	return keys
}()

func isConfigKey(word string) bool {
	_, known := configKeys[strings.ToUpper(word)]
	// LOAD is also a word that starts titles and notes.
	return known && strings.Contains(word, "_")
}

func configKeyNames() []string { return slices.Sorted(maps.Keys(configKeys)) }

// isOutputKey recognises the outputs that the simulators' many forks add.
func isOutputKey(key string) bool {
	return strings.HasSuffix(key, "_OUTPUT_FILE") || strings.Contains(key, "_MON_")
}
