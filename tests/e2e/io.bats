#!/usr/bin/env bats
load helpers

# jq: the files in the current directory, by their names there
# shellcheck disable=SC2016 # variables of jq
OWN_FILES='map(select(.name | startswith($here)) | .name |= ltrimstr($here)) | sort_by(.name)[]'

# Prints "name opens read written" for each of them, as the report of a run has it.
reported_files() {
	report --arg here "$(pwd -P)/" ".runs[${1:-0}].files | $OWN_FILES |"' "\(.name) \(.opens) \(.bytes_read) \(.bytes_written)"'
}

# traced_files FILTER
traced_files() {
	jq -cr --arg here "$(pwd -P)/" ".files | $OWN_FILES | $1" trace.json
}

# assert_files LINE...: in the report and, if there is one, in the trace
assert_files() {
	load_report
	assert_eq "$(reported_files)" "$(printf '%s\n' "$@")"
	assert_eq "$(report .state)" complete
	is_trace_mode "$(report '.runs[0].mode')" || return 0
	check_trace
	assert_eq "$(traced_files '"\(.name) \(.opens) \(.bytes_read) \(.bytes_written)"')" "$(printf '%s\n' "$@")"
}

# Prints "name:calls:bytes" for each function of file I/O.
io_functions() {
	report '[.runs[0].functions[] | select(.kind == "io" and .calls > 0) |
		"\(.name):\(.calls):\(.bytes_read + .bytes_written)"] | sort | join(" ")'
}

POSIX_FILES=('copied 4 0 40' 'data 1 110 120' 'opened 10 0 0' 'replaced 1 0 0')
POSIX_FUNCTIONS='close:16:0 creat:2:0 dprintf:4:40 dup2:2:0 dup3:1:0 dup:1:0 fdatasync:1:0 fsync:1:0 open:8:0'
POSIX_FUNCTIONS+=' openat:4:0 pread:4:40 preadv:4:40 pwrite:2:20 pwritev:4:40 read:3:20 readv:1:10'
POSIX_FUNCTIONS+=' sync_file_range:1:0 write:5:50 writev:1:10'

@test "every spelling of the POSIX functions is counted, with its bytes and its file" {
	local mode
	for mode in summary sample full; do
		trace "$mode" io_calls posix
		assert_files "${POSIX_FILES[@]}"
		assert_eq "$(io_functions)" "$POSIX_FUNCTIONS"
	done
	assert_eq "$(traced_files '[.paradigms[], .duplicates, .closes]' | xargs)" \
		'[POSIX,3,4] [POSIX,0,1] [POSIX,0,10] [POSIX,0,1]'
	# Access modes, and the flags of creation and status, in OTF2's numbers.
	assert_eq "$(traced_files 'select(.name == "opened") | .openings')" '[[1,3,0],[0,0,0],[2,0,2]]'
	assert_eq "$(report '.runs[0].files[] | select(.name | endswith("/data")) | [.reads, .writes, .syncs]')" '[12,12,3]'
	assert_contains "$(report '[.runs[0].call_sites[] | select(.function == "write") | [.site, .bytes_written]]')" \
		"[\"io_calls.c:$(line_of io_calls.c 'the write')\",10]"
}

@test "every spelling of the stdio functions is counted, with its bytes and its file" {
	local mode expected='fclose:2:0 fflush:3:0 fgetc:5:4 fgets:6:50 fopen:2:0 fprintf:4:40 fputc:4:4 fputs:2:20'
	expected+=' fread:5:40 freopen:2:0 fscanf:2:20 fwrite:2:20 getchar:1:1 getline:3:30 printf:2:20 putchar:1:1'
	expected+=' puts:1:10 scanf:1:10'
	for mode in summary full; do
		trace "$mode" io_calls stdio
		assert_files 'standard 2 11 31' 'text 2 144 84'
		assert_eq "$(io_functions)" "$expected"
	done
	assert_eq "$(traced_files 'select(.name == "text") | [.paradigms, .openings]')" '[["ISOC"],[[1,3,0],[0,0,1]]]'
}

