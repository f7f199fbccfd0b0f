#!/usr/bin/env bats
# The viewer's server: its answers, its guards, its Slurm job and its exported page.
# shellcheck disable=SC2016 # the variables are jq's
# lane: waiting
load helpers

setup_file() {
	bounded scontrol create PartitionName=traced Nodes=ALL
	cd "$BATS_FILE_TMPDIR" || return
	batch --trace=full -p traced -A physics -J 'paths <b>' -N 2 <<<'srun mpi_paths neighbours'
	export TRACED=$EXPERIMENT
}

teardown_file() {
	bounded scontrol delete PartitionName=traced
}

setup() {
	enter_test_directory
	cp -r "$TRACED" experiment
}

teardown() {
	: >"$CLUSTER/strail.conf"
	[ -z "${VIEWER:-}" ] || kill "$VIEWER" 2>/dev/null || true
	cancel_jobs
}

# Sets URL, PORT, TOKEN and RUN, the path of the first run, by using the URL that strail printed to viewer.out.
read_contact() {
	URL=$(leads_to "$(printed_url)")
	[[ $URL =~ ^http://127\.0\.0\.1:([0-9]+)/([0-9a-f]{32})/$ ]]
	PORT=${BASH_REMATCH[1]} TOKEN=${BASH_REMATCH[2]}
	RUN=api/runs/$(get api/session | jq -r .run)
}

printed_url() {
	awk '/^Open / { print $NF }' viewer.out
}

# A portal may put its prefix in place of the dots with which a redirect must begin.
leads_to() {
	ask --head --write-out '%{redirect_url}' "$1" | awk '/^Location: \.\.?\// { dots = 1 } dots && /^http:/'
}

start_viewer() {
	: >viewer.out
	strail view "$@" >viewer.out 2>viewer.err </dev/null 3>&- 4>&- &
	VIEWER=$!
	wait_until grep -q '^Open ' viewer.out
}

view() {
	start_viewer "$@"
	read_contact
}

ask() {
	curl --silent --noproxy '*' --max-time 60 --path-as-is "$@"
}

get() {
	ask --fail "$URL$1" "${@:2}"
}

# status_of URL [CURL OPTIONS]
status_of() {
	ask --output answer --write-out '%{http_code}' "$@" || true
}

is_analysed() {
	[ "$(get "$RUN/status" | jq -r .analysis.state)" = ready ]
}

@test "the viewer listens on loopback, prints its URL and the tunnel, and ends on a signal" {
	view experiment
	assert_contains "$(cat viewer.out)" "ssh -N -L $PORT:127.0.0.1:$PORT $(id -un)@$(hostname)"
	assert_eq "$(awk -v port="$(printf %04X "$PORT")" '$2 ~ ":" port && $4 == "0A" { print $2 }' /proc/net/tcp{,6})" \
		"0100007F:$(printf %04X "$PORT")"
	assert_eq "$(stat -c %a viewer.out)" 600
	get '' --dump-header headers | grep -q main.js
	grep -q "^Content-Security-Policy: default-src 'none'; script-src 'self';" headers
	get lib/dom.js | cmp - "$ROOT/view/web/lib/dom.js"
	assert_eq "$(get main.js | grep -E '^(import |export |class Shell )')" 'class Shell {'
	assert_eq "$(status_of --location "${URL%/}")" 200
	run -1 bounded strail view --port "$PORT" experiment
	assert_contains "$output" "cannot listen on port $PORT of 127.0.0.1: Address already in use"
	kill "$VIEWER"
	wait "$VIEWER"
}

@test "the report is that of strail report, and the analysis is made once" {
	view experiment
	wait_until is_analysed
	local before
	before=$(stat -c '%i %y' experiment/run-0/analysis.sqlite)
	get "$RUN/report" >served.json
	load_report experiment
	assert_eq "$(query_json served.json '[.efficiency, .findings, .waits, [.functions[:20][] | del(.group)]]')" \
		"$(report '.runs[0] | [.efficiency, .findings, .waits, .functions[:20]]')"
	assert_eq "$(get "$RUN/profile/metrics" | jq '.metrics[] | select(.key == "calls") | .total + 0')" \
		"$(report '[.runs[0].functions[].calls // 0] | add')"
	assert_eq "$(get "$RUN/query/definitions" | jq -c '.nodes')" '["n1","n2"]'
	kill "$VIEWER"
	view experiment
	wait_until is_analysed
	assert_eq "$(stat -c '%i %y' experiment/run-0/analysis.sqlite)" "$before"
}

@test "every request needs the token, a known Host and its own Origin" {
	view experiment
	local path base=http://127.0.0.1:$PORT
	for path in '' main.js api/session "${TOKEN%?}/" "${TOKEN%?}x/" "${TOKEN}0/" "api/session?token=$TOKEN"; do
		assert_eq "$path $(status_of "$base/$path")" "$path 403"
		run ! grep -q "$TOKEN" answer
	done
	assert_eq "$(status_of "$URL" -H 'Host: localhost:8080')" 200
	assert_eq "$(status_of "$URL" -H 'Host: [::1]:8080' -H 'Origin: http://[::1]:8080')" 200
	# libmicrohttpd 1.0 itself refuses HTTP/1.1 without a Host.
	assert_eq "$(status_of "$URL" --http1.0 -H Host:)" 403
	local header
	for header in Host:\ {other.example,localhost.other.example,other.example@localhost} \
		Origin:\ {null,http://other.example,http://127.0.0.1:1}; do
		assert_eq "$header $(status_of "$URL" -H "$header")" "$header 403"
	done
	local first=$TOKEN
	kill "$VIEWER"
	view experiment
	[ "$TOKEN" != "$first" ]
}

@test "redirected output gets a ticket, which opens only the page, and not for another user" {
	start_viewer experiment
	local printed
	printed=$(printed_url)
	assert_eq "$(status_of "${printed}api/session")" 403
	assert_eq "$(status_of "${printed%?/}x/")" 403
	if [ "$(id -u)" -eq 0 ]; then
		assert_contains "$(setpriv --reuid=nobody curl -q --silent --noproxy '*' --max-time 60 "$printed")" "another user's"
	fi
	read_contact
	run ! grep -q "$TOKEN" viewer.out viewer.err
}

@test "a terminal gets the URL that lasts" {
	bounded script -qfec 'echo $$ >pid; exec strail view experiment' /dev/null </dev/null >viewer.out 3>&- 4>&- &
	wait_until grep -q '^Open ' viewer.out
	VIEWER=$(cat pid) URL=$(printed_url | tr -d '\r')
	get api/session | jq -e .run
}

@test "malformed and oversized requests are refused, and a silent connection is closed" {
	view experiment
	local silent path
	exec {silent}<>"/dev/tcp/127.0.0.1/$PORT"
	wait_until is_analysed
	for path in ../../etc/passwd experiment.json lib/../main.js api/runs api/runs/x/status "$RUN/nothing" "$RUN/query/nothing" \
		"${RUN%0}7/status" api/experiments/%2e%2e "$RUN/profile/nothing"; do
		assert_eq "$path $(status_of "$URL$path")" "$path 404"
	done
	for path in api/experiments?limit={-1,1e9,x,99999} "$RUN"/profile/{paths?root=99999,system?function=99999,paths?metric=%ff} \
		"$RUN/query/timeline?rows=x"; do
		assert_eq "$path $(status_of "$URL$path")" "$path 400"
		jq -e .error answer
	done
	head -c 100000 /dev/zero | tr '\0' 1 >large
	assert_eq "$(status_of "$URL$RUN/views/large" -X PUT --data-binary @large)" 413
	assert_eq "$(status_of "$URL$RUN/views/large" -X PUT --data-binary @large -H 'Transfer-Encoding: chunked')" 000
	assert_eq "$(status_of "$URL" -H "A: $(cat large)" -H "B: $(cat large)")" 431
	assert_eq "$(status_of "$URL$RUN/views/broken" -X PUT --data '{')" 400
	assert_eq "$(status_of "${URL}api/session" -X POST)" 405
	assert_eq "$(get "$RUN/query/timeline" --data "unused=$(cat large)&rows=0%2C1&width=9" | jq -c .rows)" \
		"$(get "$RUN/query/timeline?rows=0,1&width=9" | jq -c .rows)"
	assert_eq "$(status_of "${URL}api/session" --data @large --data @large)" 413
	for path in rows rows=%zz rows=%ff rows=%00 rows=x; do
		assert_eq "$path $(status_of "$URL$RUN/query/timeline" --data "$path")" "$path 400"
	done
	assert_eq "$(status_of "$URL$RUN/views/posted" --data a=1)" 405
	assert_eq "$(get "$RUN/views")" '{}'
	bounded cat <&"$silent"
}

@test "a site's proxy is accepted with or without its prefix" {
	echo 'view_proxy = https://portal.example.org/node/%n/%p' >"$CLUSTER/strail.conf"
	view experiment
	local prefix headers=(-H 'Host: portal.example.org' -H 'Origin: https://portal.example.org')
	prefix=node/$(hostname)/$PORT
	wait_until grep -q " https://portal.example.org/$prefix/$(basename "$(printed_url)")/$" viewer.out
	assert_eq "$(status_of "${URL}api/session" "${headers[@]}")" 200
	assert_eq "$(status_of "http://127.0.0.1:$PORT/$prefix/$TOKEN/api/session" "${headers[@]}")" 200
	assert_eq "$(status_of "http://127.0.0.1:$PORT/$prefix/api/session" "${headers[@]}")" 403
	assert_eq "$(status_of "$URL" -H 'Origin: https://portal.example.org:444')" 403
	assert_eq "$(leads_to "${URL%/}")" "$URL"
	run -1 bounded strail view --proxy=portal experiment
	assert_contains "$output" 'which is no URL'
}

@test "a source file is served only if the run names it and the user allows it" {
	local line file
	load_report experiment
	file=$(function_field main file)
	line=$(line_of mpi_paths.c 'int main(')
	view experiment
	wait_until is_analysed
	assert_eq "$(status_of "$URL$RUN/source?file=$file")" 403
	assert_contains "$(cat answer)" --source-dir
	kill "$VIEWER"
	view --source-dir "${file%/*/*}" experiment
	wait_until is_analysed
	assert_eq "$(get "$RUN/source?file=$file&line=$line&around=1" | jq -c '[.first_line, .lines[1]]')" \
		"[$((line - 1)),\"int main(int argc, char **argv)\"]"
	assert_eq "$(status_of "$URL$RUN/source?file=${file%/*}/busy.c")" 403
}

@test "a source tree that has moved is found, but no link leads out of it" {
	mkdir -p built moved/src outside
	printf '\xef\xbb\xbf#include <mpi.h>\r\nint main(void) { MPI_Init(0, 0);\r\nreturn MPI_Finalize(); }\r\n' >built/app.c
	mpicc.openmpi -g -o app built/app.c
	trace mpi mpirun.openmpi -n 1 ./app
	local file=$PWD/built/app.c
	mv built/app.c moved/src
	cd moved/src
	view "$EXPERIMENT"
	wait_until is_analysed
	assert_eq "$(get "$RUN/source?file=$file" | jq -c '[.lines[0], (.lines | length)]')" '["#include <mpi.h>",3]'
	local place
	for place in ../../outside/app.c .hidden.c key; do
		mv "$(realpath app.c)" "$place"
		ln -sf "$place" app.c
		assert_eq "$place $(status_of "$URL$RUN/source?file=$file")" "$place 403"
	done
}

@test "views and annotations come back with the next server, and stay private" {
	view experiment
	get "$RUN/views/..%2Fa%20%3Cb%3E" -X PUT --data '{"from":"5"}'
	get "$RUN/annotations/1" -X PUT --data '"kept"'
	get "$RUN/annotations/2" -X PUT --data '"removed"'
	get "$RUN/annotations/2" -X DELETE
	kill "$VIEWER"
	view experiment
	assert_eq "$(get "$RUN/views") $(get "$RUN/annotations")" '{"../a <b>":{"from":"5"}} {"1":"kept"}'
	assert_eq "$(find "$XDG_STATE_HOME/strail/saved" -perm /077)" ''
}

@test "a run that an earlier release analysed and indexed is served whole" {
	tar -xf "$ROOT/tests/stored/format-1-analysed.tar.xz" --no-same-owner full
	view ./full
	wait_until is_analysed
	assert_eq "$(get "$RUN/query/functions" | jq -c '[.locations, .count, .groups]')" \
		'[4,20,[176507494,36997789,158326,189819045,45201923,385073,0,29687186]]'
}

@test "a damaged trace is reported, and the profile is still served" {
	truncate -s 30 experiment/run-0/traces/*.evt
	view experiment
	wait_until eval '[ "$(get "$RUN/status" | jq -r .index.state)" = failed ]'
	assert_contains "$(get "$RUN/status" | jq -r .analysis.error)" experiment/run-0/traces
	assert_eq "$(get "$RUN/report" | jq -r '.functions | any(.name == "MPI_Init")')" true
	# A second try at the analysis would warn.
	assert_eq "$(grep -c 'without its trace' viewer.err)" 0
	assert_eq "$(get "$RUN/profile/system" | jq -c '[.nodes[].name]')" '["n1","n2"]'
}

@test "--server builds over MPI in an untraced job with the traced one's account, and ends on --stop" {
	echo 'mode = full' >"$CLUSTER/strail.conf"
	bounded strail view --server -n 3 -N2 --time 7 --comment='two words' -Q experiment >viewer.out 2>viewer.err
	cat viewer.out viewer.err
	assert_eq "$(grep 'the job says' viewer.err)" 'strail: the job says: 3 tasks prepared the traces'
	[ -s experiment/run-0/analysis.sqlite ]
	assert_eq "$(squeue -h -o '%j %a %P %C %l %k')" 'strail-view physics traced 3 7:00 two words'
	read_contact
	assert_contains "$(cat viewer.out)" "-L $PORT:127.0.0.1:$PORT -J "
	wait_until is_analysed
	[[ $(ps -eww -o args) != *"$TOKEN"* ]]
	assert_eq "$(grep -rlF "$TOKEN" . "$XDG_STATE_HOME" "$CLUSTER"/{log,state,spool} | xargs stat -c %a | xargs)" 600

	bounded strail view --server -n 3 experiment | cat >viewer.out
	assert_eq "$(leads_to "$(printed_url)")" "$URL"
	assert_eq "$(bounded strail view --stop)" "Stopped job $(squeue -h -t all -n strail-view -o %A | sort -n | tail -n 1)"
	wait_for_idle
	assert_eq "$(status_of "$URL")" 000
	assert_eq "$(find . -name 'strail-*' -o -name 'slurm-*')$(grep -rlF "$TOKEN" "$XDG_STATE_HOME")" ''
}

@test "the job takes the user's partition, and ends when idle" {
	bounded strail view --server -p main --idle=2s experiment >viewer.out
	local job
	job=$(awk '/^Submitted/ { print $NF }' viewer.out)
	wait_for_idle
	assert_eq "$(squeue -h -t all -j "$job" -o '%P %T')" 'main COMPLETED'
}

@test "--server says why it cannot serve" {
	run -1 bounded strail view --server -p nowhere experiment
	assert_contains "$output" 'invalid partition'
	assert_eq "$(ls "$XDG_STATE_HOME/strail/servers")" ''
	run -1 bounded strail view --server --proxy=portal experiment
	assert_contains "$output" 'the job says: strail: the proxy is'
	run -2 strail view --server --wrap=true experiment
	run -2 strail view --server experiment -n
	run -2 strail view --idle=soon experiment
}

@test "the exported page is one file, in which names stay text" {
	bounded strail export --format=html -o page.html experiment
	assert_eq "$(grep -c '<b>' page.html || true)" 0
	sed -n 's/.*id="answers">\(.*\)<\/script>$/\1/p' page.html >answers.json
	load_report experiment
	assert_eq "$(query_json answers.json '[."status|||||".experiment.job.name, ."report|||||".efficiency]')" \
		"$(report '[.job.name, .runs[0].efficiency]')"
	assert_eq "$(grep -oE '(src|href)="[^:"]*' page.html | sort -u | xargs -d '\n')" 'href="data src="data'
}
