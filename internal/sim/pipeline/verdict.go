package pipeline

// NoPort is the Port of a verdict that chose none.
const NoPort = -1

func (r DropReason) String() string {
	return [DropReasons]string{
		DropNone: "none", DropFault: "fault", DropBuffer: "buffer", DropICRC: "icrc", DropLinkDown: "link_down", DropHost: "host",
		DropNoRoute: "no_route", DropHeaderQueue: "header_queue",
	}[r]
}