@test "the mpi mode leaves file I/O out" {
	trace mpi io_calls posix
	load_report
	assert_eq "$(io_functions)$(report '.runs[0] | has("files")')" false
}

@test "the text report has a table of files" {
	trace summary io_calls posix
	run -0 strail report "$EXPERIMENT"
	assert_contains "$output" 'Files: 110 B read, 160 B written'
	assert_contains "$output" 'io_calls [outside I/O]'
	grep -Eq '% .* 1 +110 B +120 B +data$' <<<"$output"
}

@test "temporary files have names, also once they are deleted" {
	trace full io_calls temporary
	load_report
	check_trace
	assert_eq "$(io_functions)" 'close:1:0 fclose:1:0 fputs:1:10 mkstemp:1:0 tmpfile:1:0 write:1:10'
	[[ $(reported_files) =~ ^temporary-......\ 1\ 0\ 10$ ]]
}

@test "C++ streams, Fortran and Python are recorded" {
	trace full io_streams
	# C++ and Python flush standard error as they end.
	assert_files 'data 2 10000 10000' 'job.err 0 0 0' 'job.out 0 0 5'
	trace full io_fortran
	assert_files 'data 2 10000 10000' 'job.out 0 0 5'
	trace full /usr/bin/python3 "$ROOT/tests/programs/io_python.py"
	assert_files 'data 2 10000 10000' 'job.err 0 0 0' 'job.out 0 0 5'
	assert_eq "$(cat job.out)" 1000
}

@test "MPI-IO has files and handles in every mode, and MPI's own I/O is not the program's" {
	local files=('own-0 1 0 400' 'own-1 1 0 400' 'plain-0 1 0 400' 'plain-1 1 0 400' 'shared 2 1600 2400')
	trace_ranks mpi 2 io_mpi
	assert_files "${files[@]:0:2}" "${files[4]}"
	trace_ranks full 2 io_mpi
	assert_files "${files[@]}"
	assert_eq "$(report '.runs[0].files | length')" 5
	assert_eq "$(traced_files 'select(.name == "shared") | [.paradigms[], .collectives, .closes]')" '["MPI-IO",6,2]'
	assert_eq "$(function_field MPI_File_read_at_all bytes_read) $(function_field MPI_File_iwrite_at bytes_written)" '800 800'
	assert_eq "$(function_field MPI_File_write_at bytes_sent)" null
	assert_eq "$(otf2-print -G "$EXPERIMENT/run-0/traces.otf2" | grep -c '^IO_HANDLE .*/shared"')" 1
}

@test "the ranks of a step on two nodes share files, and have counters" {
	step --trace=full -N 2 -n 2 io_mpi
	assert_files 'own-0 1 0 400' 'own-1 1 0 400' 'plain-0 1 0 400' 'plain-1 1 0 400' 'shared 2 1600 2400'
	assert_eq "$(report '[.runs[0].files[].ranks] | sort')" '[1,1,1,1,2]'
	assert_eq "$(profile 'SELECT DISTINCT rank FROM counter' | xargs)" '0 1'
}

@test "handles stay valid across a pause" {
	trace_ranks full 1 io_mpi paused
	check_trace
	assert_eq "$(reported_files | xargs)" 'before 2 0 4 during 0 0 4'
	assert_eq "$(traced_files .bytes_written | xargs)" '4 4'
}

@test "a million small buffered calls fold into a small trace, and keep their counts and bytes" {
	trace full io_calls tiny 333334
	assert_files 'letters 1 0 666668' 'numbers 1 0 2666672'
	assert_eq "$(io_functions)" 'fclose:2:0 fopen:2:0 fprintf:333334:2333338 fputc:333334:333334 fputs:333334:666668'
	assert_between "$(stat -c %s "$EXPERIMENT/run-0/traces/0.evt")" 1 500000
	assert_eq "$(otf2-print "$EXPERIMENT/run-0/traces.otf2" | awk '
		/^CALLING_CONTEXT_ENTER/ { calls++ }
		/strail::calls/ { calls += $NF - 1 }
		END { print calls }')" 1000006
}

