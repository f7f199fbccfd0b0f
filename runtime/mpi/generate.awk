# Reads calls.table and prints the C file that `-v part=` names: ids, exports or glue.

BEGIN {
	cast["int"] = cast["peer"] = cast["tag"] = cast["root"] = "(int)"
	cast["buffer"] = cast["counts"] = "(const void *)"
	cast["out"] = "(int *)"
	cast["comm"] = "(MPI_Comm)"
	cast["made"] = "(MPI_Comm *)"
	cast["type"] = "(MPI_Datatype)"
	cast["types"] = "(const MPI_Datatype *)"
	cast["request"] = "(MPI_Request)"
	cast["requests"] = "(MPI_Request *)"
	cast["message"] = "(MPI_Message *)"
	cast["large"] = "(int64_t)"
	cast["text"] = "(const char *)"
	cast["op"] = "(MPI_Op)"
	cast["group"] = "(MPI_Group)"
	cast["window"] = "(MPI_Win)"
	cast["windows"] = "(MPI_Win *)"
	cast["file"] = "(MPI_File)"
	cast["files"] = "(MPI_File *)"
	print "/* Generated from runtime/mpi/calls.table. */"
	if (part == "ids")
		print "#pragma once\n#define MPI_CALLS(X) \\"
}

function argument(kind, position, wide,    word) {
	word = "arguments[" position "]"
	if (kind == "count")
		return wide ? "(int64_t)" word : "(int)" word
	# The handler may put its own status in place of an ignored one.
	if (kind == "status")
		return "&" word
	if (!(kind in cast)) {
		print FILENAME ":" FNR ": unknown parameter " kind > "/dev/stderr"
		exit 1
	}
	return cast[kind] word
}

function is_frequent(name) {
	return handled && $2 ~ /^(p2p|barrier|one2all|all2one|all2all)$/ && name !~ /_(c|init)$/
}

# Open MPI's bindings ask for the size where there are counts or blocks, and do without C for no requests or an ignored status.
function thin_condition(binding, name) {
	if (binding ~ /^(C|PROFILING)$/ || !is_frequent(name) || / (counts|request|reduce_scatter_block) /)
		return "false"
	return $5 == "int" && $6 == "requests" ? "*(const int *)a0 > 0" : "true"
}

function export_kind(name) {
	if (name ~ /_create_errhandler$|^Errhandler_create$/)
		return "WITH_ERROR_HANDLER"
	return is_frequent(name) ? "FREQUENT" : "OTHER"
}

function print_export(binding, symbol, name, arity,    i, parameters, words) {
	for (i = 0; i < arity; i++) {
		parameters = parameters (i ? ", " : "") "word a" i
		words = words (i ? ", " : "") "a" i
	}
	printf "EXPORT_%s(%s, %s, %s, %s, %d, (%s), %s)\n", export_kind(name),
		thin_condition(binding, name), binding, symbol, name, arity, arity ? parameters : "void", words
}

function print_fortran(name, arity, wide,    stem) {
	stem = "mpi_" tolower(name)
	# The error code follows, and then the hidden lengths of at most two strings. Passing on too many words is harmless.
	arity += $2 ~ /^(function|io_metadata)$/ || $4 == "comm_form" ? 3 : 1
	if (!wide)
		print_export("FORTRAN", stem "_", name, arity)
	if (!wide && $3 ~ /x/)
		print_export("CPTR", stem "_cptr_", name, arity)
	print_export("F08", stem "_f08_", name, arity)
	print_export("F08TS", stem "_f08ts_", name, arity)
	if (!sub(/_c$/, "", stem))
		return
	print_export("F08_LARGE", stem "_f08_large_", name, arity)
	print_export("F08TS_LARGE", stem "_f08ts_large_", name, arity)
}

function print_exports(name, arity, wide) {
	if ($2 == "clock") {
		printf "EXPORT_CLOCK(C, MPI_%s, %s)\n", name, name
		printf "EXPORT_CLOCK(FORTRAN, mpi_%s_, %s)\n", tolower(name), name
		printf "EXPORT_CLOCK(F08, mpi_%s_f08_, %s)\n", tolower(name), name
		return
	}
	print_export("C", "MPI_" name, name, arity)
	# Fortran has none of these, and its bindings convert handles in every call.
	if (name ~ /^T_|_(c2f|c2f08|f2c|f082c|toint|fromint)$/)
		return
	print_export("PROFILING", "PMPI_" name, name, arity)
	print_fortran(name, arity, wide || name ~ /_c$/)
}

function print_glue(name, arity, form, wide,    i, arguments) {
	for (i = 5; i <= NF; i++)
		if ($i != "_")
			arguments = arguments ", " argument($i, i - 5, wide)
	printf "GLUE(%s, %d, %s, %d, on_%s(&call%s))\n", name, arity, form, wide, $4, arguments
	bindings = bindings "\thandlers[CALL_" name "] = record_" name ";\n"
}

function print_call(name, arity, form, wide) {
	if (part == "ids")
		printf "\tX(%s, %s) \\\n", name, toupper($2)
	else if (part == "exports")
		print_exports(name, arity, wide)
	else if (handled)
		print_glue(name, arity, form, wide)
}

function print_sizes(name, arity, form) {
	print_call(name, arity, form, 0)
	if ($3 ~ /c/)
		print_call(name "_c", arity, form, 1)
}

/^[A-Z]/ {
	handled = $4 !~ /^[0-9]/
	arity = handled ? NF - 4 : $4
	print_sizes($1, arity, $3 ~ /I/ ? "IMMEDIATE" : $3 ~ /P/ ? "PERSISTENT" : "BLOCKING")
	if ($3 ~ /i/)
		print_sizes("I" tolower($1), arity + 1, "IMMEDIATE")
	# A persistent collective also takes an MPI_Info.
	if ($3 ~ /p/)
		print_sizes($1 "_init", arity + ($2 == "p2p" ? 1 : 2), "PERSISTENT")
}

END {
	if (part == "glue")
		printf "// NOLINTNEXTLINE(readability-function-size)\nstatic void bind_handlers(mpi_handler *handlers)\n{\n%s}", bindings
	print ""
}
