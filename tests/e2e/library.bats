#!/usr/bin/env bats
# The library that is preloaded into every process of a traced job.
load helpers

preloaded_library() {
	trace summary printenv LD_PRELOAD >/dev/null
	cat job.out
}

exported_functions() {
	nm -D --defined-only "$1" | awk '$2 ~ /[TWi]/ { sub(/@.*/, "", $3); print $3 }' | sort -u
}

# Names in capitals are callbacks for Fortran, not calls.
@test "every MPI function of Open MPI is wrapped" {
	exported_functions "$(mpicc.openmpi --showme:libdirs)/libmpi.so" | grep '^MPI_.*[a-z]' >wanted
	assert_between "$(wc -l <wanted)" 400 1000
	assert_eq "$(exported_functions "$(preloaded_library)" | comm -13 - wanted)" ''
}

@test "the library needs libc alone" {
	assert_eq "$(objdump -p "$(preloaded_library)" | awk '$1 == "NEEDED" && $2 !~ /^ld-linux/ { print $2 }')" libc.so.6
}

@test "the library loads where there is no MPI, even with every symbol bound at once" {
	trace full env LD_BIND_NOW=1 echo hello
	assert_eq "$(cat job.out)" hello
}

# assert_bounded_memory MODE MIB: that much for the process and half a mebibyte a thread
assert_bounded_memory() {
	bounded mpirun.openmpi -n 2 mpi_kernels exchange 1000 >untraced.json
	trace_ranks "$1" 2 mpi_kernels exchange 500000
	assert_eq "$(count_calls MPI_Waitall)" 1000000
	assert_between "$(jq -s '.[0].peak_kib - .[1].peak_kib' job.out untraced.json)" -1024 \
		"$2 * 1024 + $(jq .threads untraced.json) * 512"
}

@test "three million calls add at most 4 MiB to a process" {
	assert_bounded_memory summary 4
	assert_bounded_memory mpi 4
}

@test "three million calls add at most 16 MiB to a process that is sampled" {
	assert_bounded_memory sample 16
	assert_bounded_memory full 16
}