@test "files beyond the limit count as other files, and memory stays bounded" {
	trace full io_calls many 1
	local few_kib
	few_kib=$(cat job.out)
	trace full io_calls many 20000
	load_report
	assert_between "$(cat job.out)" 0 "$few_kib + 2048"
	assert_eq "$(report '[.state, (.runs[0].files | length, (map(.opens) | add))]')" '["complete",4097,20000]'
	assert_eq "$(report '.runs[0].files[] | select(.name == "[other files]") | .opens')" $((20000 - 4096))
	otf2-print -Werror --silent "$EXPERIMENT/run-0/traces.otf2"
}

@test "pipes, sockets, devices, /proc, /sys and memory are not files" {
	trace full io_hazards not_files
	assert_files 'file 2 0 3'
	assert_eq "$(report '.runs[0].files | length') $(io_functions)" '1 close:1:0 open:2:0 write:3:3'
}

@test "results, errno and dlerror() stay as they were" {
	umask 022
	trace full io_hazards errors
	assert_eq "$(cat job.out)" 'Broken pipe: absent.so'
	assert_files 'file 1 1 1' 'job.out 0 0 23'
	trace full sh -c 'rm file; io_hazards errors; true'
	assert_eq "$(cat job.out)" 'Broken pipe: absent.so'
}

@test "signal handlers may do I/O, and may jump out of it" {
	trace full io_hazards signals
	assert_files 'after 1 0 1' 'handler 1 0 2' 'limited 1 0 0'
	assert_eq "$(count_calls pwrite) $(stat -c %s handler)" '1 3'
}

@test "a thread that is cancelled in a call goes on being recorded as it cleans up" {
	trace full io_hazards cancel
	assert_files 'after 3 0 3' 'cancelled 1 0 3'
	assert_eq "$(count_calls write)" 9
}

@test "threads that open and close one file at once have valid handles" {
	trace full io_hazards threads
	assert_files 'shared 2000 0 2000'
}

@test "the children of vfork and fork leave their parent's record alone" {
	trace full io_hazards children
	assert_files 'parent 1 0 1'
	assert_eq "$(traced_files .closes) $(stat -c %s parent child | xargs)" '1 3 1'
}

@test "I/O starts no recording, and descriptors from before the start are found" {
	trace full sh -c 'io_calls posix; io_hazards late; true'
	load_report
	assert_eq "$(report '[.runs[].command[0]] | unique')" '["io_hazards"]'
	assert_eq "$(report '[.runs[].files[] | [(.name | endswith("/early")), .opens]] | unique')" '[[true,0]]'
	assert_eq "$(report '[.runs[].files[].bytes_written] | add')" 2
	check_trace
}

@test "a kill loses no folded call" {
	trace full io_hazards killed || assert_eq $? 137
	load_report
	check_trace 0 --partial
	assert_eq "$(reported_files) $(traced_files .bytes_written)" 'unfinished 1 0 2000 2000'
}

@test "another interposer sees its calls, before or after strail, and may write before strail is set up" {
	local order
	# shellcheck disable=SC2016 # for the inner shell
	for order in '$LD_PRELOAD:$0' '$0:$LD_PRELOAD'; do
		rm -f interposer.log
		trace summary sh -c "LD_PRELOAD=$order exec io_calls posix" "$PROGRAMS/io_interposer"
		load_report
		assert_eq "$(xargs <interposer.log) $(count_calls pwrite)" 'loaded 0 saw 1 2'
	done
}

@test "a binary with AddressSanitizer is recorded" {
	trace full io_calls_asan stdio
	assert_files 'standard 2 11 31' 'text 2 144 84'
}
