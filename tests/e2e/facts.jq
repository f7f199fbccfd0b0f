# Turns a ledger, a report or the reader's totals into lines that can be compared.
def total(key): map(key // 0) | add;

def lines(sites; functions; pairs):
	([sites] | group_by([.function, .site])[] | "\(.[0].function) at \(.[0].site): \(total(.calls)) calls"),
	([functions] | group_by(.function)[] |
		"\(.[0].function): \(total(.calls)) calls, \(total(.bytes_sent)) bytes sent, \(total(.bytes_received)) received"),
	([pairs] | sort_by([.sender, .receiver])[] | "\(.sender) to \(.receiver): \(.count) messages, \(.bytes) bytes");

def ledger: lines(.[] | select(.function); .[] | select(.function); .[] | select(.sender));

def trace: lines(.call_sites[]; .call_sites[]; .pairs[]);

# The ledger has MPI calls only, and counts the bytes of MPI-IO as sent and received.
def report: lines(.call_sites[] | select(.function | startswith("MPI_"));
	.functions[] | select(.kind == "mpi" and .calls > 0) | .function = .name |
		.bytes_sent //= .bytes_written | .bytes_received //= .bytes_read;
	.messages.pairs[]?);
