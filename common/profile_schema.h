/* The tables of profile.sqlite. The comments are stored too, so `.schema` in sqlite3 explains the file. */
#pragma once

#define PROFILE_SCHEMA                                                                                                 \
	"CREATE TABLE location ( -- one thread of one rank\n"                                                          \
	"  id INTEGER PRIMARY KEY, rank INTEGER NOT NULL, thread INTEGER NOT NULL, node TEXT NOT NULL);\n"             \
	"CREATE TABLE function (\n"                                                                                    \
	"  id INTEGER PRIMARY KEY, name TEXT NOT NULL,\n"                                                              \
	"  kind TEXT NOT NULL, -- program (the root), sampled, mpi, io, openmp, instrumented, region, artificial\n"    \
	"                      -- or dropped: an instrumented function of which only the first calls are counted\n"    \
	"  module TEXT, file TEXT, line INTEGER); -- NULL where unknown\n"                                             \
	"CREATE TABLE path ( -- the call tree; a parent's id is below its children's\n"                                \
	"  id INTEGER PRIMARY KEY, parent INTEGER REFERENCES path, function INTEGER NOT NULL REFERENCES function,\n"   \
	"  site TEXT, -- where it was called: solver.c:88, or solve+0x1f without debug information\n"                  \
	"  caller TEXT, -- the function that holds the site, known also in modes that record no stacks\n"              \
	"  inlined INTEGER NOT NULL);\n"                                                                               \
	"CREATE TABLE metric ( -- time, calls, samples, bytes_sent, bytes_received: those that the mode gives\n"       \
	"  id INTEGER PRIMARY KEY, name TEXT NOT NULL, unit TEXT NOT NULL);\n"                                         \
	"CREATE TABLE value ( -- exclusive of children; zeros are left out\n"                                          \
	"  path INTEGER REFERENCES path, location INTEGER REFERENCES location, metric INTEGER REFERENCES metric,\n"    \
	"  value NUMERIC NOT NULL, PRIMARY KEY (location, path, metric)) WITHOUT ROWID;\n"                             \
	"CREATE TABLE hot_line ( -- samples by source line, over all locations\n"                                      \
	"  function INTEGER NOT NULL REFERENCES function, file TEXT NOT NULL, line INTEGER NOT NULL,\n"                \
	"  samples INTEGER NOT NULL, PRIMARY KEY (function, file, line)) WITHOUT ROWID;\n"                             \
	"CREATE TABLE message_size ( -- point-to-point messages sent, of min_bytes up to twice that, over all "        \
	"locations\n"                                                                                                  \
	"  path INTEGER NOT NULL REFERENCES path, min_bytes INTEGER NOT NULL, count INTEGER NOT NULL,\n"               \
	"  PRIMARY KEY (path, min_bytes)) WITHOUT ROWID;\n"                                                            \
	"CREATE TABLE traffic ( -- point-to-point messages between world ranks, as each side counted them\n"           \
	"  sender INTEGER, receiver INTEGER, sent INTEGER NOT NULL, sent_bytes INTEGER NOT NULL,\n"                    \
	"  received INTEGER NOT NULL, received_bytes INTEGER NOT NULL, PRIMARY KEY (sender, receiver)) WITHOUT "       \
	"ROWID;\n"
