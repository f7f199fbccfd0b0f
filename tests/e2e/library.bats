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

# assert_wrapped PROGRAM PATTERN [BUT NOT]: for the functions of the MPI libraries that the program uses
assert_wrapped() {
	local library
	for library in $(ldd "$PROGRAMS/$1" | awk '$1 ~ /^libmpi/ { print $3 }'); do
		exported_functions "$library"
	done | grep -E "$2" | grep -vE "${3:-^$}" | sort -u >wanted
	assert_between "$(wc -l <wanted)" 400 2000
	assert_eq "$(exported_functions "$(preloaded_library)" | comm -13 - wanted)" ''
}

# Names in capitals are callbacks for Fortran, not calls. MPI_Session_set_info is Open MPI 5.0.7's, not the standard's.
@test "every MPI function of Open MPI and MPICH is wrapped" {
	assert_wrapped mpi_bindings '^MPI_.*[a-z]' '^MPI_Session_set_info$'
	assert_wrapped mpich/mpi_bindings '^MPI_.*[a-z]'
}

# Left out: callbacks, what only asks the compiler something, and the libraries' own additions.
@test "every Fortran procedure of Open MPI and MPICH is wrapped" {
	local others='_fn_|_sizeof_|_f_sync_reg_|_delete_error_|_f90_$'
	assert_wrapped mpi_bindings_f08 '^mpi_.*[^_]_$' "$others"
	assert_wrapped mpich/mpi_bindings_f08 '^mpi_.*[^_]_$' "$others"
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

@test "an installed tree records by itself" {
	make -s -C "$ROOT" BUILD="$BUILD" -o all install DESTDIR="$PWD/root" PREFIX=/opt/strail
	PATH=$PWD/root/opt/strail/bin:$PATH trace_ranks mpi 2 mpi_limits pairs 5 0
	assert_eq "$(count_calls MPI_Isend)" 10
	assert_eq "$(manifest '.runs[0].libraries[].path | select(endswith("libstrail.so"))')" \
		"$PWD/root/opt/strail/lib/strail/libstrail.so"
}
