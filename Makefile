# The build tree has the layout of an installed one, so strail finds its parts the same way in both.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

BIN := $(BUILD)/bin
LIB := $(BUILD)/lib/strail
OBJ := $(BUILD)/obj

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/gen -fPIC -fvisibility=hidden -pthread $(WARNINGS)

# Expanded late, so that `make deps` works before the libraries are there.
system_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
system_libs = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(1))
TOOL_PACKAGES := glib-2.0 jansson sqlite3 libzstd libdw libelf otf2 inih
TOOL_CFLAGS := $(call system_cflags,$(TOOL_PACKAGES))
TOOL_LIBS = $(call system_libs,$(TOOL_PACKAGES)) -liberty -lm -pthread

objects = $(patsubst %.c,$(OBJ)/%.o,$(1))

.PHONY: all clean
all:

define compile
@mkdir -p $(@D)
$(CC) $(BASE_CFLAGS) $(TOOL_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LOCAL_CFLAGS) -MMD -MP -c -o $@ $<
endef

$(OBJ)/%.o: %.c
	$(compile)

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
